"""What stands among a table's samples and is none: totals, remarks, and facts about features."""

import re
from collections import Counter
from dataclasses import replace
from itertools import permutations, product, takewhile

import numpy as np
import pandas as pd

from mvtensor.core.data.rows import to_dense
from mvtensor.core.errors import name_some
from mvtensor.io.contents import RawView
from mvtensor.io.formats.tools import Tool
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.outline import edges
from mvtensor.io.names import as_index
from mvtensor.io.options import NONE, Reading, quoted

_AFTER, _BEFORE = r"(?P<sample>.+?)[\W_]+{quantity}", r"{quantity}[\W_]+(?P<sample>.+)"
# Any word after a sample's number, or before its name, may be a quantity.
_WORD = {_AFTER: r"^.*\d[\W_]+(\D+)$", _BEFORE: r"^([^\W\d_]+)[\W_]+(?!(?i:rep))[^\W\d_].*\d"}
_QUANTITIES = (
    *("count", "counts", "read count", "raw count", "raw counts", "expected count", "reads", "TPM"),
    *("FPKM", "RPKM", "CPM", "LFQ intensity", "LFQ", "intensity", "iBAQ", "peak area", "area"),
    *("peak height", "height", "AVG Signal", "AVG Beta", "signal", "Detection Pval", "peptides"),
)
_MOST_STATISTICS, _MOST_SUMMED, _MOST_PROBED, _SIZE_GAP = 10, 30, 2000, 3


def without_margins(matrix: RawView, samples: list[pd.Index], reading: Reading) -> RawView:
    """`matrix` has its samples in rows. `samples` are lists that surely hold only samples."""
    ids, values = matrix.row_names, matrix.values
    if ids is None or not isinstance(values, np.ndarray) or not values.size:
        return matrix
    if not matrix.is_table:  # A tool's file may have been through a spreadsheet.
        is_text = matrix.format not in ("", "Loom") and matrix.samples_in == "columns"
        return _without_totals(matrix, reading) if is_text else matrix
    found = dict.fromkeys(_footers(ids, values), "totals or remarks")
    repeated = np.flatnonzero(ids.duplicated(keep=False))
    if 3 * len(repeated) < len(ids):
        found |= {int(r): "repeated controls" for r in repeated if vocabulary.names_control(ids[r])}
    if matrix.samples_in == "columns":
        at_fit = np.flatnonzero(ids.isin(reading.left_out_at_fit(matrix.place))).tolist()
        found = dict.fromkeys(at_fit, "it was in the fit") | found
        found = _annotations(matrix, ids, samples, reading) | found
        matrix = _without_totals(matrix, reading)
    reading.offer(ids[list(found)], "keep")
    found = {row: why for row, why in found.items() if ids[row] not in reading.keep}
    for why in dict.fromkeys(found.values()):
        names = [ids[row] for row in sorted(found) if found[row] == why]
        reason = f"left out of the samples, as {why}: {name_some(names)}"
        reading.leave_out(matrix.place, names, reason)
    return matrix.keeping_rows(~np.isin(np.arange(len(ids)), list(found)))


def with_one_quantity(matrix: RawView, samples: list[pd.Index], reading: Reading) -> RawView:
    """A table that was turned may have a column for each sample and quantity, such as S1_TPM."""
    ids, place = matrix.row_names, matrix.place
    if ids is None or not matrix.is_table or matrix.samples_in == "rows" or reading.layer == NONE:
        return matrix
    for is_known, form in product((True, False), _WORD):
        words = _QUANTITIES if is_known else _unknown_words(ids, form, samples)
        found = Tool(quantities=words, columns=form).values_in([*ids]) if words else {}
        named = ids.isin([sample for own in found.values() for sample in own.values()])
        if is_known and named.any():  # Such as S1 beside S1_LFQ.
            found = {"plain": {row: ids[row] for row in np.flatnonzero(named).tolist()}} | found
        if len(found) < 2 or len(set.intersection(*({*s.values()} for s in found.values()))) < 2:
            continue
        chosen, first = reading.chosen_layer(place, found), next(iter(found))
        is_sure = bool(is_known or chosen)
        if is_sure or _differ_in_kind(matrix, found, reading):
            quantity, undo = chosen or first, "--layer with another, or none"
            reason = f"of each sample's {name_some(found)}, only {quantity!r} was read"
            reading.guess(place, "--layer", quantity, reason, undo=undo, is_weak=not is_sure)
            # Beside unknown quantities, the other columns are judged as in any table.
            others = set() if is_known else {*range(len(ids))}.difference(*found.values())
            rows = sorted({*found[quantity], *others})
            names = as_index(found[quantity].get(row, ids[row]) for row in rows)
            return replace(matrix.keeping_rows(np.isin(range(len(ids)), rows)), row_names=names)
        if form == _AFTER:  # Before a name, such words are mostly groups.
            reason = f"the columns of {name_some(found)} were taken as different samples"
            undo = f"--layer {quoted(first)}"
            reading.guess(place, "--layer", NONE, reason, undo=undo, is_weak=True)
    return matrix


def _unknown_words(ids: pd.Index, form: str, samples: list[pd.Index]) -> list[str]:
    words = ids.str.extract(_WORD[form], expand=False).dropna().unique()
    if len(words) > _MOST_STATISTICS or any(ids.isin(own).mean() > 0.5 for own in samples):
        return []
    are_conditions = any(map(vocabulary.names_condition, words))
    return [] if are_conditions else sorted(words, key=lambda word: word not in _QUANTITIES)


def _differ_in_kind(matrix: RawView, found: dict[str, dict[int, str]], reading: Reading) -> bool:
    """A sample's tissues or visits are alike. Its quantities differ in size, or in being whole."""
    block = to_dense(matrix.values)[:, :: max(1, matrix.values.shape[1] // _MOST_PROBED)]
    frame = pd.DataFrame(abs(block.T)).replace(0, np.nan)
    sizes, is_whole = frame.median(), (frame.fillna(0) % 1 == 0).all()
    return NONE not in reading.at_fit(matrix.place, "--layer") and any(
        sizes[[*a]].min() > _SIZE_GAP * sizes[[*b]].max()
        or is_whole[[*a]].all() > is_whole[[*b]].any()
        for a, b in permutations(found.values(), 2)
    )


def _without_totals(matrix: RawView, reading: Reading) -> RawView:
    """A total below the genes is a fact about each sample."""
    names, values = matrix.column_names, matrix.values
    if names is None or len(names) < 3:
        return matrix
    totals = [names[c] for c in _footers(names, values.T) if names[c] not in reading.keep]
    for name in totals:
        reason = f"{name!r} was left out of the features, as a total"
        reading.leave_out(matrix.place, [name], reason)
    return matrix.features_aside(names.isin(totals))


def _footers(names: pd.Index, values: np.ndarray) -> list[int]:
    """The rows at the end that sum up the others, by their values or their names."""
    middle, block = names[len(names) // 2], values[:, :_MOST_SUMMED]

    def is_worded(row: int) -> bool:
        return " " in names[row] and " " not in middle

    def is_remark(row: int) -> bool:
        is_text = is_worded(row) or vocabulary.names_ids(names[row])
        return is_text and bool(np.isnan(values[row]).all())

    def is_sum(row: int) -> bool:
        own, above = block[row], pd.DataFrame(block[:row], dtype=float)
        is_near = [abs(own - total) < above.std() / 100 for total in (above.sum(), above.mean())]
        is_exact = any(cells.mean() > 0.7 for cells in is_near) and own.any() and len(own) > 2
        is_tally = is_worded(row) or "total" in names[row].casefold()
        return is_exact or (is_tally and (own >= above[:-5].max()).all())

    # Alone, "Max" or "SD" may be a sample. Beside a total, it is not.
    has_total = any(map(vocabulary.names_total, names[-_MOST_STATISTICS:]))

    def is_footer(row: int) -> bool:
        name = names[row]
        is_statistic = has_total and (vocabulary.names_statistic(name) or name.endswith("%"))
        if is_remark(row) or is_statistic or vocabulary.names_total(name):
            return True
        is_apart = row >= _MOST_STATISTICS and not vocabulary.is_like_others(name, names)
        return is_apart and is_sum(row)

    rows = range(len(names))
    return [*takewhile(is_remark, rows), *takewhile(is_footer, rows[: len(names) // 2 - 1 : -1])]


def _annotations(
    matrix: RawView, ids: pd.Index, samples: list[pd.Index], reading: Reading
) -> dict[int, str]:
    """Columns such as a gene's length. Two of three signs are needed: form, values and name."""
    rows = edges(len(ids))
    lengths, shapes = (Counter(map(form, ids[rows])) for form in (len, vocabulary.shape))
    # Samples are numbered, or are codes of one length in capitals. Facts have words for names.
    is_coded = [
        bool(re.search(r"\d(\.[bs]am)?$|^[^a-z]*\d[^a-z]*$|\d\d", name))
        or ("0" in vocabulary.shape(name) and shapes[vocabulary.shape(name)] > 2)
        or (name.isupper() and len(name) > 3 and 2 * lengths[len(name)] > len(rows))
        for name in ids[rows]
    ]
    is_listed = np.any([np.zeros(len(rows), bool), *(ids[rows].isin(s) for s in samples)], axis=0)
    is_named = np.array([vocabulary.names_position(ids[row]) for row in rows])
    is_regular = is_listed | (is_coded & ~is_named)
    has_series = is_regular.sum() >= max(3, len(rows) / 3)
    if (is_regular if has_series else ~is_named).all() or is_named.all():
        return {}
    block = np.asarray(matrix.values)[rows][:, :: max(1, matrix.values.shape[1] // _MOST_PROBED)]
    is_unlike = _are_unlike(block.astype(float), is_regular if has_series else ~is_named)
    is_at_start = np.logical_and.accumulate(is_named)
    signs = 1 * has_series + is_unlike + is_named + is_at_start
    is_fact = ~is_regular & (signs > 1)
    runs = np.cumsum(is_regular)  # Statistics come in a block, though a mean looks like a sample.
    is_fact |= ~is_regular & (np.bincount(runs, is_fact)[runs] > 1) & has_series
    doubtful = ids[rows][~is_regular & ~is_fact].difference(reading.keep, sort=False)
    if has_series and 0 < len(doubtful) <= _MOST_STATISTICS:
        reason = f"kept as samples, though named unlike the others: {name_some(doubtful)}"
        undo = f"--ignore {quoted(doubtful)}"
        reading.guess(matrix.place, "--keep", doubtful, reason, undo=undo, is_weak=True)
    why = "facts about the features, by name and values"
    return dict.fromkeys(np.array(rows)[is_fact].tolist(), why)


def _are_unlike(block: np.ndarray, is_regular: np.ndarray) -> np.ndarray:
    """Mark the rows that are on another scale than the regular ones, or are their mean."""
    frame = pd.DataFrame(block.T)
    profile = np.arcsinh(frame.quantile([0.1, 0.5, 0.9]).to_numpy().T)
    low, high = (extreme.reduce(profile[is_regular]) for extreme in (np.fmin, np.fmax))
    room = high - low + (high[2] - low[0]) / 10
    is_off = ((profile < low - room) | (profile > high + room)).any(axis=1)
    is_whole = (frame.fillna(0) % 1 == 0).all().to_numpy()
    is_other_kind = ~np.isin(is_whole, is_whole[is_regular])
    mean = frame.loc[:, is_regular].mean(axis=1).to_numpy()
    return is_off | is_other_kind | np.isclose(block, mean, 0.01, 0.01, True).all(axis=1)
