"""Telling another scale by a scaler alone, which is all that a model of format 1 or 2 has."""

import numpy as np

from mvtensor.core.types import View
from mvtensor.methods.alignment.cohort_view import FEWEST_TO_ALIGN, WIDE
from mvtensor.methods.alignment.view_profile import measured, probe_of
from mvtensor.ops.scaling import Scaler

# A subtype raises some features and lowers others. Another scale moves this net share one way.
_ONE_WAY = 0.7


def plain_offset(view: View, scaler: Scaler) -> np.ndarray | None:
    """The mean of the scaled view, if that is plainly on another scale."""
    values = measured(view, scaler, probe_of(np.arange(view.shape[0]), view.shape[1]))[0]
    if scaler.centre is None or len(values) < FEWEST_TO_ALIGN or np.isinf(values).any():
        return None
    present, values = ~np.isnan(values).all(axis=0), np.asarray(scaler.transformed(values))
    offset, spreads = values.mean(axis=0) - scaler.centre, values.std(axis=0)
    ways = (np.sign(offset) * (abs(offset) > spreads / 2))[present & (spreads > 0)]
    is_off = len(ways) >= WIDE and abs(ways.mean()) > _ONE_WAY
    if scaler.limits is not None:
        is_off |= np.mean((values < scaler.limits[0]) | (values > scaler.limits[1])) > 1 / 2
    return offset * (1 if scaler.factors is None else scaler.factors) if is_off else None
