"""Single-cell layouts inside HDF5 files and Zarr stores: AnnData, MuData and 10x."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data.single_cell import assay_types, is_measured
from mvtensor.core.errors import InputError, import_extra, name_some
from mvtensor.io import vocabulary
from mvtensor.io.arrays.nodes import is_array, is_sparse_group, read_matrix
from mvtensor.io.arrays.variables import looks_like_classes
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.options import NONE, Reading
from mvtensor.io.stored.arrays import Location, Node


def read_mudata(root: Node, location: Location, place: str, reading: Reading) -> Contents:
    modalities = list(root["mod"].keys())
    order = [vocabulary.as_text(name) for name in root["mod"].attrs.get("mod-order", [])]
    names = order if sorted(order) == sorted(modalities) else modalities
    names = vocabulary.in_numbered_order(names, str)
    nodes = {name: root["mod"][name] for name in names}
    parts = {f"{name}:{key}": (name, key) for name in names for key in _keys(nodes[name], "obsm")}
    reading.offer([*names, *parts], "views", "ignore")
    chosen = [name for name in reading.views if name in (*names, *parts)] or names

    contents = (
        _from_obs(_read_frame(root["obs"]), "", place, reading) if "obs" in root else Contents()
    )
    for view in chosen:
        if view in reading.ignore:
            continue
        name, key = parts.get(view, (view, None))
        node, inside = nodes[name], location.child(f"mod/{name}")
        where = f"{place}, modality {name!r}"
        obs = _read_frame(node["obs"])
        if key is None:
            matrix = _main_matrix(name, node, inside, where, reading)[0]
        else:
            matrix = _obsm_matrix(view, node, key, inside, where, reading)
        contents.matrices.append(replace(matrix, row_names=_ids(obs, reading)))
        contents.extend(_from_obs(obs, name, place, reading))
    return contents


def read_anndata(
    root: Node, location: Location, name: str, place: str, reading: Reading
) -> Contents:
    obs, keys = _read_frame(root["obs"]), _keys(root, "obsm")
    reading.offer([name, "X", *keys], "views", "ignore")
    chosen = [key for key in reading.views if key in keys]
    matrices = []
    wants_main = "X" in reading.views or name in reading.views
    if not {name, "X"} & set(reading.ignore) and (_has_main(root, reading) or not keys):
        main, var = _main_matrix(name, root, location, place, reading)
        matrices = split_feature_types(main, assay_types(var), reading)
        is_picked = any(matrix.name in reading.views for matrix in matrices)
        if chosen and not wants_main and not is_picked:
            matrices = []
        wants_main |= is_picked
    if not chosen and not wants_main:
        free = [key for key in keys if key not in reading.ignore]
        chosen = [key for key in free if _is_measured(key, root["obsm"][key])]
        chosen = chosen if chosen or matrices else free
        if others := [key for key in free if key not in chosen]:
            reading.note(
                f"{place}: {name_some(others)} in obsm seemed derived from the data, and "
                f"{'were' if len(others) > 1 else 'was'} left out. --views overrides this."
            )
    matrices += [_obsm_matrix(key, root, key, location, place, reading) for key in chosen]
    matrices = [replace(matrix, row_names=_ids(obs, reading)) for matrix in matrices]
    return replace(_from_obs(obs, "", place, reading), matrices=matrices)


def read_10x(root: Node, location: Location, name: str, place: str, reading: Reading) -> Contents:
    group = root["matrix"]
    features = group["features"]
    matrix = RawView(
        name,
        place,
        read_matrix(group, location.child("matrix"), place, reading).T,
        vocabulary.text_index(group["barcodes"][:]),
        vocabulary.text_index(features["name"][:]),
        is_settled=True,
    )
    return Contents(split_feature_types(matrix, features["feature_type"][:], reading))


def split_feature_types(
    matrix: RawView, types: Iterable[object] | None, reading: Reading
) -> list[RawView]:
    """A view for each assay, where one matrix holds genes and antibodies or peaks."""
    kinds = vocabulary.as_texts(() if types is None else types)
    names = list(dict.fromkeys(kinds))
    if len(names) < 2:
        return [matrix]
    reading.offer(names, "views", "ignore")
    chosen = [name for name in reading.views if name in names] or names
    if getattr(matrix.values, "format", None) == "coo":
        matrix = replace(matrix, values=matrix.values.tocsr())
    return [
        replace(matrix.keeping_columns(kinds == name), name=name)
        for name in chosen
        if name not in reading.ignore
    ]


def _keys(node: Node, part: str) -> list[str]:
    return sorted(node[part].keys()) if part in node and not is_array(node[part]) else []


def _read_frame(node: Node) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old versions of the format read well, but loudly.
        frame = import_extra("anndata.io", "mudata").read_elem(node)
    if isinstance(frame, np.ndarray):
        return pd.DataFrame(frame).set_index(frame.dtype.names[0])
    return frame


def _has_main(node: Node, reading: Reading) -> bool:
    return "X" in node or reading.layer in _keys(node, "layers")


def _main_matrix(
    name: str, node: Node, location: Location, place: str, reading: Reading
) -> tuple[RawView, pd.DataFrame]:
    layers = _keys(node, "layers")
    reading.offer(layers, "layer")
    if not _has_main(node, reading):
        fix = f"Name one of {name_some(layers)} with --layer." if layers else "Use --ignore."
        raise InputError(f"{place} has no matrix X. {fix}")
    key = f"layers/{reading.layer}" if reading.layer in layers else "X"
    if reading.layer and key == "X":
        reading.note(f"{place} has no layer {reading.layer!r}, so X was read.")
    var = _read_frame(node["var"])
    values = read_matrix(node[key], location.child(key), place, reading)
    features = vocabulary.text_index(var.index)
    return RawView(name, place, values, column_names=features, is_settled=True), var


def _is_measured(key: str, node: Node) -> bool:
    if is_array(node):
        return len(node.shape) == 2 and node.dtype.kind in "iuf" and is_measured(key, node.shape[1])
    columns = [node[column] for column in node.attrs.get("column-order", [])]
    is_numeric = bool(columns) and all(is_array(c) and c.dtype.kind in "biuf" for c in columns)
    return (is_numeric or is_sparse_group(node)) and is_measured(key, None)


def _obsm_matrix(
    name: str, node: Node, key: str, location: Location, place: str, reading: Reading
) -> RawView:
    table, place = node["obsm"][key], f"{place}, obsm[{key!r}]"
    if is_array(table) or is_sparse_group(table):
        values = read_matrix(table, location.child(f"obsm/{key}"), place, reading)
        if len(values.shape) != 2 or values.dtype.kind not in "biuf":
            raise InputError(f"{place} is not a table of numbers. Choose others with --views.")
        return RawView(name, place, values, is_settled=True)
    numbers = _read_frame(table).select_dtypes(["number", "bool"])
    values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    features = vocabulary.text_index(numbers.columns)
    return RawView(name, place, values, column_names=features, is_settled=True)


def _ids(obs: pd.DataFrame, reading: Reading) -> pd.Index | None:
    reading.offer(map(str, obs.columns), "id_column")
    if reading.id_column == NONE:
        return None
    return vocabulary.text_index(obs.get(reading.id_column, obs.index))


def _from_obs(obs: pd.DataFrame, modality: str, place: str, reading: Reading) -> Contents:
    """The annotations, and those that could be classes. Numbers need a name that says so."""
    found = []
    ids = _ids(obs, reading)
    for column, cells in obs.items():
        plain = str(column).rpartition(":")[2]
        names = [f"{modality}:{column}" if modality else str(column), plain]
        reading.offer(names, "labels")
        rank = vocabulary.label_rank(plain)
        is_named = reading.labels in names
        if is_named or rank > 0 or (rank == 0 and cells.dtype.kind == "O"):
            values = cells.to_numpy(dtype=object if cells.dtype.kind == "O" else None)
            if is_named or looks_like_classes(values, rank):
                name = reading.labels if reading.labels and is_named else names[0]
                found.append(Labels(name, place, values, ids, rank))
    facts = obs.set_axis(pd.RangeIndex(len(obs)) if ids is None else ids)
    return Contents(labels=found, facts=[(modality or "obs", facts)])
