"""The reader of each format."""

from collections.abc import Callable
from pathlib import Path

from mvtensor.io.arrays.hierarchies import read_hierarchy
from mvtensor.io.arrays.market import read_10x_folder, read_matrix_market
from mvtensor.io.arrays.matlab import read_matlab
from mvtensor.io.arrays.numpy_files import read_npy, read_npz
from mvtensor.io.contents import Contents
from mvtensor.io.files import failing_as, find_format
from mvtensor.io.options import Reading
from mvtensor.io.tables.excel import read_excel, read_excel_grid
from mvtensor.io.tables.parquet import read_parquet, read_parquet_grid
from mvtensor.io.tables.text import read_text, read_text_grid

# A table of classes or annotations is read as bare text.
_GRID_READERS = {"text": read_text_grid, "Excel": read_excel_grid, "Parquet": read_parquet_grid}
_READERS: dict[str, Callable[[Path, Reading], Contents]] = {
    **{"text": read_text, "Excel": read_excel, "Parquet": read_parquet, "MATLAB": read_matlab},
    **{".npy": read_npy, ".npz": read_npz, "HDF5": read_hierarchy, "Zarr": read_hierarchy},
    **{"Matrix Market": read_matrix_market, "10x": read_10x_folder},
}


def read_file(path: Path, reading: Reading) -> Contents:
    format_name = find_format(path)
    with failing_as(path, format_name):
        if reading.is_truth and format_name in _GRID_READERS:
            return Contents(grids=[_GRID_READERS[format_name](path, reading)])
        return _READERS[format_name](path, reading)
