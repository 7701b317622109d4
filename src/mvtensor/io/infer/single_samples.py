"""Files of one sample each, which together are one view."""

import re
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import view_name
from mvtensor.io.formats.tools import TOOLS
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.habits import overlap
from mvtensor.io.names import as_index
from mvtensor.io.options import NONE, Reading

_FEWEST_FILES, _MOST_QUANTITIES = 3, 10
_ENDINGS = re.compile(
    r"[._]?(rna_seq\..*|(mirbase21\.)?(mirna|isoform)s?\.quantification|ReadsPerGene\.out|RPPA_data"
    r"|FPKM.*|gene_level_copy.*|methylation_array.*)$|(^|\.)(genes|isoforms)$"
    r"|^(quant.*|abundance|protein|peptide)$"
)


def sample_name(path: Path) -> str:
    """What the file's name has before the tool's own part, or else the name of its folder."""
    return _ENDINGS.sub("", view_name(path)) or path.absolute().parent.name


def join_single_samples(matrices: list[RawView], reading: Reading) -> list[RawView]:
    matrices = _with_one_column(_with_events_stacked(matrices, reading), reading)
    groups: dict[object, list[RawView]] = {}
    for matrix in matrices:
        groups.setdefault(_series_of(matrix) or matrix, []).append(matrix)
    is_alone = sum(len(group) > 1 for group in groups.values()) == 1
    return [
        _joined(group, is_alone, reading) if group[1:] or key == "HTSeq" else group[0]
        for key, group in groups.items()
    ]


def _with_events_stacked(matrices: list[RawView], reading: Reading) -> list[RawView]:
    """Two cytometer files never hold the same cells, even where they are equally long."""
    tubes = [matrix for matrix in matrices if matrix.format == "FCS"]
    if len(tubes) < 2:
        return matrices
    first, blocks = tubes[0], [pd.DataFrame(t.values, columns=t.column_names) for t in tubes]
    for tube, block in zip(tubes, blocks, strict=True):
        if odd := name_some(sorted({*block} ^ {*blocks[0]})):
            fix = "Cluster each panel on its own."
            raise InputError(f"{tube.place} and {first.place} differ in the channels {odd}. {fix}")
    reading.note(f"The events of {len(tubes):,} files are one view. Their file is an annotation.")
    facts = pd.concat(
        pd.DataFrame({"file": [t.name] * len(t.values)} | t.text_columns) for t in tubes
    )
    text = {name: cells.to_numpy() for name, cells in facts.items()}
    events = replace(first, name="events", values=pd.concat(blocks).to_numpy(), text_columns=text)
    return [events, *(matrix for matrix in matrices if matrix not in tubes)]


def _with_one_column(matrices: list[RawView], reading: Reading) -> list[RawView]:
    """Where several files have the same few words above the same genes, those are quantities."""
    files = {m: n for m in matrices if (n := m.column_names) is not None and not m.is_settled}
    files = {m: n for m, n in files.items() if 1 < len(n) <= _MOST_QUANTITIES and _has_genes(m)}
    if not files or reading.samples_in or reading.layer == NONE:
        return matrices
    first, shared = next(iter(files)), reduce(pd.Index.intersection, files.values())
    if not (quantity := reading.chosen_layer(first.place, shared)):
        are_alike = all(
            2 * len(shared) > len(names) and overlap(m.row_names, first.row_names, reading) > 0.5
            for m, names in files.items()
        )
        are_words = not vocabulary.is_numbering(shared) and vocabulary.sample_likeness(shared) <= 0
        if len(files) < _FEWEST_FILES or reading.model or not (are_alike and are_words):
            return matrices
        raise InputError(
            f"{len(files):,} files like {first.place} seem to hold one sample each. Name one of "
            f"{name_some(shared)} with --layer, or pass --layer none if those are the samples."
        )
    return [m.keeping_columns(files[m] == quantity) if m in files else m for m in matrices]


def _has_genes(matrix: RawView) -> bool:
    is_headed = vocabulary.names_features(matrix.corner)
    return is_headed or vocabulary.sample_likeness(matrix.row_names) <= vocabulary.SYMBOLS


def _series_of(matrix: RawView) -> str | None:
    """What the files of one view have in common. A lone column may also be a fact about samples."""
    names = matrix.row_names
    if matrix.values.shape[1] != 1 or names is None or not len(names):
        return None
    if matrix.format or matrix.is_settled:
        return matrix.format if matrix.samples_in == "columns" else None
    is_bare = matrix.column_names is None and not names[0].isdecimal()
    is_bare = is_bare and vocabulary.sample_likeness(names) <= 0
    return min(names) if is_bare or _has_genes(matrix) else None


def _joined(singles: list[RawView], is_alone: bool, reading: Reading) -> RawView:
    first, paths = singles[0], [Path(single.place) for single in singles]
    stems = map(view_name if first.format == "HTSeq" else sample_name, paths)
    choices = [list(stems), [path.absolute().parent.name for path in paths]]
    if first.format != "HTSeq" and all(single.column_names is not None for single in singles):
        choices.insert(0, [single.heading(0) for single in singles])
    ids = next((names for names in choices if len(set(names)) == len(names)), choices[0])
    columns = [pd.Series(single.column(0), single.row_names) for single in singles]
    if not all(column.index.equals(columns[0].index) for column in columns):
        may_differ = any(tool.omits_zeros and tool.name == first.format for tool in TOOLS)
        columns = [column.groupby(level=0, sort=False).sum(min_count=1) for column in columns]
        genes = columns[0].index.append([column.index for column in columns[1:]]).unique()
        for single, column in zip(singles, columns, strict=True):
            if len(column) < len(genes) and not may_differ:
                raise InputError(
                    f"{single.place} lacks {len(genes) - len(column):,} features of the other "
                    "samples' files. It is truncated, or was made with another annotation."
                )
        columns = [column.reindex(genes, fill_value=0) for column in columns]
    name = "counts" if is_alone else first.format or first.name
    if others := tuple(f"{single.place}:" for single in singles[1:]):
        reading.notices[:] = [notice for notice in reading.notices if not notice.startswith(others)]
        reading.note(f"{len(ids):,} files like {first.place} are the samples of the view {name!r}.")
    facts = pd.concat([pd.DataFrame(single.text_rows, [0]) for single in singles])
    joined = RawView(name if singles[1:] else first.name, first.place, np.column_stack(columns))
    joined.row_names, joined.column_names = columns[0].index, as_index(ids)
    joined.text_rows = {name: cells.to_numpy() for name, cells in facts.items()}
    return replace(joined, samples_in="columns", format=first.format or "files")
