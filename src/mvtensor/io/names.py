"""Cells as text, and lists of names."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain, count
from string import digits
from typing import TypeVar

import numpy as np
import pandas as pd

_Thing = TypeVar("_Thing")
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
_MOST_COMPARED = 2000


def as_text(cell: object) -> str:
    """A cell as it shows in a spreadsheet: 7.0 is ``7``, and a missing value is empty."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def as_texts(cells: Iterable[object]) -> np.ndarray:
    return np.array([c.strip() if type(c) is str else as_text(c) for c in cells], dtype=object)


def as_index(cells: Iterable[object]) -> pd.Index:
    """Cells as names, in which those that look the same are the same, whatever typed them."""
    names = np.asarray(cells if hasattr(cells, "dtype") else list(cells), dtype=object)
    if pd.api.types.infer_dtype(names, skipna=False) != "string":
        names = as_texts(names)
    if not "".join(names.tolist()).isascii():
        names = as_texts(unicodedata.normalize("NFC", name).translate(_UNSEEN) for name in names)
    return pd.Index(names, dtype=object, copy=False)


def made_unique(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number, as in R: ``a``, ``a.1``."""
    found: dict[str, None] = {}
    for name in names:
        spellings = chain([name], (f"{name}.{number}" for number in count(1)))
        found[next(spelling for spelling in spellings if spelling not in found)] = None
    return list(found)


def in_numbered_order(things: list[_Thing], name_of: Callable[[_Thing], str]) -> list[_Thing]:
    """A series such as ``X2``, ``X10``, ``X1`` in the order of its numbers; others as they are."""
    if len({name_of(thing).rstrip(digits) for thing in things}) > 1:
        return things
    return sorted(things, key=lambda thing: natural_order(name_of(thing)))


def natural_order(name: object) -> list[tuple[int, str]]:
    """A sort key that puts ``view2`` before ``view10``."""
    parts = re.split(r"(\d+)", str(name))
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def shared_part(a: pd.Index, b: pd.Index) -> float:
    """The share of the shorter list that is in the longer one; estimated, if both are long."""
    short, long = sorted((a, b), key=len)
    sample = short[:: max(1, len(short) // _MOST_COMPARED)]
    if len(short) == len(long) and sample.equals(long[:: max(1, len(short) // _MOST_COMPARED)]):
        return 1.0
    # Asking whether it is unique builds the hash table that the join needs later.
    n_shared = (long.get_indexer(sample) >= 0).sum() if long.is_unique else sample.isin(long).sum()
    return float(n_shared / max(1, len(sample)))


def tidied(cells: np.ndarray) -> np.ndarray:
    """Cells as text in which what looks the same is the same. Quick where most of them repeat."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return as_index(as_texts(distinct)).to_numpy()[codes]
