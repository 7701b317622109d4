"""Whether each matrix has its samples in rows or in columns."""

from collections.abc import Iterable

import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.io import vocabulary
from mvtensor.io.contents import Contents, RawView
from mvtensor.io.identifiers import shared_part
from mvtensor.io.options import AXES, Axis, Reading

_FAIR_OVERLAP = 0.25
_FEWEST_BARE_IDS = 10
_FEWEST_UNNAMED = 50


def orient(contents: Contents, reading: Reading) -> list[RawView]:
    """The matrices with samples in rows. Flags come first, then shared names, then lengths."""
    matrices = contents.matrices
    if reading.samples_in:
        _follow_flag(matrices, reading)
    else:
        guessed = [matrix for matrix in matrices if not matrix.is_settled]
        for matrix in guessed:
            _settle(matrix, _by_model(matrix, matrices, reading))
        _by_names(contents, reading)
        _by_lengths(contents, reading)
        if turned := [matrix.name for matrix in guessed if matrix.samples_in == "columns"]:
            reading.note(
                f"The samples are in the columns of {', '.join(turned)}. "
                "--samples-in overrides this."
            )
    return [m.transposed() if m.samples_in == "columns" else m for m in matrices]


def _settle(matrix: RawView, axis: Axis | None) -> None:
    if axis is not None:
        matrix.samples_in, matrix.is_settled = axis, True


def _follow_flag(matrices: list[RawView], reading: Reading) -> None:
    axes = list(reading.samples_in) * (len(matrices) if len(reading.samples_in) == 1 else 1)
    if len(axes) != len(matrices):
        raise InputError(
            f"--samples-in has {len(axes)} values for {len(matrices)} views "
            f"({', '.join(matrix.name for matrix in matrices)}). Give one, or one for each."
        )
    for matrix, axis in zip(matrices, axes, strict=True):
        _settle(matrix, "rows" if axis == "rows" else "columns")


def _by_model(matrix: RawView, matrices: list[RawView], reading: Reading) -> Axis | None:
    """The side that has the model's features is not the samples'."""
    features = [pd.Index(view.feature_names) for view in reading.model if view.feature_names]
    widths = {view.n_features for view in reading.model}
    by_name = [axis for axis in AXES if _overlap(matrix.names_along(axis), features) > 0.5]
    by_width = [axis for axis in AXES if matrix.length_along(axis) in widths]
    # With as many samples as some view has features, only all the views together can tell.
    all_widths = sorted(view.n_features for view in reading.model)
    by_all = [a for a in AXES if sorted(m.length_along(a) for m in matrices) == all_widths]
    if not (found := by_name or by_all or by_width):
        return None
    return "rows" if "columns" in found else "columns"


def _possible_ids(matrix: RawView, axis: Axis) -> pd.Index | None:
    names = matrix.names_along(axis)
    if names is None or not len(names) or (matrix.is_settled and axis != matrix.samples_in):
        return None
    return names


def _overlap(names: pd.Index | None, others: Iterable[pd.Index | None]) -> float:
    if names is None:
        return 0.0
    return max((shared_part(names, other) for other in others if other is not None), default=0.0)


def _by_names(contents: Contents, reading: Reading) -> None:
    matrices = contents.matrices
    listed = contents.listed_samples()
    for matrix in matrices:
        if matrix.is_settled:
            continue
        others = [other for other in matrices if other is not matrix]
        known = [*listed, *(_possible_ids(m, m.samples_in) for m in others if m.is_settled)]
        shares = _shares(matrix, known)
        if max(shares.values()) < _FAIR_OVERLAP:
            shares = _shares(matrix, [_possible_ids(m, axis) for m in others for axis in AXES])
            shares["columns"] *= _could_be_in_columns(matrix, others)
        rows, columns = shares["rows"], shares["columns"]
        if min(rows, columns) >= _FAIR_OVERLAP:
            _settle(matrix, _hint(matrix) or ("columns" if columns > 2 * rows else None))
            if not matrix.is_settled:
                _settle(matrix, "rows")
                reading.note(
                    f"{matrix.place} shares both its row and its column names with other tables. "
                    "Rows were taken as the samples; if not, pass --samples-in columns."
                )
        elif rows > columns:
            _settle(matrix, "rows")
        elif columns >= _FAIR_OVERLAP:
            _settle(matrix, "columns")
    for matrix in matrices:
        if not matrix.is_settled:
            _settle(matrix, _hint(matrix))


def _shares(matrix: RawView, others: list[pd.Index | None]) -> dict[Axis, float]:
    """How many names along each side recur elsewhere. Mere numbering is no evidence."""
    shares = {}
    for axis in AXES:
        names = _possible_ids(matrix, axis)
        is_numbering = names is not None and (
            vocabulary.is_counter(names) or vocabulary.are_feature_numbers(names)
        )
        shares[axis] = 0.0 if is_numbering else _overlap(names, others)
    if matrix.row_names is not None and vocabulary.is_counter(matrix.row_names):
        alike = [
            other for other in others if other is not None and len(other) == len(matrix.row_names)
        ]
        shares["rows"] = _overlap(matrix.row_names, alike) * (_hint(matrix) != "columns")
    return shares


def _could_be_in_columns(matrix: RawView, others: list[RawView]) -> bool:
    """Whether a header that other tables share could be IDs, and not just the same features."""
    rows, header = matrix.row_names, matrix.column_names
    if header is None:
        return False
    if rows is None or vocabulary.is_counter(rows):
        is_unlike = any(m.length_along("rows") != matrix.length_along("rows") for m in others)
        is_long = len(header) >= _FEWEST_BARE_IDS and vocabulary.follow_one_pattern(header)
        return vocabulary.are_sample_codes(header) or (is_unlike and is_long)
    if vocabulary.are_sample_codes(rows) and not vocabulary.are_sample_codes(header):
        return False
    # Tables turned in a spreadsheet keep "sample" in their corner.
    is_about_samples = vocabulary.names_samples(matrix.corner) or matrix.corner.casefold() == "id"
    is_coded = vocabulary.are_sample_codes(header) or not vocabulary.follow_one_pattern(rows)
    return (
        not is_about_samples
        or is_coded
        or (len(header) >= _FEWEST_BARE_IDS and vocabulary.follow_one_pattern(header))
    )


def _hint(matrix: RawView) -> Axis | None:
    """What the names themselves suggest."""
    coded = [
        axis
        for axis in AXES
        if (names := _possible_ids(matrix, axis)) is not None and vocabulary.are_sample_codes(names)
    ]
    if vocabulary.names_features(matrix.corner) and "rows" not in coded:
        return "columns"
    if len(coded) == 1 and matrix.row_names is not None:
        return coded[0]
    return "rows" if vocabulary.names_samples(matrix.corner) else None


def _by_lengths(contents: Contents, reading: Reading) -> None:
    matrices = contents.matrices
    if not (unsettled := [matrix for matrix in matrices if not matrix.is_settled]):
        return
    common = set.intersection(*(set(matrix.values.shape) for matrix in unsettled))
    known = {m.length_along(m.samples_in) for m in matrices if m.is_settled}
    known |= {len(labels.values) for labels in contents.labels}
    for grid in contents.grids:
        known |= {max(grid.cells.shape), max(grid.cells.shape) - 1}
    row_counts = {matrix.length_along("rows") for matrix in unsettled}
    if not common or (len(row_counts) == 1 and (row_counts <= known or not common & known)):
        if len(common) > 1 and not common & known:
            reading.note(
                f"Nothing shows whether the samples of {', '.join(m.name for m in unsettled)} are "
                "in rows or columns. Rows were assumed; if not, pass --samples-in columns."
            )
        return
    n_samples = max(common & known or common)
    if n_samples not in known and not _is_plausible(n_samples, unsettled):
        for matrix in unsettled:
            _settle(matrix, "rows")  # Matching them then fails, with a message that names the flag.
        return
    for matrix in unsettled:
        if matrix.values.shape[0] != matrix.values.shape[1]:
            _settle(matrix, "rows" if matrix.length_along("rows") == n_samples else "columns")
        elif all(m.length_along("columns") == n_samples for m in unsettled):
            _settle(matrix, "columns")


def _is_plausible(n_samples: int, matrices: list[RawView]) -> bool:
    """Views of unequal length may share a width. Only a long side passes for the samples."""
    if any(matrix.row_names is not None or matrix.column_names is not None for matrix in matrices):
        return False
    is_sparse = all(sparse.issparse(matrix.values) for matrix in matrices)
    others = [matrix.values.shape[matrix.values.shape[0] == n_samples] for matrix in matrices]
    are_unlike = n_samples >= _FEWEST_UNNAMED and max(others) > 2 * min(others)
    return is_sparse or are_unlike or n_samples > min(others)
