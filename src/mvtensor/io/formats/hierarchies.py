"""The arrays of an HDF5 file or a Zarr store, loaded or left on disk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io import limits
from mvtensor.io.names import as_text
from mvtensor.io.options import Reading
from mvtensor.io.stored.arrays import DenseRows, Location, Node, SparseRows, usable_dtype

# Links can make a tree endless.
_DEEPEST = 6


def is_array(node: Node) -> bool:
    return hasattr(node, "dtype")


def is_sparse_group(node: Node) -> bool:
    return not is_array(node) and all(part in node for part in ("data", "indices", "indptr"))


def read_matrix(node: Node, location: Location, place: str, reading: Reading) -> View:
    if not is_array(node):
        about = {key.removeprefix("h5sparse_"): value for key, value in node.attrs.items()}
        height, width = map(int, about["shape"] if "shape" in about else node["shape"][:])
        layout = as_text(about.get("encoding-type", about.get("format", "")))
        return read_sparse(node, location, place, reading, (height, width), layout)
    shape = tuple(node.shape)
    n_bytes = limits.count_bytes(shape, node.dtype.itemsize)
    if location.format == "Zarr" and n_bytes > limits.FREE_BYTES:
        limits.check_declared(place, n_bytes, node.nbytes_stored())
    is_table = len(shape) == 2 and min(shape) > 1 and node.dtype.kind in "biuf"
    if is_table and reading.stays_on_disk(n_bytes):
        return DenseRows(shape, usable_dtype(node.dtype), location, chunks=node.chunks)
    limits.check_bytes(place, n_bytes)
    return np.asarray(node[...])


def read_sparse(
    group: Node,
    location: Location,
    place: str,
    reading: Reading,
    shape: tuple[int, int],
    layout: str,
) -> View:
    # 10x names no layout, and compresses columns.
    by_rows = layout.startswith("csr") if layout else group["indptr"].shape[0] != shape[1] + 1
    data = group["data"]
    n_bytes = data.shape[0] * (data.dtype.itemsize + 4)
    limits.check_sides(place, shape, data.shape[0])
    if reading.stays_on_disk(n_bytes, is_slow_there=layout.startswith("csc")):
        return SparseRows(shape, usable_dtype(data.dtype), location, by_rows)
    limits.check_sparse(place, shape, data.shape[0])
    cells = data[:].astype(usable_dtype(data.dtype), copy=False)
    parts = cells, group["indices"][:], group["indptr"][:]
    matrix = (sparse.csr_array if by_rows else sparse.csc_array)(parts, shape=shape)
    return limits.check_indices(matrix, place)


def check_size(file: Node, path: Path) -> int:
    """The bytes that the arrays of an HDF5 file declare. Chunks never written take no room."""
    sizes: list[int] = []

    def add(_: str, node: Node) -> None:
        if is_array(node) and not node.is_virtual and not node.external:
            sizes.append(limits.count_bytes(node.shape or (), node.dtype.itemsize))

    file.visititems(add)
    limits.check_declared(str(path), sum(sizes), path.stat().st_size)
    return sum(sizes)


def walk(
    group: Node, location: Location, place: str, reading: Reading
) -> Iterator[tuple[str, View]]:
    """Every array below the group, by its path."""
    if "pandas_type" in group.attrs:
        raise InputError(f"{place} is a pandas HDF store, which holds pickles. Use to_parquet.")
    for key in group.keys() if location.format == "HDF5" else sorted(group.keys()):
        node, inside = group[key], location.child(key)
        if inside.key in reading.ignore:
            reading.offer([inside.key], "ignore")
        elif is_array(node) or is_sparse_group(node):
            if getattr(node, "shape", True):
                where = f"{place}, variable {inside.key!r}"
                yield inside.key, read_matrix(node, inside, where, reading)
        elif inside.key.count("/") < _DEEPEST:
            yield from walk(node, inside, place, reading)
