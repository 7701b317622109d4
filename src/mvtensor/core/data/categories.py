"""Categories as numbers. A feature's name holds its coding, so a model needs nothing else.

A level is a column of 0 and 1, named ``colour=red``. An ordered category is one column of ranks
from 0 to 1, named ``pain: none < mild < severe``. A gap is NaN.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

_IS, _RANKS, _BELOW = "=", ": ", " < "
_MARKS = re.compile(f"{_IS}|{_RANKS}(?=.*{_BELOW})")
_MOST_LEVELS = 100
_GAPS = frozenset(["", "?", ".", "na", "n/a", "nan", "<na>", "null", "#n/a", "missing"])
_NO_ANSWER = re.compile(r"unknown|(do not|don.?t) know|not applicable|prefer not to .*|refused")
_NOT_RECORDED = re.compile(
    r"no (answer|response)|not (answered|asked|available|done|known|measured|recorded|stated)"
    r"|inapplicable|refusal|dk|iap|missing (data|value)"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*")
# Each scale from its lowest step to its highest, with the wordings of a step between bars.
_SCALES = [
    [re.compile(step) for step in scale.split(", ")]
    for scale in (
        "(strongly|completely|totally) disagree|disagree strongly, disagree, "
        "(somewhat|slightly) disagree, neutral|undecided|neither .*, (somewhat|slightly) agree, "
        "agree, (strongly|completely|totally) agree|agree strongly",
        "very (dis|un)satisfied, (dis|un)satisfied, somewhat (dis|un)satisfied, "
        "neutral|neither .*, somewhat satisfied, satisfied, very satisfied",
        "very unlikely, unlikely, neutral|neither .*, likely, very likely",
        "never, almost never, rarely|seldom, occasionally, sometimes, often|frequently, "
        "usually|very often, almost always, always",
        "never, yearly, monthly, weekly, daily",
        "not at all, several days, more than half the days, nearly every day",
        "not at all, a little( bit)?|slightly, somewhat, moderately, quite a bit, "
        "very( much)?|a lot, extremely",
        "none|no|absent, minimal|trace, mild|slight, moderate, marked, severe, very severe|extreme",
        "none, very low, low, medium|med|moderate|intermediate|normal|average, high, very high",
        "very (poor|bad), poor|bad, fair|average, good, very good, excellent",
        "small, medium, large",
        ", ".join(f"(stage|grade|class) {numeral}" for numeral in ("0", "i", "ii", "iii", "iv")),
        "i, ii, iii, iv",
    )
]


def is_category(column: pd.Series) -> bool:
    """Whether a column that holds no numbers has a few levels that repeat, unlike IDs or dates."""
    if column.dtype.kind in "biufmM":
        return False
    codes, levels = _levels(column)
    most = min(_MOST_LEVELS, np.sum(codes >= 0) / 2)
    return 1 < len(levels) <= most and not all(map(_DATE.fullmatch, levels))


def features_of(name: str, column: pd.Series) -> list[str]:
    """The names of the features that stand for a category."""
    levels = _levels(column)[1]
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        order = _levels(pd.Series(column.cat.categories), in_order=True)[1]
    else:
        order = _in_order_of_scale(levels)
    if len(order) > 2 and not any(_BELOW in level for level in order):
        return [f"{name}{_RANKS}{_BELOW.join(order)}"]
    return [f"{name}{_IS}{level}" for level in levels]


def encode(name: str, column: pd.Series, features: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """The values of a category's `features`, and the levels that those do not know.

    Such a level has 0 for every known one, and no rank.
    """
    codes, levels = _levels(column)
    codings = [feature[len(name) :] for feature in features]
    if is_ranked := codings[0].startswith(_RANKS):
        known = codings[0].removeprefix(_RANKS).split(_BELOW)
        rows = np.append(np.linspace(0, 1, len(known)), np.nan)[:, None]
    else:
        known = [coding.removeprefix(_IS) for coding in codings]
        rows = np.eye(len(known) + 1, len(known))
    places = {_folded(level): place for place, level in enumerate(known)}
    found = np.array([places.get(_folded(level), -1) for level in levels] + [-1])
    values = rows[found[codes]]
    values[codes < 0] = np.nan
    unseen = [level for level, place in zip(levels, found, strict=False) if place < 0]
    return values, [level for level in unseen if not (is_ranked and _is_no_answer(level))]


def possible_sources(feature: str) -> list[str]:
    """The columns that a feature of this name could stand for."""
    return [feature[: mark.start()] for mark in _MARKS.finditer(feature)]


def source_columns(features: Iterable[str], columns: Collection[str]) -> list[str | None]:
    """For each feature, the one of the `columns` that it encodes, if any."""
    known = set(columns)
    return [
        max(known.intersection(possible_sources(feature)), key=len, default=None) if known else None
        for feature in features
    ]


def _levels(column: pd.Series, *, in_order: bool = False) -> tuple[np.ndarray, list[str]]:
    """A code for each cell, -1 for a gap, and the levels. Male and male are the commoner one."""
    codes, distinct = pd.factorize(column)
    texts = [_as_text(cell) for cell in distinct]
    spellings: dict[str, str] = {}
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    for text in texts if in_order else [t for _, t in sorted(zip(-counts, texts, strict=True))]:
        if text.casefold() not in _GAPS:
            spellings.setdefault(_folded(text), text)
    spellings = spellings if in_order else dict(sorted(spellings.items()))
    places = {key: place for place, key in enumerate(spellings)}
    merged = np.array([places.get(_folded(text), -1) for text in texts] + [-1])
    return merged[codes], list(spellings.values())


def _as_text(cell: object) -> str:
    is_whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return " ".join(str(int(cell) if is_whole else cell).split())  # type: ignore[call-overload]


def _folded(level: str) -> str:
    """Case tells short codes apart, such as the genotypes Aa and AA."""
    level = unicodedata.normalize("NFKC", level).removesuffix(".")
    return level.casefold() if len(level) > 2 or level.casefold() == "no" else level


def means_missing(label: str) -> bool:
    """Whether the label of a code, such as "Refused" for 99, says that there is no value."""
    label = label.strip().casefold()
    return label in _GAPS or _is_no_answer(label) or bool(_NOT_RECORDED.fullmatch(label))


def _is_no_answer(level: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(level.casefold()))


def _in_order_of_scale(levels: list[str]) -> list[str]:
    """The answers in their order, if all are steps of a common rating scale."""
    answers = {re.sub("[_-]", " ", a).casefold(): a for a in levels if not _is_no_answer(a)}
    for scale in _SCALES:
        order = []
        for answer, level in answers.items():
            steps = [place for place, step in enumerate(scale) if step.fullmatch(answer)]
            if not steps:
                break
            order.append((steps[0], level))
        else:
            return [level for _, level in sorted(order)]
    return []
