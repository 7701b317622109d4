"""Matching sample IDs that differ only by the habit of the tool that wrote them."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io.names import as_index, shared_part
from mvtensor.io.options import NONE, Reading

_Habit = Callable[[pd.Index], pd.Index]
_PATIENT = r"(TCGA\.\w\w\.\w{4})"
_ALIQUOTS = "the aliquot in a TCGA barcode"
_SAMPLE_TYPE = re.compile(r"(?i)TCGA.\w\w.\w{4}.(\d\d)")
_MOST_PROBED = 2000


def _replacing(pattern: str, by: str | Callable[[re.Match[str]], str] = r"\1") -> _Habit:
    replace = partial(re.compile(pattern).sub, by)

    def strip(names: pd.Index) -> pd.Index:
        probe = names[:: 1 if len(names) < _MOST_PROBED else len(names) // 200]
        return as_index(map(replace, names)) if any(replace(n) != n for n in probe) else names

    return strip


def _without_well(names: pd.Index) -> pd.Index:
    is_everywhere = all(name.endswith(".1") for name in names[len(names) > 2 :])  # But a heading.
    return _replacing(r"(.+)\.1$" if is_everywhere else r"(.*[ACGTN]{8})\.\d+$")(names)


# Each works on what the one before it leaves.
_HABITS: dict[str, _Habit] = {
    "the folder and the ending of a data file": _replacing(
        r"^(?:.*[/\\](?!Aligned))?(.+?)(?:[._/]?Aligned.*|(?:[._](?:sort|dedup|markdup)\w*)*)"
        r"\.(?i:[bs]am|cram|htseq|cel|raw|d|wiff|mzX?ML)(?: Peak (?:area|height))?$"
    ),
    "the dots and the X that R adds": _replacing(
        r"^([\W\d_])|[^\w.]", lambda found: "X" + re.sub(r"\W", ".", found[1]) if found[1] else "."
    ),
    "the -1 that 10x adds": _without_well,
    _ALIQUOTS: _replacing(
        r"(?i)^(TCGA[._]\w\w[._][^\W_]{4}(?:[._]\d\d[A-Z]?)?)(?:[._].*)?$",
        lambda found: found[1].upper().replace("_", "."),
    ),
    "the vial in a TCGA barcode": _replacing(r"^(TCGA\.\w\w\.\w{4}\.\d\d)[A-Z]$"),
    # The other sample types are normal tissue, controls, cell lines and xenografts.
    "the type of a TCGA tumour (other tissue stays apart)": _replacing(rf"^{_PATIENT}\.(0\d|40)$"),
}
_OWN, _AUTO = "what --id-pattern leaves out", "auto"


def _habits(reading: Reading) -> dict[str, _Habit]:
    if reading.id_pattern in (None, _AUTO, NONE):
        return {} if reading.id_pattern == NONE else _HABITS
    pattern = re.compile(reading.id_pattern or "")

    def kept(name: str) -> str:
        found = pattern.search(name)
        return (found and ("".join(found.groups("")) or found[0])) or name

    return {_OWN: lambda names: as_index(map(kept, names)), **_HABITS}


def overlap(names: pd.Index | None, others: pd.Index | None, reading: Reading) -> float:
    """The share of the shorter list that is in the longer one, as spelt or but for habits."""
    if names is None or others is None or not len(names) or not len(others):
        return 0.0
    share = shared_part(names, others)
    if share > 0.5 or max(len(names), len(others)) > _MOST_PROBED * min(len(names), len(others)):
        return share
    for strip in _habits(reading).values():
        names, others = strip(names), strip(others)
    return max(share, shared_part(names, others))


def respell(lists: list[pd.Index], places: list[str], reading: Reading) -> list[pd.Index]:
    """The lists of IDs, with each sample spelt as in the first list that has it."""
    if reading.spellings:
        lists = [as_index(reading.spellings.get(name, name) for name in ids) for ids in lists]
    if len(lists) < 2 or all(ids.equals(lists[0]) for ids in lists):
        return lists
    distinct = [ids if ids.is_unique else ids.unique() for ids in lists]
    rests = [
        ids[np.any([other.get_indexer(ids) < 0 for other in distinct if other is not ids], axis=0)]
        for ids in distinct
    ]
    if sum(map(len, rests)) == max(map(len, rests)):
        return lists
    n_common = len(distinct[0]) - len(rests[0])
    spellings = _match(rests, 2 * n_common < min(map(len, lists)), places, reading)
    reading.spellings.update(spellings)
    return [as_index(spellings.get(n, n) for n in ids) for ids in lists] if spellings else lists


def _match(
    lists: list[pd.Index], are_apart: bool, places: list[str], reading: Reading
) -> dict[str, str]:
    """Join the IDs that a habit makes equal, unless that would join two of one table."""
    ids = pd.concat(pd.DataFrame({"table": i, "id": own}) for i, own in enumerate(lists))
    ids = ids.reset_index(drop=True).assign(sample=lambda frame: frame["id"], doubt="")
    for habit, strip in _habits(reading).items():
        before, lists = lists, [strip(names) for names in lists]
        keys, earlier = (each[0].append(each[1:]).to_numpy() for each in (lists, before))
        if (keys == earlier).all():
            continue
        ids = ids.assign(key=keys, longer=ids["sample"].where(keys != earlier))
        groups = ids.groupby("key", sort=False)
        size, n_tables = groups["id"].transform("size"), groups["table"].transform("nunique")
        n_longer, n_kinds = (groups["longer"].transform(how) for how in ("count", "nunique"))
        # Each assay has an aliquot of its own. Else one table must have the short form.
        is_free = habit == _OWN or (habit == _ALIQUOTS and are_apart)
        is_match = (n_tables > 1) & (n_longer > 0) & (is_free | (n_longer < size))
        is_match &= groups["sample"].transform("nunique") > 1
        is_clear = (n_tables == size) & (is_free | (n_kinds == 1))
        if habit == _OWN:
            types = ids["id"].str.extract(_SAMPLE_TYPE)[0].groupby(keys).transform("nunique")
            is_clear &= types < 2
        ids.loc[is_match & ~is_clear & (ids["doubt"] == ""), "doubt"] = ids["key"]
        joined = groups["sample"].transform("first").where(is_match & is_clear, ids["sample"])
        for row in ids.index[joined != ids["sample"]][:1]:
            first = ids.index[ids["id"] == joined[row]][0]
            pair = [f"{ids['id'][i]!r} in {places[ids['table'][i]]}" for i in (row, first)]
            reason = f"IDs that differ only by {habit} were matched, such as {' and '.join(pair)}"
            place = places[ids["table"][row]]
            value = reading.id_pattern or _AUTO
            reading.guess(place, "--id-pattern", value, reason, undo="--id-pattern none")
        ids["sample"] = joined
    _tell_doubts(ids, places, reading)
    changed = ids[ids["id"] != ids["sample"]]
    return dict(zip(changed["id"], changed["sample"], strict=True))


def _tell_doubts(ids: pd.DataFrame, places: list[str], reading: Reading) -> None:
    doubtful = ids[ids["doubt"] != ""]
    if doubtful.empty:
        return
    group = doubtful[doubtful["doubt"] == doubtful["doubt"].iloc[0]]
    listed = ", ".join(f"{row.id!r} in {places[row.table]}" for row in group[:4].itertuples())
    message = (
        f"{len(doubtful):,} IDs do not match one to one, such as {listed}. Aliquots and tissues "
        "are never merged: keep one of each with --ignore, or match by an --id-pattern that tells "
        "them apart."
    )
    if 2 * len(doubtful) > len(ids) and doubtful["sample"].is_unique and reading.min_overlap:
        raise InputError(message)
    reading.note(f"{message} They stay separate samples.")
