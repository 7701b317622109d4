"""Checking IDs and lining classes up with them, so that a fault is named with its place."""

import re
import shlex
from collections.abc import Iterable
from os.path import commonprefix

import numpy as np
import pandas as pd

from mvtensor.core.data.annotations import by_sample
from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Labels, RawView
from mvtensor.io.formats.numbers import whole_number
from mvtensor.io.infer.habits import respell
from mvtensor.io.names import as_index, as_texts, shared_part, tidied
from mvtensor.io.options import Reading

_MOST_SEARCHED, _FEW_SAMPLES = 20_000, 20


def check_ids(matrix: RawView) -> None:
    if (ids := matrix.row_names) is None:
        return
    second = matrix.text_columns.get(matrix.corner) if matrix.corner else None
    if second is not None and not as_index(second).equals(ids):
        raise InputError(
            f"{matrix.place} has two columns {matrix.corner!r} that differ, as if two tables lay "
            "side by side. Give each table a file or a sheet of its own."
        )
    if "" in ids:
        raise InputError(
            f"{matrix.place}, {matrix.locate(int(np.argmax(ids == '')))} has no sample ID. Fill it "
            "in or remove it, or pass --id-column none to match samples by position."
        )
    if not ids.is_unique:
        again = ids[ids.duplicated()]
        rows = " and ".join(map(matrix.locate, np.flatnonzero(ids == again[0])[:2].tolist()))
        more = f", and {len(again) - 1:,} more are repeated" if len(again) > 1 else ""
        raise InputError(
            f"{matrix.place}: the sample ID {again[0]!r} is repeated, in {rows}{more}. Give each "
            "sample its own ID. If these are not the samples' IDs, pass --id-column or "
            "--samples-in; if it is a long table, --long."
        )


def check_matching(matrices: list[RawView], reading: Reading) -> None:
    """Tables with IDs must share a fair part of them, and the others must be equally long."""
    named = [(m, m.row_names) for m in matrices if m.row_names is not None]
    for matrix, ids in reversed(named if len(named) > 1 else []):
        shares = [(shared_part(ids, them), m, them) for m, them in named if m is not matrix]
        share, other, other_ids = max(shares, key=lambda entry: entry[0])
        if share < reading.min_overlap:
            raise mismatch(matrix.place, ids, other_ids, other.place)
        if share < 1:
            _note_near_misses([(matrix.place, ids), (other.place, other_ids)], reading)
    unnamed = [matrix for matrix in matrices if matrix.row_names is None]
    for matrix in matrices if unnamed else ():
        if matrix.values.shape[0] != unnamed[0].values.shape[0]:
            raise InputError(
                f"{unnamed[0].place} has {unnamed[0].values.shape[0]:,} rows and no sample IDs, "
                f"but {matrix.place} has {matrix.values.shape[0]:,} rows, so they cannot be "
                "matched. Give every table the same samples, or a column of IDs (--id-column). "
                "If the samples are in columns, pass --samples-in columns; if one is no view, "
                "leave it out with --ignore."
            )
    if len(matrices) > 1 and (tables := [m.place for m in unnamed if m.is_table or named]):
        reading.note(
            f"{', '.join(tables)}: no sample IDs were found, so rows are matched by position. "
            "--id-column names a column of IDs."
        )


def _note_near_misses(tables: list[tuple[str, pd.Index]], reading: Reading) -> None:
    """A spreadsheet turns 007 into 7 but leaves 100 alone, so the rest can match well."""
    (place, a), (other_place, b) = sorted(tables, key=lambda table: table[0])
    own, theirs = (x[:_MOST_SEARCHED].difference(y, sort=False) for x, y in ((a, b), (b, a)))
    spellings = dict(zip(_bare(theirs), theirs, strict=True))
    for name in own[_bare(own).isin(spellings)][:1]:
        reading.note(
            f"Some IDs differ only in spelling, such as {name!r} in {place} and "
            f"{spellings[_bare([name])[0]]!r} in {other_place}, and were taken as different "
            "samples. If they are the same, spell them alike."
        )


def mismatch(place: str, ids: pd.Index, other_ids: pd.Index, other_view: str = "") -> InputError:
    """The error for IDs that are not those of one other view, or else of all the views."""
    n_shared = int(ids.isin(other_ids).sum())
    cause = ""
    if shared_part(_bare(ids), _bare(other_ids)) > 0.5:
        cause = " They differ only in case, punctuation or leading zeros."
    elif pattern := _pattern_for(ids, other_ids) or _pattern_for(other_ids, ids):
        cause = f" They match under --id-pattern {shlex.quote(pattern)}."
    fix = (
        "Check --samples-in and --id-column, or give the part of the IDs that the tables share to "
        "--id-pattern. If one is no view, name the others with --views. Only if they are truly "
        "other samples, pass --min-overlap 0."
        if other_view
        else "Use the views' IDs, or --id-pattern."
    )
    return InputError(
        f"{place} shares {f'only {n_shared:,}' if n_shared else 'none'} of its {len(ids):,} "
        f"sample IDs with {other_view or 'the views'}: they start {list(ids[:3])} and "
        f"{list(other_ids[:3])}.{cause} {fix}"
    )


def _pattern_for(ids: pd.Index, others: pd.Index) -> str | None:
    """A pattern that drops what all of `ids` start and end with, if that leaves the others."""
    names = list(ids[:_MOST_SEARCHED])
    start, end = map(commonprefix, (names, [name[::-1] for name in names]))
    # Each reaches only as far as its last mark that parts words.
    start, end = re.sub(r"[^\W_]+$", "", start), re.sub(r"[^\W_]+$", "", end)[::-1]
    cores = as_index(name.removeprefix(start).removesuffix(end) for name in names)
    is_found = (start or end) and shared_part(cores, others) > 0.5
    return f"^{re.escape(start)}(.+){re.escape(end)}$" if is_found else None


def _bare(ids: Iterable[str]) -> pd.Index:
    return pd.Index([re.sub(r"^x?0*(?=\d)|\.0$|[\W_]", "", name.casefold()) for name in ids])


def has_ids(samples: pd.Index) -> bool:
    return not isinstance(samples, pd.RangeIndex)


def line_up(labels: Labels, samples: pd.Index, is_one_order: bool, reading: Reading) -> np.ndarray:
    """A class for each sample: whole numbers or text, with None where it is unknown."""
    place, (codes, classes) = labels.place, _encode(labels.values, reading)
    if labels.ids is not None and has_ids(samples):
        own = respell([samples, labels.ids], ["the views", place], reading)[1]
        if shared_part(own, samples) < max(reading.min_overlap, 1e-9):
            raise mismatch(place, own, samples)
        pairs = pd.DataFrame({"id": own, "code": codes})
        pairs = (pairs if own.equals(samples) else pairs.drop_duplicates()).set_index("id")
        codes = by_sample(pairs, samples, place)["code"].fillna(-1).to_numpy(int)
    elif len(codes) != len(samples) or not is_one_order:
        length = f"has {len(codes):,} labels, but the views have {len(samples):,} samples"
        order = "has no sample IDs, and the views list their samples in different orders"
        fix = "Give a label for each sample, or IDs in every file."
        raise InputError(f"{place} {order if len(codes) == len(samples) else length}. {fix}")
    elif has_ids(samples):
        reading.note(f"{place} has no sample IDs, so it is matched by position.")
    if (is_empty := (codes < 0).all()) or len(classes) == len(codes) > _FEW_SAMPLES:
        cause = "is empty" if is_empty else "differs for every sample, so it holds no classes"
        raise InputError(f"{place}: {labels.name!r} {cause}. Name another with --labels.")
    folded = pd.Index(as_texts(classes), object).str.normalize("NFKC").str.casefold()
    if alike := name_some(classes[folded.str.rstrip(".").duplicated(keep=False)]):
        reading.note(f"{place}: {alike} are spelt alike, but are separate classes.")
    if (codes >= 0).all():
        return classes[codes]
    reading.note(f"{place} has no class for {(codes < 0).sum():,} of the samples.")
    return np.array([*classes.tolist(), None], dtype=object)[codes]


def _encode(values: np.ndarray, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(values.astype(values.dtype.newbyteorder("="), copy=False))
    known = [None if reading.is_unknown(text) else text for text in tidied(distinct)]
    wholes = {text: value for text in known if text and (value := whole_number(text)) is not None}
    are_whole = all(text is None or text in wholes for text in known)
    merged, classes = pd.factorize(
        np.array(list(map(wholes.get, known)) if are_whole else known, dtype=object)
    )
    return np.append(merged, -1)[codes], classes.astype(np.int64) if are_whole else classes
