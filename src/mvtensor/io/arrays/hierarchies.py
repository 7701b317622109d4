"""HDF5 files and Zarr stores: a known single-cell layout, or else any tree of arrays."""

from collections.abc import Iterator
from pathlib import Path

from mvtensor.core.errors import InputError
from mvtensor.io.arrays import single_cell
from mvtensor.io.arrays.nodes import is_array, is_sparse_group, read_matrix
from mvtensor.io.arrays.roles import single_array, sort_variables
from mvtensor.io.arrays.variables import Variable, from_array
from mvtensor.io.contents import Contents
from mvtensor.io.files import view_name
from mvtensor.io.options import Reading
from mvtensor.io.stored.arrays import Location, Node

# Links can make a tree endless.
_DEEPEST = 6


def read_hierarchy(path: Path, reading: Reading) -> Contents:
    location = Location("Zarr" if path.is_dir() else "HDF5", str(path.absolute()))
    name, place = view_name(path), str(path)
    with location.open() as root:
        if is_array(root) or is_sparse_group(root):
            return single_array(path, read_matrix(root, location, place, reading), reading)
        if "mod" in root:
            return single_cell.read_mudata(root, location, place, reading)
        if "obs" in root and "var" in root:
            return single_cell.read_anndata(root, location, name, place, reading)
        if "matrix" in root and not is_array(root["matrix"]) and "features" in root["matrix"]:
            return single_cell.read_10x(root, location, name, place, reading)
        if path.suffix.lower() in (".h5ad", ".h5mu"):
            raise InputError(f"{path} is HDF5, but holds no AnnData or MuData. Rename it to .h5.")
        variables = list(_walk(root, location, place, reading))
    contents = sort_variables(variables, place, reading)
    if len(contents.matrices) == 1 and contents.matrices[0].name not in reading.views:
        contents.matrices[0].name = name
    return contents


def _walk(group: Node, location: Location, place: str, reading: Reading) -> Iterator[Variable]:
    if "pandas_type" in group.attrs:
        raise InputError(f"{place} is a pandas HDF store, which holds pickles. Use to_parquet.")
    keys = group.keys() if location.format == "HDF5" else sorted(group.keys())
    for key in keys:
        node, inside = group[key], location.child(key)
        if inside.key in reading.ignore:
            reading.offer([inside.key], "ignore")
        elif is_array(node) or is_sparse_group(node):
            if getattr(node, "shape", True):
                values = read_matrix(node, inside, f"{place}, variable {inside.key!r}", reading)
                yield from from_array(inside.key, values)
        elif inside.key.count("/") < _DEEPEST:
            yield from _walk(node, inside, place, reading)
