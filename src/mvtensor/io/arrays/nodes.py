"""One array or sparse group of an HDF5 file or a Zarr store, loaded or left on disk."""

from typing import Any

import numpy as np
from scipy import sparse

from mvtensor.core.types import View
from mvtensor.io import limits
from mvtensor.io.options import Reading
from mvtensor.io.stored.arrays import DenseRows, Location, Node, SparseRows, usable_dtype
from mvtensor.io.vocabulary import as_text


def is_array(node: Node) -> bool:
    return hasattr(node, "dtype")


def is_sparse_group(node: Node) -> bool:
    return not is_array(node) and all(part in node for part in ("data", "indices", "indptr"))


def read_matrix(node: Node, location: Location, place: str, reading: Reading) -> Any:
    if not is_array(node):
        return _read_sparse(node, location, place, reading)
    shape = tuple(node.shape)
    n_bytes = limits.count_bytes(shape, node.dtype.itemsize)
    is_table = len(shape) == 2 and min(shape) > 1 and node.dtype.kind in "biuf"
    if is_table and reading.stays_on_disk(n_bytes):
        return DenseRows(shape, usable_dtype(node.dtype), location, chunks=node.chunks)
    limits.check_bytes(place, n_bytes)
    return np.asarray(node[...])


def _read_sparse(group: Node, location: Location, place: str, reading: Reading) -> View:
    attributes = {key.removeprefix("h5sparse_"): value for key, value in group.attrs.items()}
    sides = attributes["shape"] if "shape" in attributes else group["shape"][:]
    shape = int(sides[0]), int(sides[1])
    n_lines = group["indptr"].shape[0] - 1
    layout = as_text(attributes.get("encoding-type", attributes.get("format", "")))
    # 10x names no layout, and compresses columns.
    by_rows = layout.startswith("csr") if layout else n_lines != shape[1]
    data = group["data"]
    n_bytes = data.shape[0] * (data.dtype.itemsize + 4)
    if reading.stays_on_disk(n_bytes, is_slow_there=layout.startswith("csc")):
        return SparseRows(shape, usable_dtype(data.dtype), location, by_rows)
    limits.check_sparse(place, shape, data.shape[0])
    cells = data[:].astype(usable_dtype(data.dtype), copy=False)
    parts = cells, group["indices"][:], group["indptr"][:]
    matrix = (sparse.csr_array if by_rows else sparse.csc_array)(parts, shape=shape)
    return limits.check_indices(matrix, place)
