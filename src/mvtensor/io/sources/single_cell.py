"""Which tables of an AnnData, a MuData or a study from R are views, and which columns classes."""

from dataclasses import replace

import pandas as pd

from mvtensor.core.data.single_cell import assay_types, is_measured, main_layer
from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.formats.r import Study
from mvtensor.io.formats.single_cell import AnnotatedMatrix, split_feature_types
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays.variables import looks_like_classes
from mvtensor.io.names import as_index, made_unique
from mvtensor.io.options import NONE, Reading


def from_mudata(root: AnnotatedMatrix, reading: Reading) -> Contents:
    members = root.modalities()
    parts = {key: ("", key) for key in _slots(root) if key not in members}
    parts |= {f"{name}:{key}": (name, key) for name in members for key in _slots(members[name])}
    chosen = reading.chosen([*members, *parts], members)
    parts = {
        key: (name, key) for name, key in reversed(parts.values()) if key not in members
    } | parts
    found = [_from_obs([], root.obs, "", root.place, reading)] if "obs" in root.node else []
    for view in dict.fromkeys([*chosen, *(name for name in _declared(reading) if name in parts)]):
        name, key = parts.get(view, (view, None))
        cells = members.get(name, root)
        matrix = _main_matrix(name, cells, reading) if key is None else cells.table(view, key)
        found.append(_from_obs([matrix], cells.obs, name, root.place, reading))
    return Contents.joined(found)


def from_anndata(cells: AnnotatedMatrix, name: str, reading: Reading) -> Contents:
    keys, slots, matrices = cells.keys("obsm"), _slots(cells), []
    reading.offer([name, "X", *slots], "views", "ignore")
    chosen = [key for key in reading.views if key in slots]
    declared = [key for key in _declared(reading) if key in slots]
    wants_main = "X" in reading.views or name in reading.views
    if not {name, "X"} & set(reading.ignore) and (cells.has_x or cells.keys("layers") or not slots):
        main = _main_matrix(name, cells, reading)
        matrices = split_feature_types(main, assay_types(cells.var), reading)
        wants_main |= any(matrix.name in reading.views for matrix in matrices)
        matrices = matrices if wants_main or not chosen else []
    if not chosen and not wants_main:
        free = [key for key in keys if key not in reading.ignore]
        chosen = [key for key in free if is_measured(key, *cells.outline(key))]
        chosen = chosen if chosen or matrices else free
        taken = [*(matrix.name for matrix in matrices), *chosen, *declared]
        _tell_derived(cells.place, free, taken, " in obsm", reading)
    matrices += [cells.table(key, key) for key in dict.fromkeys([*chosen, *declared])]
    return _from_obs(matrices, cells.obs, "", cells.place, reading)


def from_study(study: Study, place: str, reading: Reading) -> Contents:
    measured = [name for name in study.assays if name not in study.derived]
    chosen, matrices = reading.chosen(study.assays, measured or [*study.assays][:1]), []
    if not {*reading.views} & {*chosen}:
        _tell_derived(place, reading.chosen(study.assays), chosen, "", reading)
    for name in chosen:
        where, layers = f"{place}, assay {name!r}", study.assays[name]
        usual = "counts" if "counts" in layers else next(iter(layers))
        matrix = layers[_layer(list(layers), usual, where, reading)]()
        matrices.append(replace(matrix, place=where, is_settled=True))
    samples = study.samples.set_axis(made_unique(study.samples.columns), axis=1)
    return _from_obs(matrices, samples, "", place, reading)


def _slots(cells: AnnotatedMatrix) -> list[str]:
    return [*cells.keys("obsm"), *cells.keys("obsp")]


def _declared(reading: Reading) -> list[str]:
    """A table that is given a kind, or that the model was fitted on, is read beside the others."""
    names = [*reading.kinds, *reading.fitted("view_names_")]
    return [name for name in names if name not in reading.ignore]


def _tell_derived(place: str, free: list[str], taken: list[str], at: str, reading: Reading) -> None:
    if others := [name for name in free if name not in taken]:
        reason = f"{name_some(others)}{at} seemed derived from the data, and was left out"
        reading.guess(place, "--views", taken, reason, undo="--views with those to read")


def _main_matrix(name: str, cells: AnnotatedMatrix, reading: Reading) -> RawView:
    layers = cells.keys("layers")
    reading.offer(layers, "layer")
    if cells.has_x and reading.layer not in layers:
        if reading.layer:
            reading.note(f"{cells.place} has no layer {reading.layer!r}, so X was read.")
        return cells.matrix(name, None)
    if not layers:
        raise InputError(f"{cells.place} has no matrix X and no layer. Use --ignore.")
    return cells.matrix(name, _layer(layers, "", cells.place, reading))


def _layer(layers: list[str], usual: str, place: str, reading: Reading) -> str:
    """`usual` is the one that the format puts first, if it does."""
    layer = reading.chosen_layer(place, layers) or usual or main_layer(layers)
    if layer == reading.layer:
        return layer
    undo = f"--layer with one of {name_some(layers)}" if layers[1:] else ""
    reason, is_weak = f"the layer {layer!r} was read", bool(undo) and not usual
    reading.guess(place, "--layer", layer, reason, undo=undo, is_weak=is_weak)
    return layer


def _from_obs(
    matrices: list[RawView], obs: pd.DataFrame, modality: str, place: str, reading: Reading
) -> Contents:
    """The annotations, and those that could be classes. Numbers need a name that says so."""
    reading.offer(map(str, obs.columns), "id_column", "ignore")
    names = obs.get(reading.id_column, obs.index)
    ids = None if reading.id_column == NONE or isinstance(names, pd.RangeIndex) else as_index(names)
    found = []
    for column, cells in obs.items():
        plain = str(column).rpartition(":")[2]
        spellings = [f"{modality}:{column}" if modality else str(column), plain]
        reading.offer(spellings, "labels")
        rank, is_text = vocabulary.label_rank(plain), cells.dtype.kind == "O"
        if (is_named := reading.labels in spellings) or rank > 0 or (rank == 0 and is_text):
            values = cells.to_numpy(dtype=object if is_text else None)
            if is_named or looks_like_classes(values, rank):
                name = reading.labels if reading.labels and is_named else spellings[0]
                found.append(Labels(name, place, values, ids, rank))
    facts = obs.set_axis(pd.RangeIndex(len(obs)) if ids is None else ids)
    for matrix in matrices:  # One of R's assays may hold only some of the samples.
        is_whole = ids is None or (own := matrix.row_names) is None or own.equals(obs.index)
        matrix.row_names = ids if is_whole else ids[obs.index.get_indexer(own)]  # type: ignore[index]
    return Contents(matrices, found, facts=[(modality or "obs", facts)])
