"""Single-cell layouts: AnnData, MuData, Loom, and 10x's HDF5 files and folders."""

import csv
import html
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.data.rows import loaded
from mvtensor.core.errors import InputError, import_extra
from mvtensor.core.types import Matrix
from mvtensor.io import limits
from mvtensor.io.contents import RawView, transpose
from mvtensor.io.formats import files
from mvtensor.io.formats.hierarchies import Part, is_array, is_sparse_group
from mvtensor.io.formats.numpy_files import read_matrix_market
from mvtensor.io.names import as_index, as_text, as_texts, in_numbered_order
from mvtensor.io.options import Reading
from mvtensor.io.stored import Node

_LOOM_GENES = "Gene", "var_names", "Accession"


class AnnotatedMatrix(Part):
    """An AnnData in an open file, whose parts are read when asked for."""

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
        values = self.child("X" if layer is None else f"layers/{layer}").read()
        return RawView(name, self.place, values, None, as_index(self.var.index), is_settled=True)

    def outline(self, key: str) -> tuple[str, int | None]:
        """The kinds of number in a member of obsm, and its width if it is a plain array."""
        table = self.node["obsm"][key]
        if is_array(table):
            return (table.dtype.kind, table.shape[1]) if len(table.shape) == 2 else ("O", None)
        names = ["data"] if is_sparse_group(table) else table.attrs.get("column-order", [])
        # A column that can hold NA is a group of its values and a mask.
        columns = (table[n] if is_array(table[n]) else table[n].get("values") for n in names)
        return "".join(column.dtype.kind if is_array(column) else "O" for column in columns), None

    def table(self, name: str, key: str) -> RawView:
        """A member of obsm, or else of obsp."""
        part = "obsm" if key in self.keys("obsm") else "obsp"
        table, place = self.node[part][key], f"{self.place}, {part}[{key!r}]"
        if "column-order" in table.attrs:
            numbers = read_frame(table).select_dtypes(["number", "bool"])
            values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
            return RawView(name, place, values, None, as_index(numbers.columns), is_settled=True)
        if is_array(table) or is_sparse_group(table):
            values = self.child(f"{part}/{key}", place).read()
            if len(values.shape) == 2 and values.dtype.kind in "biuf":
                values = loaded(values) if part == "obsp" else values
                return RawView(name, place, values, is_settled=True, is_pairwise=part == "obsp")
        raise InputError(f"{place} is not a table of numbers. Choose others with --views.")

    def modalities(self) -> dict[str, "AnnotatedMatrix"]:
        """The members of a MuData, in its own order."""
        names = list(self.node["mod"].keys())
        order = list(map(as_text, self.node["mod"].attrs.get("mod-order", [])))
        names = in_numbered_order(order if sorted(order) == sorted(names) else names, str)
        return {
            name: self.child(f"mod/{name}", f"{self.place}, modality {name!r}") for name in names
        }


def read_frame(node: Node) -> pd.DataFrame:
    frame = import_extra("anndata.io", "mudata").read_elem(node)
    if isinstance(frame, np.ndarray):
        return pd.DataFrame(frame).set_index(frame.dtype.names[0])
    return frame


def read_10x(root: Part, name: str) -> list[RawView]:
    """Cell Ranger has one group from version 3, and before that a group for each genome."""
    genomes, views, reading = [key for key in root.node if is_10x(root.node[key])], [], root.reading
    for key in genomes:
        group, own = root.node[key], key if genomes[1:] else name
        features = group["gene_names" if "gene_names" in group else "features/name"]
        names = as_index(group["barcodes"][:]), as_index(features[:])
        matrix = RawView(own, root.place, transpose(root.child(key).read()), *names, format="10x")
        views += split_feature_types(matrix, group.get("features/feature_type", [])[:], reading)
    return chosen_views(views, reading) if genomes[1:] else views


def is_10x(node: Node) -> bool:
    return is_sparse_group(node) and "barcodes" in node and ("features" in node or "genes" in node)


def read_mtx(path: Path, reading: Reading) -> Matrix | list[RawView]:
    """The bare matrix, or the views of a 10x run if its barcodes and features lie beside it."""
    values, stem = read_matrix_market(path), files.view_name(path)
    prefix = stem.removesuffix("matrix")
    beside = files.one_of_each(path.parent) if stem.endswith("matrix") else {}
    barcodes = beside.get(f"{prefix}barcodes.tsv")
    features = beside.get(f"{prefix}features.tsv", beside.get(f"{prefix}genes.tsv"))
    if not (barcodes or features):
        return values
    if not (barcodes and features):
        absent = "features" if barcodes else "barcodes"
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
    sides = as_index(cells[0]), as_index(genes.get(1, genes[0]))
    matrix = RawView(name, str(path), values, *sides, format="10x")
    return split_feature_types(matrix, genes.get(2), reading)


def _read_list(path: Path, reading: Reading) -> pd.DataFrame:
    files.check_packing(path, limits.UNPACKED)
    with files.failing_as(path, "10x"), files.open_text(path, reading.codec) as text:
        return pd.read_csv(
            text, sep="\t", header=None, dtype=object, na_filter=False, quoting=csv.QUOTE_NONE
        )


def read_loom(root: Part, name: str) -> RawView:
    """Genes by cells. Loom only has conventions for their names, and anndata has others."""
    layers, layer = list(root.node.get("layers", ())), root.reading.layer
    root.reading.offer(layers, "layer")
    values = root.child(f"layers/{layer}" if layer in layers else "matrix").read()
    genes, cells = (
        {k: _loom_cells(array) for k, array in root.node[side].items() if array.shape == (n,)}
        for side, n in zip(("row_attrs", "col_attrs"), values.shape, strict=True)
    )
    features = next((as_index(genes[k]) for k in _LOOM_GENES if k in genes), None)
    ids = next((as_index(cells.pop(k)) for k in ("CellID", "obs_names") if k in cells), None)
    return RawView(
        name, root.place, values, features, ids, "columns", format="Loom", text_rows=cells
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
    views = [replace(matrix.keeping_columns(kinds == name), name=name) for name in names]
    return chosen_views(views, reading)


def chosen_views(views: list[RawView], reading: Reading) -> list[RawView]:
    by_name = {view.name: view for view in views}
    return [by_name[name] for name in reading.chosen(by_name)]
