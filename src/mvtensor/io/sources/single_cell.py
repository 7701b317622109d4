"""Which of the tables in an AnnData or a MuData are views, and which of its columns classes."""

from dataclasses import replace

import pandas as pd

from mvtensor.core.data.single_cell import assay_types, is_measured, main_layer
from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.formats.single_cell import AnnotatedMatrix, split_feature_types
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays.variables import looks_like_classes
from mvtensor.io.names import text_index
from mvtensor.io.options import NONE, Reading


def from_mudata(root: AnnotatedMatrix, reading: Reading) -> Contents:
    members = root.modalities()
    parts = {f"{name}:{key}": (name, key) for name in members for key in members[name].keys("obsm")}
    reading.offer([*members, *parts], "views", "ignore")
    chosen = [name for name in reading.views if name in (*members, *parts)] or list(members)
    contents = (
        _from_obs([], root.obs, "", root.place, reading) if "obs" in root.node else Contents()
    )
    for view in (view for view in chosen if view not in reading.ignore):
        name, key = parts.get(view, (view, None))
        cells = members[name]
        matrix = _main_matrix(name, cells, reading) if key is None else cells.table(view, key)
        contents.extend(_from_obs([matrix], cells.obs, name, root.place, reading))
    return contents


def from_anndata(cells: AnnotatedMatrix, name: str, reading: Reading) -> Contents:
    keys, matrices = cells.keys("obsm"), []
    reading.offer([name, "X", *keys], "views", "ignore")
    chosen = [key for key in reading.views if key in keys]
    wants_main = "X" in reading.views or name in reading.views
    if not {name, "X"} & set(reading.ignore) and (cells.has_x or cells.keys("layers") or not keys):
        main = _main_matrix(name, cells, reading)
        matrices = split_feature_types(main, assay_types(cells.var), reading)
        wants_main |= any(matrix.name in reading.views for matrix in matrices)
        matrices = matrices if wants_main or not chosen else []
    if not chosen and not wants_main:
        free = [key for key in keys if key not in reading.ignore]
        chosen = [key for key in free if is_measured(key, *cells.outline(key))]
        chosen = chosen if chosen or matrices else free
        if others := [key for key in free if key not in chosen]:
            reason = f"{name_some(others)} in obsm seemed derived from the data, and was left out"
            taken = [*(matrix.name for matrix in matrices), *chosen]
            reading.guess(cells.place, "--views", taken, reason, undo="--views with those to read")
    matrices += [cells.table(key, key) for key in chosen]
    return _from_obs(matrices, cells.obs, "", cells.place, reading)


def _main_matrix(name: str, cells: AnnotatedMatrix, reading: Reading) -> RawView:
    layers = cells.keys("layers")
    reading.offer(layers, "layer")
    if reading.layer in layers:
        return cells.matrix(name, reading.layer)
    if cells.has_x:
        if reading.layer:
            reading.note(f"{cells.place} has no layer {reading.layer!r}, so X was read.")
        return cells.matrix(name, None)
    if not layers:
        raise InputError(f"{cells.place} has no matrix X and no layer. Use --ignore.")
    layer = next((n for n in reading.at_fit(cells.place, "--layer") if n in layers), None)
    layer = layer or main_layer(layers)
    reason = f"there is no X, so the layer {layer!r} was read"
    undo = f"--layer with one of {name_some(layers)}"
    reading.guess(cells.place, "--layer", layer, reason, undo=undo, is_weak=len(layers) > 1)
    return cells.matrix(name, layer)


def _from_obs(
    matrices: list[RawView], obs: pd.DataFrame, modality: str, place: str, reading: Reading
) -> Contents:
    """The annotations, and those that could be classes. Numbers need a name that says so."""
    reading.offer(map(str, obs.columns), "id_column")
    ids = None if reading.id_column == NONE else text_index(obs.get(reading.id_column, obs.index))
    found = []
    for column, cells in obs.items():
        plain = str(column).rpartition(":")[2]
        names = [f"{modality}:{column}" if modality else str(column), plain]
        reading.offer(names, "labels")
        rank, is_text = vocabulary.label_rank(plain), cells.dtype.kind == "O"
        if (is_named := reading.labels in names) or rank > 0 or (rank == 0 and is_text):
            values = cells.to_numpy(dtype=object if is_text else None)
            if is_named or looks_like_classes(values, rank):
                name = reading.labels if reading.labels and is_named else names[0]
                found.append(Labels(name, place, values, ids, rank))
    facts = obs.set_axis(pd.RangeIndex(len(obs)) if ids is None else ids)
    matrices = [replace(matrix, row_names=ids) for matrix in matrices]
    return Contents(matrices, found, facts=[(modality or "obs", facts)])
