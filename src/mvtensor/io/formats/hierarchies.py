"""The arrays of an HDF5 file or a Zarr store, loaded or left on disk."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io import limits
from mvtensor.io.names import as_text
from mvtensor.io.options import Reading
from mvtensor.io.stored import DenseRows, Location, Node, SparseRows, usable_dtype

# Links can make a tree endless.
_DEEPEST = 6


def is_array(node: Node) -> bool:
    return hasattr(node, "dtype")


def is_sparse_group(node: Node) -> bool:
    return not is_array(node) and all(part in node for part in ("data", "indices", "indptr"))


@dataclass
class Part:
    """An array or a group in an open file. `place` names it in messages."""

    node: Node
    location: Location
    place: str
    reading: Reading

    def child(self, key: str, place: str = "") -> Self:
        location = replace(self.location, key=f"{self.location.key}/{key}".lstrip("/"))
        return replace(self, node=self.node[key], location=location, place=place or self.place)

    def read(self) -> View:
        node = self.node
        if not is_array(node):
            about = {key.removeprefix("h5sparse_"): value for key, value in node.attrs.items()}
            height, width = map(int, about["shape"] if "shape" in about else node["shape"][:])
            layout = as_text(about.get("encoding-type", about.get("format", "")))
            return self.read_sparse((height, width), layout)
        shape, n_bytes = tuple(node.shape), math.prod(node.shape) * node.dtype.itemsize
        if self.location.format == "Zarr" and n_bytes > limits.DECLARED.free:
            limits.DECLARED.check(self.place, n_bytes, node.nbytes_stored())
        is_table = len(shape) == 2 and min(shape) > 1 and node.dtype.kind in "biuf"
        if is_table and self.reading.stays_on_disk(n_bytes):
            return DenseRows(shape, usable_dtype(node.dtype), self.location, chunks=node.chunks)
        limits.check_memory(self.place, n_bytes)
        return np.asarray(node[...])

    def read_sparse(self, shape: tuple[int, int], layout: str) -> View:
        data, indices, starts = (self.node[key] for key in ("data", "indices", "indptr"))
        # 10x names no layout, and compresses columns.
        by_rows = layout.startswith("csr") if layout else starts.shape[0] != shape[1] + 1
        n_bytes = data.shape[0] * (data.dtype.itemsize + 4)
        limits.SIDES.check(self.place, sum(shape), data.shape[0])
        if self.reading.stays_on_disk(n_bytes, is_slow_there=layout.startswith("csc")):
            return SparseRows(shape, usable_dtype(data.dtype), self.location, by_rows)
        limits.check_sparse(self.place, shape, data.shape[0])
        parts = data[:].astype(usable_dtype(data.dtype), copy=False), indices[:], starts[:]
        matrix = (sparse.csr_array if by_rows else sparse.csc_array)(parts, shape=shape)
        return limits.check_indices(matrix, self.place)

    def walk(self) -> Iterator[tuple[str, View]]:
        """Every array below the group, by its path."""
        if "pandas_type" in self.node.attrs:
            raise InputError(
                f"{self.place} is a pandas HDF store, which holds pickles. Use to_parquet."
            )
        for key in self.node if self.location.format == "HDF5" else sorted(self.node):
            inside = self.child(key)
            if (name := inside.location.key) in self.reading.ignore:
                self.reading.offer([name], "ignore")
            elif is_array(inside.node) or is_sparse_group(inside.node):
                if getattr(inside.node, "shape", True):
                    yield name, replace(inside, place=f"{self.place}, variable {name!r}").read()
            elif name.count("/") < _DEEPEST:
                yield from inside.walk()


def check_size(file: Node, path: Path) -> int:
    """The bytes that the arrays of an HDF5 file declare. Chunks never written take no room."""
    sizes: list[int] = []

    def add(_: str, node: Node) -> None:
        if is_array(node) and not node.is_virtual and not node.external:
            sizes.append(math.prod(node.shape or ()) * node.dtype.itemsize)

    file.visititems(add)
    limits.DECLARED.check(str(path), sum(sizes), path.stat().st_size)
    return sum(sizes)
