"""True classes: finding them in a table of text, choosing among candidates, and lining them up."""

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, name_some
from mvtensor.io import vocabulary
from mvtensor.io.arrays.variables import from_one_hot, looks_like_classes
from mvtensor.io.contents import Labels, TextGrid
from mvtensor.io.identifiers import describe_mismatch, shared_part
from mvtensor.io.options import NONE, Reading
from mvtensor.io.tables.numbers import parse_number

# Fewer than for numbers: "-", "none" and "ND" are classes to some people.
UNKNOWN = frozenset(["", "na", "n/a", "nan", "<na>", "null", "#n/a", "[not available]"])
_MOST_ID_COLUMNS = 30
_FEW_SAMPLES = 20


def from_grid(grid: TextGrid, ids: pd.Index | None, n_samples: int, reading: Reading) -> Labels:
    """The named column, or else the first after the IDs."""
    header, body, id_column, has_header = split_grid(grid, ids, n_samples)
    width = len(header)
    reading.offer(header, "labels")

    keys = [column for column in range(width - 1) if _is_key(body[:, column])]
    start = 0 if id_column is None else id_column + 1
    others = [column for column in [*range(start, width), *range(start)] if column != id_column]
    others = [column for column in others if column not in keys] or others
    if start == width:
        others.sort(key=lambda column: -vocabulary.label_rank(header[column]))
    column = header.index(reading.labels) if reading.labels in header else others[0]
    values, name = body[:, column], header[column] if has_header else grid.name
    if reading.labels not in header and (marked := _one_hot(body[:, others])) is not None:
        values, name = np.array(header, dtype=object)[others][marked], grid.name
    elif reading.is_truth and reading.labels is None and len(others) > 1:
        _note_choice(grid.place, name, [header[other] for other in others[1:]], reading)
    if reading.labels in (grid.name, header[column]):
        name = reading.labels or name
    own_ids = None if id_column is None else vocabulary.as_index(body[:, id_column])
    rank = max(vocabulary.label_rank(name), vocabulary.label_rank(grid.name), 0)
    return Labels(name, grid.place, values, own_ids, rank)


def split_grid(
    grid: TextGrid, ids: pd.Index | None, n_samples: int
) -> tuple[list[str], np.ndarray, int | None, bool]:
    """The columns' names, the rows below them, the column of IDs, and whether there is a header."""
    cells = _table(grid, ids, n_samples)
    id_column = _find_ids(cells, ids)
    if id_column is not None and ids is not None:
        has_header = cells[0, id_column] not in ids
    else:
        has_header = _starts_with_header(cells, n_samples)
    header = list(cells[0]) if has_header else [str(i + 1) for i in range(cells.shape[1])]
    body = cells[1:] if has_header else cells
    if id_column is None and ids is not None and not vocabulary.is_counter(ids):
        for own in filter(_is_key, body.T[:-1]):
            if not vocabulary.is_counter(list(own)):
                raise mismatch(grid.place, vocabulary.as_index(own), ids)
    return header, body, id_column, has_header


def headings(grid: TextGrid) -> list[str]:
    """The name that the classes have by default, which a view's column must not have."""
    first = list(grid.cells[0, :2])
    is_heading = len(grid.cells) > 2 and not (grid.cells[1:, len(first) - 1] == first[-1]).any()
    is_own_name = first[-1] not in ("x", "V1", "V2") and _whole(first[-1]) is None
    return first[-1:] if is_heading and is_own_name and first[-1] else []


def has_classes(grid: TextGrid) -> bool:
    columns = grid.cells.T if len(grid.cells) >= grid.cells.shape[1] else grid.cells
    return any(looks_like_classes(cells[cells != ""][1:]) for cells in columns[:_MOST_ID_COLUMNS])


def _table(grid: TextGrid, ids: pd.Index | None, n_samples: int) -> np.ndarray:
    """The cells without titles and empty lines, and with a sample in each row."""
    is_filled = grid.cells != ""
    n_filled = is_filled.sum(axis=1)
    usual = int(np.median(n_filled[n_filled > 0])) if n_filled.any() else 0
    if not usual:
        raise InputError(f"{grid.place} is empty. Export or download it again.")
    # R and pandas leave the corner empty, where a title leaves the end empty.
    is_full = (n_filled >= usual) | (
        (n_filled == usual - 1) & ~is_filled[:, is_filled.any(axis=0).argmax()]
    )
    start = int(np.argmax(is_full & (n_filled > 0)))
    cells = grid.cells[start:][n_filled[start:] > 0][:, is_filled[start:].any(axis=0)]
    if len(cells) == 1 and cells.shape[1] < n_samples:
        raise InputError(f"{grid.place} has a header but no rows of data.")
    if cells.shape[1] <= len(cells):
        return cells
    if len(cells) < n_samples and cells.shape[1] in (n_samples, n_samples + 1):
        return cells.T
    is_across = _find_ids(cells, ids) is None and _find_ids(cells.T, ids) is not None
    return cells.T if is_across else cells


def _find_ids(cells: np.ndarray, ids: pd.Index | None) -> int | None:
    if ids is None or min(cells.shape) < 2:
        return None
    shares = []
    for column in range(min(cells.shape[1], _MOST_ID_COLUMNS)):
        own = vocabulary.as_index(cells[:, column])
        share = shared_part(own, ids)
        start = own[:1000]
        shares.append(share if 2 * len(start.unique()) >= len(start) else 0.0)
    best = int(np.argmax(shares))
    own = list(cells[1:, best])
    is_row_number = cells[0, best] == "" and vocabulary.is_counter(own) and own[0] != ids[0]
    if is_row_number and vocabulary.is_counter(ids):
        return None  # One counts from 0, and the other from 1.
    return best if shares[best] else None


def _is_key(cells: np.ndarray) -> bool:
    start = cells[:1000]
    return len(set(start)) == len(start) > 2


def _starts_with_header(cells: np.ndarray, n_samples: int) -> bool:
    """A heading occurs nowhere below it, where a class does."""
    first, column = cells[0], cells[1:, -1]
    if len(cells) == n_samples + 1 and first[-1] == "0":
        return True  # The name that pandas gives a column without one.
    if not len(column) or (column == first[-1]).any():
        return False
    if len(cells) == n_samples + 1 or (len(first) > 1 and first[0] == ""):
        return True
    if _whole(first[-1]) is not None:
        return False
    is_named = any(vocabulary.label_rank(name) or vocabulary.names_ids(name) for name in first[-2:])
    is_only_singleton = pd.Series(column).value_counts().min() > 2
    return is_named or is_only_singleton or all(_whole(cell) is not None for cell in column[:20])


def _whole(text: str) -> int | None:
    """The value of ``3`` or ``3.0e+00``. A code such as ``007`` stays text."""
    value = parse_number(text, "," if "," in text else ".") if text[-1:].isdecimal() else None
    is_padded = text.startswith("0") and text[1:2].isdecimal()
    is_whole = value is not None and value.is_integer() and abs(value) < 2**53 and not is_padded
    return int(value) if value is not None and is_whole else None


def _one_hot(cells: np.ndarray) -> np.ndarray | None:
    is_one = np.isin(cells[:10], ("1", "1.0", "TRUE", "True"))
    if cells.shape[1] < 2 or from_one_hot(is_one) is None:
        return None
    is_one = np.isin(cells, ("1", "1.0", "TRUE", "True"))
    is_binary = (is_one | np.isin(cells, ("0", "0.0", "FALSE", "False"))).all()
    return from_one_hot(is_one) if is_binary else None


def choose(candidates: list[Labels], reading: Reading) -> Labels | None:
    if reading.labels == NONE:
        return None
    if named := [labels for labels in candidates if labels.name == reading.labels]:
        return named[0]
    usable = [labels for labels in candidates if labels.rank >= 0 or reading.is_truth]
    best = max(usable, key=lambda labels: labels.rank, default=None)
    if best is None:
        return None
    others = {labels.name.rpartition(":")[2] for labels in usable} - {best.name.rpartition(":")[2]}
    if others or (best.rank < 2 and not reading.is_truth):
        _note_choice(best.place, best.name, sorted(others), reading)
    return best


def _note_choice(place: str, name: str, others: list[str], reading: Reading) -> None:
    instead = f"another, such as {name_some(others, 3)}, or none" if others else "another, or none"
    reading.note(
        f"{place}: {name!r} was taken as the true classes, for scoring only. "
        f"--labels names {instead}."
    )


def line_up(
    labels: Labels, data: MultiViewData, ids: pd.Index | None, is_one_order: bool, reading: Reading
) -> np.ndarray:
    """A class for each sample: whole numbers or text, with None where it is unknown."""
    codes, classes = _encode(labels.values, reading)
    if labels.ids is None or ids is None:
        if len(codes) != data.n_samples:
            raise InputError(
                f"{labels.place} has {len(codes):,} labels, but the views have "
                f"{data.n_samples:,} samples. Give a label for each, or IDs in every file."
            )
        if not is_one_order:
            raise InputError(
                f"{labels.place} has no sample IDs, and the views list their samples in "
                "different orders, so its labels cannot be matched. Give it a column of IDs."
            )
        if ids is not None:
            reading.note(f"{labels.place} has no sample IDs, so it is matched by position.")
    elif not labels.ids.equals(ids):
        codes = _by_id(codes, labels, labels.ids, ids, reading)
    if (codes < 0).all():
        raise InputError(f"{labels.place}: {labels.name!r} is empty. Name another with --labels.")
    if len(classes) == len(codes) > _FEW_SAMPLES:
        raise InputError(
            f"{labels.place}: {labels.name!r} differs for every sample, so it holds no classes. "
            "Name their column with --labels."
        )
    if (codes >= 0).all():
        return classes[codes]
    reading.note(f"{labels.place} has no class for {(codes < 0).sum():,} of the samples.")
    return np.array([*classes.tolist(), None], dtype=object)[codes]


def _encode(values: np.ndarray, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(values.astype(values.dtype.newbyteorder("="), copy=False))
    texts = list(vocabulary.text_index(vocabulary.as_texts(distinct)))
    known = [None if t.casefold() in UNKNOWN or t in reading.missing else t for t in texts]
    wholes = {text: value for text in known if text and (value := _whole(text)) is not None}
    are_whole = all(text is None or text in wholes for text in known)
    merged, classes = pd.factorize(
        np.array(list(map(wholes.get, known)) if are_whole else known, dtype=object)
    )
    return np.append(merged, -1)[codes], classes.astype(np.int64) if are_whole else classes


def _by_id(
    codes: np.ndarray, labels: Labels, own: pd.Index, ids: pd.Index, reading: Reading
) -> np.ndarray:
    if shared_part(own, ids) < max(reading.min_overlap, 1e-9):
        raise mismatch(labels.place, own, ids)
    if not own.is_unique:
        pairs = pd.DataFrame({"id": own, "code": codes}).drop_duplicates()
        pairs = pairs[pairs["id"].isin(ids)]
        for name in pairs["id"][pairs["id"].duplicated()][:1]:
            raise InputError(
                f"{labels.place}: the sample ID {name!r} is repeated, with different classes. "
                "Keep one row for each sample."
            )
        own, codes = vocabulary.as_index(pairs["id"]), pairs["code"].to_numpy()
    return np.append(codes, -1)[own.get_indexer(ids)]


def mismatch(place: str, own: pd.Index, ids: pd.Index) -> InputError:
    return InputError(f"{describe_mismatch(place, own, 'the views', ids)} Use the views' IDs.")
