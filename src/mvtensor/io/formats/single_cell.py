"""Single-cell layouts inside HDF5 files and Zarr stores: AnnData, MuData, 10x and Loom."""

import html
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, import_extra
from mvtensor.io.contents import RawView, transpose
from mvtensor.io.formats.hierarchies import is_array, is_sparse_group, read_matrix
from mvtensor.io.names import as_text, as_texts, in_numbered_order, text_index
from mvtensor.io.options import Reading
from mvtensor.io.stored.arrays import Location, Node


@dataclass
class AnnotatedMatrix:
    """An AnnData in an open file, whose parts are read when asked for."""

    node: Node
    location: Location
    place: str
    reading: Reading

    @cached_property
    def obs(self) -> pd.DataFrame:
        return read_frame(self.node["obs"])

    @cached_property
    def var(self) -> pd.DataFrame:
        return read_frame(self.node["var"])

    @property
    def has_x(self) -> bool:
        """An absent X may be saved as an empty array."""
        return "X" in self.node and bool(getattr(self.node["X"], "shape", True))

    def keys(self, part: str) -> list[str]:
        is_group = part in self.node and not is_array(self.node[part])
        return sorted(self.node[part].keys()) if is_group else []

    def matrix(self, name: str, layer: str | None) -> RawView:
        key = "X" if layer is None else f"layers/{layer}"
        values = read_matrix(self.node[key], self.location.child(key), self.place, self.reading)
        return RawView(name, self.place, values, None, text_index(self.var.index), is_settled=True)

    def outline(self, key: str) -> tuple[str, int | None]:
        """The kinds of number in a member of obsm, and its width if it is a plain array."""
        table = self.node["obsm"][key]
        if is_array(table):
            return (table.dtype.kind, table.shape[1]) if len(table.shape) == 2 else ("O", None)
        names = ["data"] if is_sparse_group(table) else table.attrs.get("column-order", [])
        return "".join(table[n].dtype.kind if is_array(table[n]) else "O" for n in names), None

    def table(self, name: str, key: str) -> RawView:
        table, place = self.node["obsm"][key], f"{self.place}, obsm[{key!r}]"
        if is_array(table) or is_sparse_group(table):
            values = read_matrix(table, self.location.child(f"obsm/{key}"), place, self.reading)
            if len(values.shape) != 2 or values.dtype.kind not in "biuf":
                raise InputError(f"{place} is not a table of numbers. Choose others with --views.")
            return RawView(name, place, values, is_settled=True)
        numbers = read_frame(table).select_dtypes(["number", "bool"])
        values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
        return RawView(name, place, values, None, text_index(numbers.columns), is_settled=True)

    def modalities(self) -> dict[str, "AnnotatedMatrix"]:
        """The members of a MuData, in its own order."""
        names = list(self.node["mod"].keys())
        order = list(map(as_text, self.node["mod"].attrs.get("mod-order", [])))
        return {
            name: AnnotatedMatrix(
                self.node["mod"][name],
                self.location.child(f"mod/{name}"),
                f"{self.place}, modality {name!r}",
                self.reading,
            )
            for name in in_numbered_order(order if sorted(order) == sorted(names) else names, str)
        }


def read_frame(node: Node) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # Old versions read well, but loudly.
        frame = import_extra("anndata.io", "mudata").read_elem(node)
    if isinstance(frame, np.ndarray):
        return pd.DataFrame(frame).set_index(frame.dtype.names[0])
    return frame


def read_10x(
    root: Node, location: Location, name: str, place: str, reading: Reading
) -> list[RawView]:
    group = root["matrix"]
    values = transpose(read_matrix(group, location.child("matrix"), place, reading))
    ids, features = (text_index(group[key][:]) for key in ("barcodes", "features/name"))
    matrix = RawView(name, place, values, ids, features, is_settled=True, format="10x")
    return split_feature_types(matrix, group["features/feature_type"][:], reading)


def read_loom(root: Node, location: Location, name: str, place: str, reading: Reading) -> RawView:
    """Genes by cells. Loom only has conventions for their names, and anndata has others."""
    layers = list(root.get("layers", ()))
    reading.offer(layers, "layer")
    key = f"layers/{reading.layer}" if reading.layer in layers else "matrix"
    values = read_matrix(root[key], location.child(key), place, reading)
    genes, cells = (
        {k: _loom_cells(array) for k, array in root[side].items() if array.shape == (length,)}
        for side, length in zip(("row_attrs", "col_attrs"), values.shape, strict=True)
    )
    features = next((genes[k] for k in ("Gene", "var_names", "Accession") if k in genes), None)
    ids = next((cells.pop(k) for k in ("CellID", "obs_names") if k in cells), None)
    return RawView(
        name,
        place,
        values,
        None if features is None else text_index(features),
        None if ids is None else text_index(ids),
        samples_in="columns",
        is_settled=True,
        format="Loom",
        text_rows=cells,
    )


def _loom_cells(array: Node) -> np.ndarray:
    """Before version 3, text that is not ASCII is written as XML's character references."""
    if array.dtype.kind == "S":
        return as_texts(html.unescape(as_text(cell)) for cell in array[:])
    return as_texts(array[:]) if array.dtype.kind == "O" else array[:]


def split_feature_types(
    matrix: RawView, types: Iterable[object] | None, reading: Reading
) -> list[RawView]:
    """A view for each assay, where one matrix holds genes and antibodies or peaks."""
    kinds = as_texts(() if types is None else types)
    names = list(dict.fromkeys(kinds))
    if len(names) < 2:
        return [matrix]
    reading.offer(names, "views", "ignore")
    chosen = [name for name in reading.views if name in names] or names
    return [
        replace(matrix.keeping_columns(kinds == name), name=name)
        for name in chosen
        if name not in reading.ignore
    ]
