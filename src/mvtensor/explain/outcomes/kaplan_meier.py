"""The Kaplan–Meier estimate, and the median that is read from it."""

import numpy as np
import pandas as pd
from scipy import stats

_TOLERANCE = 1e-8


def curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """A row for each time from 0, with a 95% log–log interval from Greenwood's variance."""
    moments, places = np.unique(np.append(time, 0), return_inverse=True)
    leaving = np.bincount(places[:-1], minlength=len(moments))
    events = np.bincount(places[:-1], event, len(moments)).astype(int)
    at_risk = leaving[::-1].cumsum()[::-1]
    share = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(share)
        power = np.exp(stats.norm.ppf(0.975) * np.abs(error))
    columns = {"time": moments, "survival": share, "lower": share**power}
    columns |= {"upper": share ** (1 / power), "at_risk": at_risk}
    return pd.DataFrame(columns | {"events": events, "censored": leaving - events})


def median(time: np.ndarray, share: np.ndarray) -> float:
    """When the curve falls to a half. If it rests there and then falls on, the middle of that."""
    reached, passed = time[share < 0.5 + _TOLERANCE], time[share < 0.5 - _TOLERANCE]
    if not len(reached):
        return np.nan
    return float((reached[0] + passed[0]) / 2 if len(passed) else reached[0])
