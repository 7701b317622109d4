"""From the matrices and labels that the files hold to one set of lined-up views."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data import MultiViewData, Table, join_tables, select_rows
from mvtensor.core.data.rows import ABSENT
from mvtensor.core.errors import InputError
from mvtensor.io import identifiers
from mvtensor.io import labels as true_classes
from mvtensor.io.annotations import gather_annotations
from mvtensor.io.contents import Contents, Labels, RawView
from mvtensor.io.features import separate_features, without_copies_of_labels
from mvtensor.io.options import NONE, Reading
from mvtensor.io.orientation import orient
from mvtensor.io.stored.arrays import checked_csr, usable_dtype


def no_views(place: str) -> InputError:
    return InputError(
        f"No table of numbers was found in {place}. Check --separator, --decimal and --header-row "
        "for a text file, or name the variables with --views. A file of classes goes after --truth."
    )


def assemble(
    contents: Contents, truth: Contents | None, annotations: Contents, reading: Reading
) -> MultiViewData:
    source = truth or contents
    matrices = identifiers.without_empty_rows(contents.matrices, reading)
    matrices = identifiers.with_shared_ids(matrices, source.listed_samples(), reading)
    matrices = orient(Contents(matrices, source.labels, source.grids), reading)
    matrices = identifiers.without_row_numbers(matrices, reading)
    places = ", ".join(matrix.place for matrix in matrices)

    headings = [name for grid in source.grids for name in true_classes.headings(grid)]
    has_labels = bool(source.labels or source.grids)
    separated = Contents()
    for matrix in matrices:
        separated.extend(separate_features(matrix, headings, reading, has_labels=has_labels))
    matrices = [matrix for matrix in separated.matrices if matrix.values.shape[1]]
    if not matrices:
        raise no_views(places)
    for matrix in matrices:
        identifiers.check_ids(matrix)
    reading.check_names_found("views", "id_column", "mask", "layer")
    identifiers.check_matching(matrices, reading)
    data = join_tables(list(map(_as_table, matrices)), must_overlap=reading.min_overlap > 0)
    data.notices, data.reading_options = reading.notices, reading.options()
    data.annotations = gather_annotations(
        annotations, [*contents.facts, *separated.facts], data, reading
    )

    candidates = source.labels + ([] if truth else separated.labels)
    _add_labels(data, matrices, candidates, source, reading.for_truth() if truth else reading)
    reading.check_names_found("ignore")
    return without_copies_of_labels(data, matrices, reading)


def _as_table(matrix: RawView) -> Table:
    values = matrix.values
    if 0 in values.shape:
        raise InputError(f"{matrix.place} has no rows of data.")
    if isinstance(values, np.ndarray) or sparse.issparse(values):
        values = values.astype(usable_dtype(values.dtype), copy=False)
    if sparse.issparse(values):
        values = checked_csr(values, matrix.place)
    if matrix.present is not None:
        values = select_rows(values, np.where(matrix.present, np.arange(values.shape[0]), ABSENT))
    features = None if matrix.column_names is None else matrix.column_names.tolist()
    return Table(matrix.name, values, matrix.row_names, features)


def _add_labels(
    data: MultiViewData,
    matrices: list[RawView],
    candidates: list[Labels],
    source: Contents,
    reading: Reading,
) -> None:
    if reading.labels == NONE:
        return
    named = [matrix.row_names for matrix in matrices if matrix.row_names is not None]
    is_one_order = all(names.equals(named[0]) for names in named[1:])
    ids = None if not named else named[0] if is_one_order else pd.Index(data.sample_ids)
    for grid in source.grids:
        try:
            found = true_classes.from_grid(grid, ids, data.n_samples, reading)
            if grid.may_be_notes and found.name != reading.labels:
                true_classes.line_up(found, data, ids, is_one_order, replace(reading, notices=[]))
            candidates.append(found)
        except InputError:
            if not grid.may_be_notes:
                raise
            reading.note(f"{grid.place} holds neither numbers nor classes, and was left out.")
    reading.check_names_found("labels")
    if chosen := true_classes.choose(candidates, reading):
        data.labels = true_classes.line_up(chosen, data, ids, is_one_order, reading)
