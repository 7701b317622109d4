"""Matrix Market files, and the 10x folders that hold one with its barcodes and features."""

import csv
from pathlib import Path

import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix
from mvtensor.io import limits
from mvtensor.io.contents import RawView
from mvtensor.io.formats import files
from mvtensor.io.formats.single_cell import split_feature_types
from mvtensor.io.names import text_index
from mvtensor.io.options import Reading


def matrices_in(folder: Path) -> list[Path]:
    return [path for name, path in _one_of_each(folder).items() if name.lower().endswith(".mtx")]


def read_matrix_market(path: Path, reading: Reading) -> Matrix | list[RawView]:
    """The bare matrix, or the views of a 10x run if its barcodes and features lie beside it."""
    with files.failing_as(path, "Matrix Market"):
        values = _read_matrix(path)
    stem = files.view_name(path)
    if not stem.endswith("matrix"):
        return values
    prefix = stem.removesuffix("matrix")
    beside = _one_of_each(path.parent)
    barcodes = beside.get(f"{prefix}barcodes.tsv")
    features = beside.get(f"{prefix}features.tsv", beside.get(f"{prefix}genes.tsv"))
    if barcodes is None and features is None:
        return values
    if barcodes is None or features is None:
        absent = "barcodes" if barcodes is None else "features"
        raise InputError(f"{path} has no {prefix}{absent}.tsv beside it. Copy the whole folder.")

    cells, genes = _read_list(barcodes, reading), _read_list(features, reading)
    if values.shape == (len(genes), len(cells)):
        values = values.T
    elif values.shape != (len(cells), len(genes)):
        raise InputError(
            f"{path} is {values.shape[0]:,} × {values.shape[1]:,}, but {features.name} has "
            f"{len(genes):,} lines and {barcodes.name} has {len(cells):,}. "
            "Use the three files of one run, each whole."
        )
    name = prefix.strip("_.-") or path.absolute().parent.name
    sides = text_index(cells[0]), text_index(genes[min(1, genes.shape[1] - 1)])
    matrix = RawView(name, str(path), values, *sides, format="10x")
    return split_feature_types(matrix, genes.get(2), reading)


def _one_of_each(folder: Path) -> dict[str, Path]:
    """The files by name, since a folder may hold each both packed and unpacked."""
    return {files.plain_name(path): path for path in sorted(folder.iterdir())}


def _read_matrix(path: Path) -> Matrix:
    from scipy.io import mminfo, mmread

    files.check_packing(path)
    # SciPy reads fastest from a name, but unpacks only these two.
    by_name = path.suffix in (".gz", ".bz2") or files.plain_name(path) == path.name
    with files.open_bytes(path) as file:
        n_rows, n_columns, n_stored, layout, *_ = mminfo(path if by_name else file)
    limits.check_declared(str(path), 8 * n_stored, path.stat().st_size)
    if layout == "array":
        limits.check_dense(str(path), (n_rows, n_columns))
    else:
        limits.check_sparse(str(path), (n_rows, n_columns), n_stored)
    with files.open_bytes(path) as file:
        return mmread(path if by_name else file, spmatrix=False)


def _read_list(path: Path, reading: Reading) -> pd.DataFrame:
    files.check_packing(path)
    with files.failing_as(path, "10x"), files.open_text(path, reading.codec) as text:
        return pd.read_csv(
            text, sep="\t", header=None, dtype=object, na_filter=False, quoting=csv.QUOTE_NONE
        )
