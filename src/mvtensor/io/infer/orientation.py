"""Whether each matrix has its samples in rows or in columns."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Contents, RawView
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.habits import overlap
from mvtensor.io.infer.outline import edges
from mvtensor.io.names import as_index
from mvtensor.io.options import AXES, Axis, Reading

_FAIR_OVERLAP = 0.25
_FEWEST_BARE_IDS, _FEWEST_UNNAMED, _MOST_PROBED = 10, 50, 300
_KEPT_VARIANCE = 0.56  # Of a normal distribution, when 15% at each end is drawn in.
# Steps on the scale of `_Looks`, and what a heading such as "gene" adds to it.
_LIKELY, _SURE, _CORNER, _ACCESSIONS = 3, 5, 6, 9
_SAMPLE_NUMBER = re.compile(r"(?i)(s|pt?|id)[\W_]?\d{1,4}|id\d+")
_TIME = re.compile(
    r"\D{0,5}(19|20)\d\d(\D.*)?|\d\d?[/.:-]\d\d?([/.:-]\d+)?|(?i:t|h|day|week)\D?\d+"
)


class _Choice(NamedTuple):
    axis: Axis
    why: str
    is_weak: bool = False


class _Looks(NamedTuple):
    """What a table alone suggests: above 0 for samples in columns, and below for rows."""

    names: int
    levels: int
    leaning: int


def orient(contents: Contents, annotated: list[pd.Index], reading: Reading) -> None:
    """Settle each matrix: by the flag, the model, shared names, its own looks, or lengths.

    The `annotated` names come after the looks, since a user may have annotated the features.
    """
    matrices, made = contents.matrices, dict[RawView, _Choice]()
    if reading.samples_in:
        _follow_flag(matrices, reading)
        return
    looks = {matrix: looks_of(matrix) for matrix in matrices if not matrix.is_settled}
    leanings = {matrix: own.leaning for matrix, own in looks.items()}

    def settle(matrix: RawView, choice: _Choice | None) -> None:
        if choice and not matrix.is_settled:
            matrix.samples_in, matrix.is_settled, made[matrix] = choice.axis, True, choice

    for matrix in looks:
        settle(matrix, _by_model(matrix, matrices, reading))
    for matrix in sorted(looks, key=lambda matrix: -abs(leanings[matrix])):
        if not matrix.is_settled:
            settle(matrix, _by_shared_names(matrix, contents, leanings, reading))
    needed = _SURE - (len(matrices) == 1 and not contents.grids)  # No lengths can speak then.
    for matrix, (names, levels, leaning) in looks.items():
        # Where the levels speak plainly against the names, only accessions still decide.
        is_against = (levels == _SURE and names < -1) or (levels == -_SURE and names >= needed + 2)
        if is_against and abs(names) < _ACCESSIONS and not matrix.is_settled:
            _ask(matrix, f"by their names the samples are in {AXES[names > 0]}, but those")
        is_headed = vocabulary.names_samples(matrix.corner) and leaning < _LIKELY
        if leaning >= needed or leaning <= -_LIKELY or is_headed:
            settle(matrix, _by_leaning(leaning, needed, is_against or 0 <= leaning <= _SURE))
        rows, columns = _shares(matrix, annotated, leaning, reading)
        if columns > rows + 0.5:
            settle(matrix, _Choice("columns", "the annotations have the same names"))
    for matrix, choice in _by_lengths(contents).items():
        settle(matrix, choice)
    if len(looks) == len(matrices) and not (contents.labels or contents.grids or reading.model):
        _check_numbered_rows(matrices)

    for axis, why, is_weak in dict.fromkeys(made.values()):
        places = [matrix.place for matrix in looks if made[matrix] == (axis, why, is_weak)]
        reason, undo = f"the samples are in {axis}, since {why}", AXES[axis == "rows"]
        for place in places:
            reading.guess(place, "--samples-in", axis, reason, is_weak=is_weak)
        if is_weak or axis == "columns":
            reading.tell(", ".join(places), reason, f"--samples-in {undo}", is_weak=is_weak)


def _follow_flag(matrices: list[RawView], reading: Reading) -> None:
    axes = list(reading.samples_in)
    if len(axes) == 1:  # One value is for the tables whose format leaves it open.
        matrices = [matrix for matrix in matrices if not matrix.format] or matrices
        axes *= len(matrices)
    if len(axes) != len(matrices):
        raise InputError(
            f"--samples-in has {len(axes)} values for {len(matrices)} views "
            f"({', '.join(matrix.name for matrix in matrices)}). Give one, or one for each."
        )
    for matrix, axis in zip(matrices, axes, strict=True):
        matrix.samples_in, matrix.is_settled = AXES[axis == "columns"], True


def looks_of(matrix: RawView) -> _Looks:
    rows, names = matrix.row_names, _by_names(matrix)
    levels = _by_levels(matrix, may_be_sure=_may_go_by_levels(matrix))
    # Levels alone do not make features of rows such as S1 and S2, or of patients' numbers.
    if levels == _SURE and rows is not None:
        is_headed = vocabulary.names_samples(matrix.corner)
        if all(_SAMPLE_NUMBER.fullmatch(n) or (is_headed and n.isdecimal()) for n in rows[:20]):
            names -= 2
    if levels == _SURE and names >= -1:
        return _Looks(names, levels, max(names, _CORNER))
    return _Looks(names, levels, names + (0 if rows is None else int(np.clip(levels, -2, 1))))


def _check_numbered_rows(matrices: list[RawView]) -> None:
    """Numbered rows may be sensors' readings as well as genes, so the user is asked."""
    header = matrices[0].column_names
    if header is None or vocabulary.sample_likeness(header) != vocabulary.PATTERN:
        return
    if _are_times(header) or any(map(vocabulary.names_classes, header[edges(len(header))])):
        return
    # A plain series such as band_1, band_2 is features, unless the rows lie tenfold apart.
    is_series = len({re.sub(r"\d+", "", name) for name in header}) == 1
    is_series &= not _SAMPLE_NUMBER.fullmatch(header[0])
    for matrix in matrices:
        is_open = matrix.samples_in == "rows" and _has_bare_rows(matrix)
        is_open &= not (matrix.text_columns or vocabulary.names_samples(matrix.corner))
        if not (is_open and header.equals(matrix.column_names)) or _by_levels(matrix) != _SURE:
            return
        low, high = pd.DataFrame(matrix.values).abs().mean(axis=1).quantile([0.15, 0.85])
        if is_series and high < 10 * low:
            return
    _ask(matrices[0], f"{name_some(header, 2)} may be the samples, since the rows")


def _ask(matrix: RawView, doubt: str) -> NoReturn:
    fix = "Pass --samples-in rows or --samples-in columns."
    raise InputError(f"{matrix.place}: {doubt} differ in level as features do. {fix}")


def _by_names(matrix: RawView) -> int:
    rows, columns = (vocabulary.sample_likeness(matrix.names_along(axis)) for axis in AXES)
    ends = [*matrix.text_columns, *map(matrix.heading, edges(matrix.values.shape[1]))]
    # Beside a series of columns, a position or a test's result describes a feature. Several such
    # facts may leave only the last columns to the samples.
    series = columns
    if sum(map(vocabulary.names_position, {*ends})) > 1:
        last = as_index(ends[-max(3, len(ends) // 3) :])
        series = max(columns, vocabulary.sample_likeness(last))
    is_fact = vocabulary.names_position if rows == vocabulary.SYMBOLS else vocabulary.names_locus
    are_samples = rows == vocabulary.CODES or vocabulary.names_samples(matrix.corner)
    if series > 0 and not are_samples and any(map(is_fact, [matrix.corner, *ends])):
        return series - rows + _CORNER
    if matrix.row_names is None:
        return 0
    is_headed = matrix.corner not in vocabulary.UNHEADED
    corner = _CORNER if vocabulary.names_features(matrix.corner) else -is_headed
    has_groups = any(vocabulary.names_classes(name.removesuffix("s")) for name in matrix.text_rows)
    return columns - rows + corner + _LIKELY * has_groups


def _by_levels(matrix: RawView, *, may_be_sure: bool = True) -> int:
    """Features differ in level far more than samples do, unless they were centred."""
    if not isinstance(values := matrix.values, np.ndarray) or min(values.shape) < 4:
        return 0
    steps = [max(1, side // _MOST_PROBED) for side in values.shape]
    block = np.ma.masked_invalid(values[:: steps[0], :: steps[1]].astype(float))
    if not (sizes := abs(block[block != 0].compressed())).size:
        return 0
    are_amounts = (block < 0).mean() < 0.05
    block = np.arcsinh(block / (min(1, np.quantile(sizes, 0.1)) if are_amounts else 1))
    rows, columns = block.mean(axis=1, keepdims=True), block.mean(axis=0, keepdims=True)
    by_chance = (block - rows - columns).var() / np.array(block.shape[::-1])
    # A column of lengths must not decide, so the outer means are drawn in.
    means = [side.compressed() for side in (rows, columns)]
    spreads = [np.clip(m, *np.quantile(m, [0.15, 0.85])).var() / _KEPT_VARIANCE for m in means]
    for side, leaning in ((0, 1), (1, -2)):
        is_clear = spreads[side] > 4 * max(spreads[1 - side], by_chance[side])
        is_centred = spreads[1 - side] < by_chance[1 - side] / 5
        # Amounts may have been normalised. Other real samples differ in level beyond chance.
        is_plain = spreads[side] > 5 * spreads[1 - side]
        is_plain &= max(spreads[side], 0 if side else means[0].var()) > 0.4 * block.var()
        is_plain &= are_amounts or spreads[1 - side] > 3 * by_chance[1 - side]
        is_plain &= len(np.unique(sizes)) > _FEWEST_BARE_IDS
        if is_plain and may_be_sure and _are_spread_evenly(means[side]):
            return _SURE if leaning > 0 else -_SURE
        if is_clear and not is_centred:
            return leaning
    return 0


def _are_spread_evenly(means: np.ndarray) -> bool:
    """Groups of samples differ in level too, but in a few steps."""
    levels, reach = np.sort(means), max(5, len(means) // 12)
    spans = levels[2 * reach + 1 :] - levels[: -2 * reach - 1]
    steps = np.diff(levels)[reach:-reach]
    return len(spans) > 2 and not ((2 * steps > spans) & (steps > np.ptp(levels) / 20)).any()


def _may_go_by_levels(matrix: RawView) -> bool:
    """Samples along a series, or without names, may differ in level as features do."""
    columns = matrix.column_names
    if columns is None or vocabulary.is_numbering(columns):
        return False
    if _has_bare_rows(matrix):
        return vocabulary.sample_likeness(columns) == vocabulary.CODES
    return not any(map(_are_times, (matrix.row_names, columns)))


def _has_bare_rows(matrix: RawView) -> bool:
    return matrix.row_names is None or vocabulary.is_counter(matrix.row_names)


def _are_times(names: pd.Index) -> bool:
    return all(map(_TIME.fullmatch, names[:20]))


def _by_leaning(leaning: int, needed: int, is_weak: bool) -> _Choice:
    if leaning >= needed:
        return _Choice("columns", "the rows look like features by their names or levels", is_weak)
    if leaning < 0:
        return _Choice("rows", "the rows look like samples by their names or levels", is_weak)
    return _Choice("rows", "that is usual, and nothing shows otherwise for sure", is_weak)


def _by_model(matrix: RawView, matrices: list[RawView], reading: Reading) -> _Choice | None:
    features = [pd.Index(names) for names in reading.fitted("feature_names_") if names]
    widths = sorted(reading.fitted("n_features_"))
    found = (
        [axis for axis in AXES if _most(matrix.names_along(axis), features, reading) > 0.5]
        # With as many samples as some view has features, only all the views together can tell.
        or [axis for axis in AXES if sorted(m.length_along(axis) for m in matrices) == widths]
        or [axis for axis in AXES if matrix.length_along(axis) in widths]
    )
    if len(found) == 2:
        was_turned = reading.at_fit(matrix.place, "--samples-in") == ["columns"]
        return _Choice(AXES[was_turned], "either side fits the model, and so it was in the fit")
    why = "the other side has the model's features"
    return _Choice(AXES[found == ["rows"]], why) if found else None


def _most(names: pd.Index | None, others: Iterable[pd.Index | None], reading: Reading) -> float:
    return max((overlap(names, other, reading) for other in others), default=0.0)


def _by_shared_names(
    matrix: RawView, contents: Contents, leanings: dict[RawView, int], reading: Reading
) -> _Choice | None:
    """Views share their samples. They may share genes too, and then only their looks can tell."""
    leaning, others = leanings[matrix], [m for m in contents.matrices if m is not matrix]
    known = [m.names_along(m.samples_in) for m in others if m.is_settled]
    rows, columns = _shares(matrix, [*contents.listed_samples(), *known], leaning, reading)
    is_known = max(rows, columns) >= _FAIR_OVERLAP
    if not is_known:
        unsettled = [m.names_along(axis) for m in others if not m.is_settled for axis in AXES]
        rows, columns = _shares(matrix, [*known, *unsettled], leaning, reading)
        columns *= _could_be_in_columns(matrix, others, leaning)
    if min(rows, columns) >= _FAIR_OVERLAP and columns <= 2 * rows:
        return _by_leaning(leaning, _LIKELY, is_weak=abs(leaning) < _SURE)
    turned = [m for m in others if overlap(matrix.row_names, m.column_names, reading) > 0.5]
    looks = [-value if m in turned else value for m, value in leanings.items()]
    doubt = 0 if is_known else min(looks)
    if rows > columns and doubt >= _LIKELY:  # The same genes, and samples that do not match.
        return _by_leaning(doubt, _SURE, is_weak=True)
    if rows > columns or columns >= _FAIR_OVERLAP:
        is_weak = not is_known and rows <= columns and leaning < 0
        return _Choice(AXES[rows <= columns], "another table has the same names", is_weak)
    return None


def _shares(
    matrix: RawView, others: Sequence[pd.Index | None], leaning: int, reading: Reading
) -> list[float]:
    """How many names along each side recur elsewhere. Mere numbering is no evidence."""
    sides = [matrix.row_names, matrix.column_names]
    shares = [
        0 if n is None or vocabulary.is_numbering(n) else _most(n, others, reading) for n in sides
    ]
    if sides[0] is not None and vocabulary.is_counter(sides[0]) and leaning < _SURE:
        alike = [other for other in others if other is not None and len(other) == len(sides[0])]
        shares[0] = _most(sides[0], alike, reading)
    return shares


def _could_be_in_columns(matrix: RawView, others: list[RawView], leaning: int) -> bool:
    """Whether a header that other tables share could be IDs, and not just the same features."""
    header = matrix.column_names
    likeness = vocabulary.sample_likeness(header)
    is_series = header is not None and (likeness > 0 or all(map(str.isdecimal, header)))
    is_series = is_series and matrix.length_along("columns") >= _FEWEST_BARE_IDS
    if _has_bare_rows(matrix):
        is_unlike = any(m.length_along("rows") != matrix.length_along("rows") for m in others)
        return likeness == vocabulary.CODES or (is_unlike and is_series)
    # Tables turned in a spreadsheet keep "sample" in their corner.
    is_headed = vocabulary.names_samples(matrix.corner) or matrix.corner.casefold() == "id"
    return leaning > -_LIKELY and (not is_headed or is_series or leaning >= -1)


def _by_lengths(contents: Contents) -> dict[RawView, _Choice]:
    unsettled = [matrix for matrix in contents.matrices if not matrix.is_settled]
    common = set.intersection(*(set(m.values.shape) for m in unsettled)) if unsettled else set()
    known = {m.length_along(m.samples_in) for m in contents.matrices if m.is_settled}
    known |= {len(labels.values) for labels in contents.labels}
    known |= {max(grid.cells.shape) - header for grid in contents.grids for header in (0, 1)}
    heights = {matrix.length_along("rows") for matrix in unsettled}
    if not common or (len(heights) == 1 and (heights <= known or not common & known)):
        is_square = all(len(set(matrix.values.shape)) == 1 for matrix in unsettled)
        is_weak = (len(common) > 1 or is_square) and not common & known
        is_weak &= not all(map(_has_answers, unsettled))
        why = "nothing shows otherwise" if is_weak else "that side is as long in every view"
        return {matrix: _Choice(matrix.samples_in, why, is_weak) for matrix in unsettled}
    n_samples = max(common & known or common)
    if n_samples not in known and not _is_plausible(n_samples, unsettled):
        # Matching them then fails, with a message that names the flag.
        return dict.fromkeys(unsettled, _Choice("rows", "nothing shows otherwise"))
    are_all_across = all(m.length_along("columns") == n_samples for m in unsettled)
    choices, is_tied = {}, len(common & known or common) > 1
    for matrix in unsettled:
        height, width = matrix.values.shape
        is_across = are_all_across or matrix.samples_in == "columns"
        axis = AXES[is_across if height == width else height != n_samples]
        choices[matrix] = _Choice(axis, "that side is as long in every view", is_tied)
    return choices


def _has_answers(matrix: RawView) -> bool:
    return sum(len(set(cells[:100])) in range(2, 7) for cells in matrix.text_columns.values()) > 1


def _is_plausible(n_samples: int, matrices: list[RawView]) -> bool:
    """Views of unequal length may share a width, but hardly a length that is another's width."""
    if any(matrix.row_names is not None or matrix.column_names is not None for matrix in matrices):
        return False
    is_mixed = any(m.values.shape[0] == n_samples != m.values.shape[1] for m in matrices)
    others = [matrix.values.shape[matrix.values.shape[0] == n_samples] for matrix in matrices]
    are_unlike = n_samples >= _FEWEST_UNNAMED and max(others) > 2 * min(others)
    is_long = are_unlike or n_samples > min(others)
    return is_mixed or is_long or all(sparse.issparse(matrix.values) for matrix in matrices)
