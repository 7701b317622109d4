"""The unit of the follow-up times, and their conversion to another."""

import re

import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.core.validation import check_choice

_DAYS_IN = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
_NAMED = re.compile(r"(day|week|month|year)s?(?![a-z])|^(day|week|month|year)sto")
# Fifty years in months. No study follows anyone for longer.
_LONGEST_IN_MONTHS = 600


def conversion(
    name: object, times: pd.Series, time_unit: str | None, show_in: str | None
) -> tuple[float, str | None, list[str]]:
    """What to multiply the times by, the unit that they then have, and a notice of any guess."""
    for argument, unit in (("time_unit", time_unit), ("show_in", show_in)):
        check_choice(argument, unit, (*_DAYS_IN, None))
    if show_in is None:
        return 1, time_unit, []
    notices = []
    if time_unit is None and (named := _NAMED.search(str(name).lower())):
        time_unit = f"{named[1] or named[2]}s"
    elif time_unit is None and times.max() > _LONGEST_IN_MONTHS:
        time_unit = "days"
        notices.append(f"{name!r} was taken to be in days. If it is not, give --time-unit.")
    elif time_unit is None:
        raise InputError(
            f"To show {name!r} in {show_in}, say what it is in with --time-unit (in Python, "
            "time_unit=)."
        )
    return _DAYS_IN[time_unit] / _DAYS_IN[show_in], show_in, notices
