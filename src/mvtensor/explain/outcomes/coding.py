"""From a clinical table's columns to times and events. A coding that is unclear is refused."""

import re

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.explain.columns import known_values
from mvtensor.methods.pitfalls import words_of

_HAPPENED = (
    r"dead( (with|of) .+| tumou?r free)?|deceased|died( of .+)?|death|expired|event|failure|failed|"
    r"uncensored|relapsed?|recurred|recurrence|progressed|progression|recurred progressed"
)
_CENSORED = (
    r"alive( with .+)?|living|survived|censor(ed)?|lost to follow ?up|ned|"
    r"(disease|event|relapse|recurrence|progression) ?free|"
    r"(no|not|non) ?(event|relapsed?|recurrence|recurred|progression|progressed)"
)
_YES, _NO = r"1|y|yes|t|true", r"0|n|no|f|false"
# Under such a name, 1 or "yes" may as well mean that nothing happened.
_REVERSING = re.compile(r"\b(cens\w*|cnsr|alive|living|survived|survivor)\b")
_CBIOPORTAL = re.compile(r"([01])\s*:\s*\S.*")
_HOW_TO_SAY = "Say which value marks the event with --event-value (in Python, event_value=)."


def follow_up(time: pd.Series, event: pd.Series, event_value: object = None) -> pd.DataFrame:
    """The columns ``time`` and ``event`` (1 or 0), which are NaN wherever either is unknown."""
    events = _events(event, event_value)
    table = pd.DataFrame({"time": _times(time).to_numpy(), "event": events}, time.index)
    table.loc[table.isna().any(axis=1)] = np.nan
    if not table["event"].sum():
        raise InputError(
            f"No sample has both a time in {time.name!r} and an event in {event.name!r}, so "
            "there is no survival to compare."
        )
    return table


def _times(column: pd.Series) -> pd.Series:
    wanted = f"The survival time {column.name!r} must hold how long each sample was followed"
    if column.dtype.kind == "M":
        raise InputError(f"{wanted}, and holds dates. Subtract the date of entry.")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    values = known_values(column.astype(object))
    if values.dtype == object:
        text = values[values.notna() & pd.to_numeric(values, errors="coerce").isna()].unique()
        raise InputError(f"{wanted}, and holds {name_some(text)}. The time comes before the event.")
    if len(negative := values.index[values < 0]):
        raise InputError(
            f"{wanted}, and is negative for {name_some(negative)}. Correct those cells or empty "
            "them; a code for unknown, such as -999, is given with --missing."
        )
    if set(values.dropna()) == {0, 1}:
        raise InputError(f"{wanted}, and holds only 0 and 1. The time comes before the event.")
    return values.astype(float)


def _events(column: pd.Series, event_value: object) -> np.ndarray:
    codes, distinct = pd.factorize(known_values(column))
    texts = [_as_text(value) for value in distinct]
    found = f"The event column {column.name!r} holds {name_some(sorted(texts), 6) or 'nothing'}"
    meanings: list[bool | None]
    if event_value is not None:
        meanings = [text.casefold() == _as_text(event_value).casefold() for text in texts]
        if not any(meanings):
            raise InputError(f"{found}, and never {_as_text(event_value)!r}.")
    else:
        is_reversing = bool(_REVERSING.search(words_of(column.name)))
        meanings = [_meaning(text, takes_yes=not is_reversing) for text in texts]
    if None in meanings:
        why = "which of them is the event is unclear"
        if None not in [_meaning(text, takes_yes=True) for text in texts]:
            why = "under that name either may be the event"
        order = " The time comes before the event." * (len(texts) > 10)
        raise InputError(f"{found}, and {why}.{order} {_HOW_TO_SAY}")
    return np.array([*meanings, np.nan], dtype=float)[codes]


def _as_text(value: object) -> str:
    return re.sub(r"^(\d+)\.0*$", r"\1", str(value).strip())


def _meaning(text: str, *, takes_yes: bool) -> bool | None:
    """Whether the value marks an event; None if it does not say."""
    if coded := _CBIOPORTAL.fullmatch(text):
        said = _meaning(text.partition(":")[2].strip(), takes_yes=False)
        return coded[1] == "1" if said in (None, coded[1] == "1") else None
    words = re.sub(r"(?<=[a-z])[\W_]+(?=[a-z])", " ", text.casefold())
    patterns = [(_HAPPENED, True), (_CENSORED, False), *[(_YES, True), (_NO, False)] * takes_yes]
    return next((meaning for pattern, meaning in patterns if re.fullmatch(pattern, words)), None)
