"""What R's .rds and .rda files hold.

Seurat's and Bioconductor's objects are known by their slots, which their subclasses have too.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data.annotations import merge_annotations
from mvtensor.core.errors import InputError, import_extra, name_some
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import open_bytes, view_name
from mvtensor.io.formats.r_values import VECTORS, RValue
from mvtensor.io.names import as_index, made_unique
from mvtensor.io.options import Reading

# Each is read when asked for, with its samples in rows.
Layers = dict[str, Callable[[], RawView]]


class Study(NamedTuple):
    """`derived` names embeddings, spike-ins, and assays that were computed from others."""

    samples: pd.DataFrame
    assays: dict[str, Layers]
    derived: list[str]


Member: TypeAlias = Study | pd.DataFrame | RawView | np.ndarray


def read_r(path: Path, reading: Reading) -> dict[str, Member]:
    """The studies, data frames, matrices and bare arrays, by name. Lists are opened."""
    import_extra("rdata", "r")
    from mvtensor.io.formats.r_parser import parse

    try:
        with open_bytes(path) as file:
            parsed = parse(file.read())
    except (NotImplementedError, KeyError) as error:
        raise InputError(
            f"{path} is of another kind, or has a part that only R can read ({error}). Save "
            "only its matrices and its table of samples, as a list."
        ) from error
    found = list(_members(view_name(path), RValue(parsed, str(path), reading), ()))
    if not found:
        raise InputError(
            f"{path} holds no matrix, data frame, Seurat object, SummarizedExperiment or "
            "MultiAssayExperiment. Save each view as a matrix with saveRDS."
        )
    return dict(zip(made_unique(n for n, _ in found), (m for _, m in found), strict=True))


def _members(name: str, value: RValue, around: tuple[str, ...]) -> Iterator[tuple[str, Member]]:
    """`around` has the kinds of value that this one lies in. An environment can hold itself."""
    is_matrix = value["dimnames"] and len(value["dim"].cells()) == 2
    if study := _as_study(name, value):
        yield name, study
    elif value.is_frame:
        yield name, value.frame()
    elif value["Dim"] or value.is_a("dist") or (is_matrix and value.kind in VECTORS[:3]):
        yield name, replace(value.matrix(name), is_table=not value["Dim"])
    elif value.kind in VECTORS:
        cells = value.array()
        ids = value["names"] or next((side for _, side in value["dimnames"].members()), None)
        # Text that differs throughout holds no classes, but may name a bare matrix's rows.
        is_named = cells.ndim == 1 < len(cells) and (
            value.kind != "STR" or len({*cells}) < len(cells)
        )
        yield name, pd.DataFrame({name: value.cells()}, ids.names()) if ids and is_named else cells
    elif (value.kind == "S4" or value["dim"]) and not value.members():
        kind = "".join(value["class"].texts()[:1]) or "matrix of bytes"
        value.reading.note(f"{value.place}: {name!r} ({kind}) cannot be read, and was left out.")
    elif value.kind != "ENV" or "ENV" not in around:
        for number, (key, member) in enumerate(value.members(), 1):
            inner = f"{name}{number}" if not key else f"{name}.{key}" if around else key
            yield from _members(inner, member, (*around, value.kind))


def _as_study(name: str, value: RValue) -> Study | None:
    if value["meta.data"] and value["assays"]:
        return _seurat(value)
    if value["sampleMap"]:
        return _multi_assay(value)
    if value["phenoData"] and value["assayData"]:
        layers = sorted(value["assayData"].members(), key=lambda layer: layer[0] != "exprs")
        return Study(value["phenoData"]["data"].frame(), {name: _layers(name, layers)}, [])
    if taxa := value["otu_table"]:
        view = taxa.matrix(name)
        is_across = taxa["taxa_are_rows"].cells()[0]
        return _with_samples(view.transposed() if is_across else view, value["sam_data"])
    if value.is_a("DGEList", "EList", "EListRaw"):
        parts = dict(value.members())
        view = (parts.get("counts") or parts["E"]).matrix(name).transposed()
        return _with_samples(view, parts.get("samples") or parts.get("targets"))
    return _experiment(name, value) if value["colData"] and value["assays"] else None


def _with_samples(view: RawView, table: RValue | None) -> Study:
    """A table that does not name the matrix's samples lists them in the same order."""
    samples = table.frame() if table else pd.DataFrame(index=range(view.values.shape[0]))
    if (ids := view.row_names) is not None:
        samples = samples.reindex(ids) if ids.isin(samples.index).any() else samples.set_axis(ids)
    return Study(samples, {view.name: {"values": lambda: view}}, [])


def _layers(name: str, members: list[tuple[str, RValue]], **sides: pd.Index | None) -> Layers:
    """Matrices of features by samples. `sides` stand in for their own names."""

    def read(value: RValue) -> RawView:
        known = {side: names for side, names in sides.items() if names is not None}
        return replace(value.matrix(name).transposed(), **known)

    keys = made_unique(key or str(number) for number, (key, _) in enumerate(members, 1))
    return {key: partial(read, value) for key, (_, value) in zip(keys, members, strict=True)}


def _experiment(name: str, value: RValue) -> Study:
    """A SummarizedExperiment keeps the names of its features and samples beside its matrices."""
    assays, ranges, ids = value["assays"], value["rowRanges"], value["colData"]["rownames"].names()
    features = value["NAMES"] or ranges["partitioning"]["NAMES"] or ranges["ranges"]["NAMES"]
    # Until 2019 they lay in the environment of a reference class.
    listed = assays["data"] or dict(assays[".xData"].members()).get(".->data", assays)
    main = _layers(
        name, listed.members() or [(name, value)], row_names=ids, column_names=features.names()
    )
    study = Study(value["colData"].frame(), {name: main}, [])
    for part, table in value["int_colData"].members():
        for key, member in table.members():
            if part == "altExps":
                study.assays[key] = _experiment(key, member["se"]).assays[key]
                study.derived.extend([key] * bool(re.search("(?i)ercc|spike|sirv", key)))
            elif part == "reducedDims":
                study.assays[key] = {key: partial(member.matrix, key)}
                study.derived.append(key)
    return study


def _multi_assay(value: RValue) -> Study:
    """The sample map gives each column its patient. Several columns of one keep their own names."""
    links, patients = value["sampleMap"].frame().astype(str), value["colData"].frame()
    is_repeated = links.duplicated(["assay", "primary"], keep=False)
    links["id"] = links["colname"].where(is_repeated, links["primary"])
    if is_repeated.any():
        value.reading.note(
            f"{value.place}: {name_some(links['primary'][is_repeated].unique())} have several "
            "columns in one assay. Those are separate samples, under their own names."
        )
    samples = links.drop_duplicates("id")
    ids = as_index(samples["id"])
    tables = [("colData", patients.reindex(samples["primary"]).set_axis(ids))]
    assays: dict[str, Layers] = {}

    def renamed(read: Callable[[], RawView], to_id: Callable[[str], str]) -> RawView:
        return replace(view := read(), row_names=as_index(map(to_id, view.row_names)))  # type: ignore[arg-type]

    for name, member in value["ExperimentList"].members():
        to_id = links[links["assay"] == name].set_index("colname")["id"].to_dict().__getitem__
        if own := _as_study(name, member):
            tables.append((name, own.samples.rename(index=to_id)))
        layers = own.assays[name] if own else _layers(name, [(name, member)])
        assays[name] = {key: partial(renamed, read, to_id) for key, read in layers.items()}
    return Study(merge_annotations(tables, ids), assays, [])


def _seurat(value: RValue) -> Study:
    study, identities = Study(value["meta.data"].frame(), {}, []), value["active.ident"]
    if identities["names"]:
        study.samples["active.ident"] = pd.Series(identities.cells(), identities["names"].names())
    for name, assay in value["assays"].members():
        slots = [(key, assay[key]) for key in ("counts", "data", "scale.data")]
        filled = [(k, m) for k, m in slots if m and (m["Dim"] or m["dim"]).cells().all()]
        keys = dict.fromkeys(map(_whole_layer, assay["layers"]["names"].texts()))
        layers = _layers(name, filled) | {k: partial(_joined, name, assay, k) for k in keys}
        study.assays[name] = layers
        if "counts" not in layers or assay.is_a("SCTAssay") or name in ("SCT", "sketch"):
            study.derived.append(name)
    for name, reduction in value["reductions"].members():
        study.assays[name] = {name: partial(reduction["cell.embeddings"].matrix, name)}
        study.derived.append(name)
    return study


def _whole_layer(key: str) -> str:
    return next((k for k in ("counts", "data", "scale.data") if key.startswith(f"{k}.")), key)


def _joined(name: str, assay: RValue, layer: str) -> RawView:
    """Seurat 5 splits a layer by batch, and marks which cells and features each part has."""
    parts = {key: part for key, part in assay["layers"].members() if _whole_layer(key) == layer}
    parts = {layer: parts[layer]} if layer in parts else parts
    maps = (assay[side].matrix(side) for side in ("cells", "features"))
    cells, features = (pd.DataFrame(m.values, m.row_names, m.column_names)[[*parts]] for m in maps)
    features, rows = features[features.any(axis=1)], np.nonzero(cells.to_numpy().T)[1]
    blocks = [part.matrix(name).values.T for part in parts.values()]
    if len(blocks) > 1:
        identity = sparse.eye_array(len(features), format="csr")
        spreads = (identity[marks] for marks in features.to_numpy().T)
        blocks = [sparse.csr_array(b) @ spread for b, spread in zip(blocks, spreads, strict=True)]
        blocks, rows = [sparse.vstack(blocks, "csr")[np.argsort(rows)]], np.sort(rows)
    return RawView(name, assay.place, blocks[0], cells.index[rows], features.index)
