"""What names hint at. Shapes and contents come first; these settle what they leave open."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from string import digits
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_Thing = TypeVar("_Thing")

_SAMPLE = "sample|patient|subject|cell|barcode|case|participant|specimen|individual|obs|document"
_FEATURE = "gene|feature|probe|protein|transcript|peak|mirna|variable|marker|(hugo )?symbol"
_KEY = "ids?|names?|no|nr|number|code|barcode|symbol|key"
_LABEL = re.compile(
    r"(.* )?(labels?|class(es)?|truth|target|gt|gnd)( (ids?|names?))?|true.*|ground.?truth"
    r"|y ?0?|y (true|all)|(gt|gnd|labels?|truth) ?\d+|gnd .*|truelabels?|classid|lab|lbls?"
)
_CATEGORY = re.compile(
    r".*(cell ?type|sub ?type|annotation|label).*|type|group|category|diagnosis|species"
)
_BOOKKEEPING = re.compile(
    r"\b(batch|sex|gender|split|set|fold|train\w*|test|site|plate|donor|sample|patient|ident|lane"
    r"|phase|clusters?|leiden|louvain|res|pred\w*|date|notes?|remarks?|comments?|id|doublets?"
    r"|mvtensor)\b"
)
_GENERATED_FEATURE = re.compile(
    rf"({_FEATURE}|[vxfg]|feat|var|col(umn)?|dim|pc|attr|emb\w*|unnamed)[\W_]*\d+", re.IGNORECASE
)
_GENERATED_SAMPLE = re.compile(
    rf"({_SAMPLE}|gsm|srr)[\W_]*\d+|TCGA.\w\w.\w{{4}}.*|(.*_)?[ACGT]{{12,}}\b.*", re.IGNORECASE
)
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
ROW_NUMBERS = re.compile(r"index|level_\d|Unnamed: 0\.\d+|X(\.\d+)?|\.\.\.\d|#|(?i:n[or]\.?|row)")


def words(name: str) -> str:
    """``SampleID`` and ``sample_id`` both give ``sample id``."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()


def _spelt(pattern: str) -> Callable[[str], bool]:
    """A test of whether a name's words, all together, follow the pattern."""
    compiled = re.compile(pattern)
    return lambda name: bool(compiled.fullmatch(words(name)))


names_ids = _spelt(
    rf"({_SAMPLE}|{_FEATURE}|row)s? ?({_KEY})?|(.* )?u?u?id|id ref|ids|names?|index|identifier"
    r"|file ?name|unnamed 0|index level 0"
)
names_features = _spelt(rf"({_FEATURE})s?\b.*|id ref")
names_samples = _spelt(rf"({_SAMPLE})s?\b.*")
names_views = _spelt(r".*(view|modalit|omics|source).*")
names_split = _spelt(r".*(fold|split|train|test|idx|index|indices|perm).*")
names_mask = _spelt(r".*(mask|presen|missing|observed|availab|indicator).*|ind")
names_held_out = _spelt(r".*(test|\b(.?te|val|valid(ation)?|query)) ?\d*\b.*")
names_annotation = _spelt(
    r"description|chr(om(osome)?)?|start|end|strand|(gene )?length|entrez.*|m ?z|rt|retention time"
)
names_total = _spelt(r"(grand |sub ?)?totals?|sum|mean|average")
names_statistic = _spelt(
    r"median|(min|max)(imum)?|count|n|s ?d|se|sem|cv|std|std? ?dev|standard deviation|var(iance)?"
)
_names_groups = _spelt(
    r"clusters?|(cell ?|sub ?)?type|group|category|diagnosis|species|outcome|digit"
)


def names_classes(name: str) -> bool:
    """Whether the name alone shows that a column of whole numbers holds classes."""
    return _names_groups(name) or label_rank(name) == 2


def are_feature_numbers(names: pd.Index) -> bool:
    """Whether names are like ``V1``, ``V2``, which unrelated tables share by accident."""
    return all(map(_GENERATED_FEATURE.fullmatch, [*names[:3], names[-1]]))


def are_sample_codes(names: pd.Index) -> bool:
    """Whether names are like ``patient_7``, an accession or a cell's barcode."""
    return all(map(_GENERATED_SAMPLE.fullmatch, names[:3]))


def follow_one_pattern(names: pd.Index) -> bool:
    """Whether names are made by a rule, as IDs are, and the names of genes or words are not."""
    patterns = {re.sub(r"\d+", "0", re.sub(r"[^\W\d]", "a", name)) for name in names[:50]}
    return len(patterns) <= 2 and all("0" in pattern for pattern in patterns)


def label_rank(name: str) -> int:
    """2 for a name of true classes, 1 of some category, -1 of bookkeeping, and else 0."""
    spelt = words(name)
    if _LABEL.fullmatch(spelt) and "pred" not in spelt:
        return 2
    return -1 if _BOOKKEEPING.search(spelt) else int(bool(_CATEGORY.fullmatch(spelt)))


def as_text(cell: object) -> str:
    """A cell as it shows in a spreadsheet: 7.0 is ``7``, and a missing value is empty."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def as_index(names: Iterable[str]) -> pd.Index:
    """Names as an index, in which those that look the same are the same, whatever typed them."""
    array = np.asarray(names if isinstance(names, np.ndarray) else list(names), dtype=object)
    if not "".join(array.tolist()).isascii():
        array = np.array(
            [unicodedata.normalize("NFC", n).translate(_UNSEEN) for n in array], dtype=object
        )
    return pd.Index(array, dtype=object, copy=False)


def as_texts(cells: Iterable[object]) -> np.ndarray:
    return np.array(list(map(as_text, cells)), dtype=object)


def text_index(cells: ArrayLike) -> pd.Index:
    cells = np.asarray(cells)
    is_text = cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) == "string"
    return as_index(cells if is_text else as_texts(cells.tolist()))


def is_counter(names: pd.Index | list[str]) -> bool:
    """Whether the names only count 0, 1, 2... or 1, 2, 3..."""
    if not len(names) or names[0] not in ("0", "1"):
        return False
    first = int(names[0])
    step = max(1, len(names) // 100)
    positions = [*range(0, len(names), step), len(names) - 1]
    return all(names[position] == str(first + position) for position in positions)


def in_numbered_order(things: list[_Thing], name_of: Callable[[_Thing], str]) -> list[_Thing]:
    """A series such as ``X2``, ``X10``, ``X1`` in the order of its numbers; others as they are."""
    if len({name_of(thing).rstrip(digits) for thing in things}) > 1:
        return things
    return sorted(things, key=lambda thing: natural_order(name_of(thing)))


def natural_order(name: object) -> list[tuple[int, str]]:
    """A sort key that puts ``view2`` before ``view10``."""
    parts = re.split(r"(\d+)", str(name))
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]
