"""From the matrices and labels that the files hold to one set of lined-up views."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data import MultiViewData, Table, join_tables, select_rows
from mvtensor.core.data.annotations import Facts, id_column, merge_annotations
from mvtensor.core.data.columns import MIXED, TEXT, encoded_columns, kinds_by_name, sort_columns
from mvtensor.core.data.rows import ABSENT
from mvtensor.core.data.vocabulary import names_tags
from mvtensor.core.errors import InputError, name_some
from mvtensor.io import matching
from mvtensor.io.contents import Contents, RawView
from mvtensor.io.infer import grids, identifiers
from mvtensor.io.infer.features import separate_features, without_copies_of_labels, without_counter
from mvtensor.io.infer.habits import overlap, respell
from mvtensor.io.infer.long import pivot
from mvtensor.io.infer.margins import with_one_quantity, without_margins
from mvtensor.io.infer.orientation import orient
from mvtensor.io.infer.single_samples import join_single_samples
from mvtensor.io.options import NONE, Reading, quoted
from mvtensor.io.stored import usable_dtype


def no_views(place: str) -> InputError:
    return InputError(
        f"No table of numbers was found in {place}. Check --separator, --decimal and --header-row "
        "for a text file, or name the variables with --views. A file of classes goes after --truth."
    )


def assemble(
    contents: Contents, truth: Contents | None, annotations: Contents, reading: Reading
) -> MultiViewData:
    source = truth or contents
    matrices = _with_samples_in_rows(contents.matrices, source, annotations, reading)
    headings = [name for grid in source.grids for name in grids.headings(grid)]
    has_labels, is_alone = bool(source.labels or source.grids), len(matrices) == 1
    parts = Contents.joined(separate_features(m, headings, has_labels, reading) for m in matrices)
    matrices = [m for m in parts.matrices if grids.has_features(m, is_alone, reading)]
    if not matrices:
        raise no_views(", ".join(matrix.place for matrix in parts.matrices))
    for matrix in matrices:
        matching.check_ids(matrix)
    reading.check_names_found("views", "id_column", "mask", "layer", "long")
    named = {matrix: ids for matrix in matrices if (ids := matrix.row_names) is not None}
    spelt = respell(list(named.values()), [matrix.place for matrix in named], reading)
    for matrix, ids in zip(named, spelt, strict=True):
        matrix.row_names = ids
    matching.check_matching(matrices, reading)
    tables = _sorted_tables(matrices, annotations, reading)
    data = join_tables(tables, must_overlap=reading.min_overlap > 0)
    data.notices, data.guesses = reading.notices, reading.guesses
    data.reading_options, data.kinds = reading.options(), dict(reading.kinds)
    # A category that is a feature is neither an annotation nor the true classes.
    encoded = {table.name: encoded_columns(table) for table in tables}
    facts = [(name, own.drop(columns=encoded.get(name, []))) for name, own in parts.facts]
    samples = data.annotations.index
    data.annotations = _annotations(annotations, [*contents.facts, *facts], data, reading)
    taken = {(m.place, name) for m in matrices for name in encoded[m.name]}
    inner = [labels for labels in parts.labels if (labels.place, labels.name) not in taken]

    if reading.labels != NONE:
        source = truth or replace(contents, labels=contents.labels + inner)
        data.labels = _labels(source, samples, spelt, reading.for_truth() if truth else reading)
    reading.check_names_found("ignore", "keep")
    matrices = [matrix for matrix in matrices if matrix.name in data.view_names]
    return without_copies_of_labels(data, matrices, reading)


def _sorted_tables(matrices: list[RawView], annotations: Contents, reading: Reading) -> list[Table]:
    """The tables with their categories as features, and their outcomes and tags as annotations."""
    names = [matrix.name for matrix in matrices]
    reading.offer(names, "keep")
    keep = {*reading.keep, *reading.fitted_features, *reading.fitted_categories}
    keep.update(filter(names_tags, reading.views))
    beside = [name for _, facts in annotations.facts for name in facts]
    beside += [name for grid in annotations.grids for name in grid.cells[0]]
    kinds = kinds_by_name(reading.kinds, names)
    tables, left_out = sort_columns(list(map(_as_table, matrices)), kinds, keep, beside)
    for matrix, table, roles in zip(matrices, tables, left_out, strict=True):
        if encoded := encoded_columns(table):
            reason = f"its categories are features: {name_some(encoded)}"
            undo = "" if table.name in kinds or reading.model else "--ignore or --labels with them"
            reading.guess(matrix.place, "--kind", f"{table.name}={MIXED}", reason, undo=undo)
        for role, columns in roles.items():
            if role == TEXT:
                notice = f"{matrix.place}: {name_some(columns)} became annotations, not features."
                reading.note(notice)
            else:
                reason = f"{name_some(columns, 8)} became annotations, as {role}"
                undo = f"--keep {quoted(columns if len(columns) < 5 else 'NAMES')}"
                reading.tell(matrix.place, reason, undo)
    return tables


def _with_samples_in_rows(
    raw: list[RawView], source: Contents, annotations: Contents, reading: Reading
) -> list[RawView]:
    raw = [identifiers.with_one_axis(m, reading) for m in join_single_samples(raw, reading)]
    matrices = [view for m in raw for view in pivot(m, [o for o in raw if o is not m], reading)]
    matrices = identifiers.without_empty_rows(matrices, reading)
    listed = source.listed_samples()
    matrices = identifiers.with_shared_ids(matrices, listed, reading)
    orient(Contents(matrices, source.labels, source.grids), annotations.listed_samples(), reading)
    # Two tables with genes in their rows may both have a column of lengths.
    sure = [m for m in matrices if m.samples_in == "rows" or not m.is_table]
    listed += [ids for m in sure if (ids := m.names_along(m.samples_in)) is not None]
    matrices = [
        without_counter(m, reading).transposed() if m.samples_in == "columns" else m
        for m in matrices
    ]
    matrices = [with_one_quantity(matrix, listed, reading) for matrix in matrices]
    matrices = [without_margins(matrix, listed, reading) for matrix in matrices]
    matrices = [identifiers.with_matching_ids(matrix, matrices, reading) for matrix in matrices]
    return identifiers.without_row_numbers(matrices, reading)


def _as_table(matrix: RawView) -> Table:
    values = matrix.values
    if not values.shape[0]:
        raise InputError(f"{matrix.place} has no rows of data.")
    if isinstance(values, np.ndarray):
        values = values.astype(usable_dtype(values.dtype), copy=False)
    elif sparse.issparse(values):
        values = sparse.csr_array(values, dtype=usable_dtype(values.dtype))
        values.sum_duplicates()
    if matrix.present is not None:
        values = select_rows(values, np.where(matrix.present, np.arange(values.shape[0]), ABSENT))
    features = None if matrix.column_names is None else matrix.column_names.tolist()
    others = pd.DataFrame(matrix.text_columns)
    table = Table(matrix.name, values, matrix.row_names, features, others)
    return replace(table, is_pairwise=matrix.is_pairwise, is_sorted=matrix.is_pairwise)


def _annotations(
    given: Contents, found: list[Facts], data: MultiViewData, reading: Reading
) -> pd.DataFrame:
    """The user's table first, then what was `found` in the views' own files."""
    samples, shared = data.annotations.index, partial(overlap, reading=reading)
    sources = [(grid.place, grids.facts_in(grid, samples, reading)) for grid in given.grids]
    found = [*found, ("the views", data.annotations)] if data.annotations.size else found
    kept = [(name, facts.drop(columns=reading.ignore, errors="ignore")) for name, facts in found]
    for name, facts in [*given.facts, *kept]:
        if samples.inferred_type == "string" and (column := id_column(facts, samples, shared)):
            facts = facts.set_index(facts[column].map(str).to_numpy()).drop(columns=column)
        if facts.size and facts.index.inferred_type == samples.inferred_type == "string":
            facts = facts.set_axis(respell([samples, facts.index], ["the views", name], reading)[1])
        sources.append((name, facts))
    return merge_annotations(sources, samples)


def _labels(
    source: Contents, samples: pd.Index, orders: list[pd.Index], reading: Reading
) -> np.ndarray | None:
    candidates, is_one_order = [*source.labels], all(ids.equals(samples) for ids in orders)
    for grid in source.grids:
        try:
            found = grids.labels_in(grid, samples, reading)
            if grid.may_be_notes and found.name != reading.labels:
                matching.line_up(found, samples, is_one_order, replace(reading, notices=[]))
            candidates.append(found)
        except InputError:
            if not grid.may_be_notes:
                raise
            reading.note(f"{grid.place} holds neither numbers nor classes, and was left out.")
    reading.check_names_found("labels")
    chosen = grids.choose(candidates, reading)
    return matching.line_up(chosen, samples, is_one_order, reading) if chosen else None
