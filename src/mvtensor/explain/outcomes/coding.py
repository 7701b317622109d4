"""From a clinical table's columns to times and events. A coding that is unclear is refused."""

import re

import numpy as np
import pandas as pd

from mvtensor.core.data.vocabulary import words_of
from mvtensor.core.errors import InputError, name_some
from mvtensor.explain.amounts import missing_codes, read_amounts
from mvtensor.explain.columns import known_values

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
_CBIOPORTAL = re.compile(r"([01])\s*:\s*(\S.*)")

# A name says event if it ends in one of these nouns, or has only words from these three lists.
_EVENT_NOUNS = (
    "events?|evt|deaths?|dead|died|deceased|mortality|relapsed?|recurrence|recurred|progression|"
    "progressed|metastasis|failure|failed"
)
_ENDPOINTS = "os|pfs|dfs|dss|rfs|efs|pfi|dfi|dmfs|drfs|mfs|css|bcss|status|stat"
_QUALIFIERS = (
    "is|has|had|any|all|cause|overall|disease|cancer|tumou?r|specific|distant|local|new|of|from|by|"
    "at|in|last|follow|up|fu|observed|occurred|ind|indicator|flag|binary|cdr|e|y|yrs?|years?"
)
_SAYS_EVENT = re.compile(
    rf".* ({_EVENT_NOUNS})|( ({_QUALIFIERS}))*( ({_EVENT_NOUNS}|{_ENDPOINTS}))"
    rf"( ({_EVENT_NOUNS}|{_ENDPOINTS}|{_QUALIFIERS}))*"
)
_NEGATION = re.compile(
    r"\b(no|not|non|never|without|wo|zero|absen\w+|\w*free\w*|cens\w*|cnsr|alive|living|"
    r"survive[ds]?|survivors?|surviving|avoid\w*|remission)\b"
)
_ENDPOINT_IN_FULL = re.compile(r"( \w+ free| overall| specific) (survival|interval)(?= \w)")
_RUN_TOGETHER = re.compile(rf" (is|fu|{_ENDPOINTS})(?=({_EVENT_NOUNS}|status|stat)\b)")
_HOW_TO_SAY = "Say which value marks the event with --event-value (in Python, event_value=)."
# Blank cells stand for one outcome if they outnumber its written cells this many times.
_BLANKS_A_WRITTEN = 10


def follow_up(time: pd.Series, event: pd.Series, event_value: object = None) -> pd.DataFrame:
    """The columns ``time`` and ``event`` (1 or 0), which are NaN wherever either is unknown.

    ``attrs`` has the ``event_values``, and ``notices`` of how cells were read.
    """
    events, event_values = _events(event, event_value)
    times, notices = _times(time)
    blank = np.isnan(events) & ~np.isnan(times)
    if blank.sum() > _BLANKS_A_WRITTEN * np.sum(events == 0) and event_values:
        if event_value is None:
            raise InputError(
                f"The event column {event.name!r} holds {name_some(event_values)} or, for "
                f"{blank.sum():,} samples, nothing. Without those, hardly anyone is censored. If "
                f"an empty cell means censored, give --event-value {event_values[0]} (in Python, "
                "event_value=)."
            )
        events[blank] = 0
        notices.append(f"The {blank.sum():,} samples with no {event.name!r} count as censored.")
    _check_both_are_timed(time.name, times, events)
    table = pd.DataFrame({"time": times, "event": events}, time.index)
    table.loc[table.isna().any(axis=1)] = np.nan
    if not table["event"].sum():
        raise InputError(
            f"No sample has both a time in {time.name!r} and an event in {event.name!r}, so "
            "there is no survival to compare."
        )
    table.attrs = {"event_values": event_values, "notices": notices}
    return table


def says_event(name: object) -> bool:
    """Whether, under this column name, 1 or "yes" can only mean that the event happened."""
    latin = re.sub(r"[^\x00-\u024f]", " ", str(name).rpartition(":")[2])
    words = _ENDPOINT_IN_FULL.sub(" os", words_of(latin))
    words = _RUN_TOGETHER.sub(r" \1 ", words)
    has_key = re.search(r"\d\s*=", str(name))  # Such as "event (0 = dead)".
    return bool(_SAYS_EVENT.fullmatch(words)) and not _NEGATION.search(words) and not has_key


def _times(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    wanted = f"The survival time {column.name!r} must hold how long each sample was followed"
    if column.dtype.kind == "M":
        raise InputError(f"{wanted}, and holds dates. Subtract the date of entry.")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    values = known_values(column.astype(object))
    if values.dtype != float:
        amounts = read_amounts(values)
        text = values[values.notna() & pd.to_numeric(values, errors="coerce").isna()].unique()
        if amounts is None:
            raise InputError(
                f"{wanted}, and holds {name_some(text)}. The time comes before the event."
            )
        if unclear := [*amounts.unread, *amounts.bounds]:
            raise InputError(f"{wanted}, and holds {name_some(unclear)}. Correct or empty those.")
        values = amounts.values
    codes = [code for code in missing_codes(values) if abs(code) > 9]
    values = values.mask(values.isin(codes))
    if len(negative := values.index[values < 0]):
        raise InputError(
            f"{wanted}, and is negative for {name_some(negative)}. Correct those cells or empty "
            "them; a code for unknown is given with --missing."
        )
    if set(values.dropna()) == {0, 1}:
        raise InputError(f"{wanted}, and holds only 0 and 1. The time comes before the event.")
    notices = [f"In {column.name!r}, {code:g} was read as a code for unknown." for code in codes]
    return values.to_numpy(float), notices


def _check_both_are_timed(name: object, times: np.ndarray, events: np.ndarray) -> None:
    """GDC's tables have the days to death in one column, and to the last contact in another."""
    if not (np.any(events == 0) and np.any(events == 1)):
        return
    censored, died = (np.isnan(times[events == outcome]) for outcome in (0, 1))
    for who, lacking, others in (("censored", censored, died), ("uncensored", died, censored)):
        if lacking.sum() > 2 and lacking.mean() - others.mean() > 0.5:
            raise InputError(
                f"The survival time {name!r} is empty for {lacking.sum():,} of the "
                f"{len(lacking):,} {who} samples, and leaving them out would bias every result. "
                "Give one column that has the time to the event or else to the last contact."
            )


def _events(column: pd.Series, event_value: object) -> tuple[np.ndarray, list[str]]:
    values = known_values(column)
    if values.dtype == float:
        values = values.mask(values.isin(missing_codes(values)) & (values.abs() >= 99))
    codes, distinct = pd.factorize(values)
    texts = [_as_text(value) for value in distinct]
    found = f"The event column {column.name!r} holds {name_some(sorted(texts), 6) or 'nothing'}"
    meanings: list[bool | None]
    if event_value is not None:
        meanings = [_spelling(text) == _spelling(event_value) for text in texts]
        if not any(meanings):
            raise InputError(f"{found}, and never {_as_text(event_value)!r}.")
    else:
        coded = [match[2] for text in texts if (match := _CBIOPORTAL.fullmatch(text))]
        is_told = says_event(column.name) or any(_word_meaning(word) is not None for word in coded)
        meanings = [_meaning(text, takes_yes=is_told) for text in texts]
    if None in meanings:
        why = "which of them is the event is unclear"
        if None not in [_meaning(text, takes_yes=True) for text in texts]:
            why = "its name does not say which is the event"
        order = " The time comes before the event." * (len(texts) > 10)
        raise InputError(f"{found}, and {why}.{order} {_HOW_TO_SAY}")
    event_values = [text for text, meaning in zip(texts, meanings, strict=True) if meaning]
    return np.array([*meanings, np.nan], dtype=float)[codes], event_values


def _as_text(value: object) -> str:
    return re.sub(r"^(-?\d+)\.0*$", r"\1", str(value).strip())


def _spelling(value: object) -> str:
    """One form for "Y" and "yes", for True and 1, and for "No_relapse" and "no relapse"."""
    words = re.sub(r"(?<=[a-z])[\W_]+(?=[a-z])", " ", _as_text(value).casefold())
    return "1" if re.fullmatch(_YES, words) else "0" if re.fullmatch(_NO, words) else words


def _meaning(text: str, *, takes_yes: bool) -> bool | None:
    """Whether the value marks an event; None if it does not say."""
    if coded := _CBIOPORTAL.fullmatch(text):
        is_one = coded[1] == "1"
        return is_one if takes_yes and _word_meaning(coded[2]) in (None, is_one) else None
    if (spelling := _spelling(text)) in ("0", "1"):
        return spelling == "1" if takes_yes else None
    return _word_meaning(text)


def _word_meaning(text: str) -> bool | None:
    words = _spelling(text)
    return (
        True
        if re.fullmatch(_HAPPENED, words)
        else False
        if re.fullmatch(_CENSORED, words)
        else None
    )
