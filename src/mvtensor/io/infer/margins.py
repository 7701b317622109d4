"""What stands among a table's samples and is none: totals, remarks, and facts about features."""

import re
import shlex
from collections import Counter
from itertools import takewhile

import numpy as np
import pandas as pd

from mvtensor.core.errors import name_some
from mvtensor.io.contents import RawView
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.outline import edges
from mvtensor.io.options import Reading

_MOST_STATISTICS, _MOST_PROBED = 10, 2000


def without_margins(matrix: RawView, samples: list[pd.Index], reading: Reading) -> RawView:
    """`matrix` has its samples in rows. `samples` are lists that surely hold only samples."""
    ids, values = matrix.row_names, matrix.values
    if ids is None or not matrix.is_table or not isinstance(values, np.ndarray) or not values.size:
        return matrix
    found = dict.fromkeys(_footers(ids, values), "totals or remarks")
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
        undo = f"--keep {shlex.quote(','.join(names))}"
        reading.guess(matrix.place, "--ignore", names, reason, undo=undo)
    return matrix.keeping_rows(~np.isin(np.arange(len(ids)), list(found))) if found else matrix


def _without_totals(matrix: RawView, reading: Reading) -> RawView:
    """Below the genes, a line in words whose values exceed all of theirs is a sum of some kind."""
    names, values = matrix.column_names, matrix.values
    if names is None or len(names) < 3 or names[-1] in reading.keep:
        return matrix
    is_worded = " " in names[-1] and " " not in names[len(names) // 2]
    genes = values[:, : max(2, len(names) - _MOST_STATISTICS)]
    is_largest = is_worded and len(names) > _MOST_STATISTICS and not (values[:, -1] < genes.T).any()
    if not is_largest and not vocabulary.names_total(names[-1]):
        return matrix
    is_last = np.arange(len(names)) == len(names) - 1
    reason = f"{names[-1]!r} was left out of the features, as a total"
    reading.guess(matrix.place, "--ignore", names[-1], reason, undo=f"--keep {names[-1]!r}")
    return _without_totals(matrix.setting_aside({names[-1]: values[:, -1]}, is_last), reading)


def _footers(ids: pd.Index, values: np.ndarray) -> list[int]:
    middle = ids[len(ids) // 2]
    # Alone, "Max" or "SD" may be a sample. Beside a total, it is not.
    has_total = any(map(vocabulary.names_total, ids[-_MOST_STATISTICS:]))

    def is_remark(row: int) -> bool:
        is_worded = vocabulary.names_ids(ids[row]) or (" " in ids[row] and " " not in middle)
        return is_worded and bool(np.isnan(values[row]).all())

    def is_footer(row: int) -> bool:
        is_statistic = has_total and (vocabulary.names_statistic(ids[row]) or ids[row][-1:] == "%")
        return is_remark(row) or is_statistic or vocabulary.names_total(ids[row])

    rows = range(len(ids))
    return [*takewhile(is_remark, rows), *takewhile(is_footer, rows[: len(ids) // 2 - 1 : -1])]


def _annotations(
    matrix: RawView, ids: pd.Index, samples: list[pd.Index], reading: Reading
) -> dict[int, str]:
    """Columns such as a gene's length. Two of three signs are needed: form, values and name."""
    rows = edges(len(ids))
    lengths = Counter(map(len, ids[rows]))
    # Samples are numbered, or are codes of one length in capitals. Facts have words for names.
    is_coded = [
        bool(re.search(r"\d$|^[^a-z]*\d[^a-z]*$|\d\d|\d\.[bs]am$", name))
        or (name.isupper() and len(name) > 3 and 2 * lengths[len(name)] > len(rows))
        for name in ids[rows]
    ]
    is_listed = np.any([np.zeros(len(rows), bool), *(ids[rows].isin(s) for s in samples)], axis=0)
    is_regular = is_listed | is_coded
    is_named = np.array([vocabulary.names_position(ids[row]) for row in rows])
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
        undo = f"--ignore {shlex.quote(','.join(doubtful))}"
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
