"""Fitting each view's scaler, by its kind or by name, for every method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from mvtensor.core.arrays import like, namespace
from mvtensor.core.blocks import Block, Blocks, Partial
from mvtensor.core.data import absent_rows
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.core.validation import check_choice
from mvtensor.ops.scaling.kinds import KINDS, kind_of
from mvtensor.ops.scaling.probe import Probe
from mvtensor.ops.scaling.representations import by_name
from mvtensor.ops.scaling.sampling import sample_views
from mvtensor.ops.scaling.scalers import (
    SCALINGS,
    Scaler,
    centred_on,
    first_scaler,
    zero_rows,
)
from mvtensor.ops.scaling.statistics import ViewStatistics, statistics_of
from mvtensor.ops.scaling.thresholds import CHANCE_OF_A_ZERO_ROW

ScalingSetting: TypeAlias = str | Sequence[str | None] | Mapping[str, str | None] | None
# These are centred on the mean of the changed values, which takes a pass to find.
_CHANGING_VALUES = ("sqrt", "tfidf", "log", "clr", "shifted-log", "presence", "peaks")


def choose_scalings(
    scaling: ScalingSetting, view_names: Sequence[str], kinds: Sequence[str] | None = None
) -> list[str | None]:
    """Check the `scaling` setting, and spread it to one entry a view.

    `kinds` has "auto" or one of `TABLE_KINDS` for each view, and stands where `scaling` is "auto".
    """
    if isinstance(scaling, Mapping):
        if unknown := [name for name in scaling if name not in view_names]:
            known = name_some(view_names, 20)
            raise InputError(f"scaling names {name_some(unknown)}, but the views are {known}.")
        scaling = [scaling.get(name, "auto") for name in view_names]
    elif isinstance(scaling, str) or not isinstance(scaling, Sequence):
        scaling = [scaling] * len(view_names)
    if len(scaling) != len(view_names):
        raise InputError(f"scaling has {len(scaling)} entries for {len(view_names)} views.")
    for name in scaling:
        check_choice("scaling", name, SCALINGS)
    pairs = zip(scaling, kinds or ["auto"] * len(scaling), strict=True)
    return [kind if name == "auto" and kind in KINDS else name for name, kind in pairs]


def fit_scaler(view: Matrix, choice: str | None, has_other_views: bool = False) -> Scaler:
    """For a view in memory whose rows are in random order. `choice` is from `choose_scalings`."""
    cleaner, probe = cleaned(view, has_other_views)
    if not probe.rows.shape[0]:
        return Scaler(None, np.zeros(probe.width))
    kind = kind_of(probe) if choice == "auto" else choice
    scaler = (
        replace(KINDS[kind].represent(probe), kind=kind) if kind in KINDS else by_name(kind, probe)
    )
    return replace(scaler, codes=cleaner.codes, zero_rows_lack=cleaner.zero_rows_lack)


def cleaned(view: Matrix, has_other_views: bool) -> tuple[Scaler, Probe]:
    """A scaler that only knows what in the view is no measurement, and a probe without that."""
    first = Probe.of(view)
    if not first.rows.shape[0]:
        return Scaler(None, np.zeros(0)), first
    fails = has_other_views and _zero_rows_are_failures(first)
    scaler = Scaler(None, np.zeros(0), codes=first.codes(), zero_rows_lack=fails)
    lacking = scaler.lacking(view)
    if not scaler.codes and np.array_equal(lacking, absent_rows(view)):
        return scaler, first
    return scaler, Probe.of(scaler.decoded(Probe.of(view, lacking).rows))


def _zero_rows_are_failures(probe: Probe) -> bool:
    is_zero = zero_rows(probe.rows)
    others = Probe(probe.rows[np.flatnonzero(~is_zero)]) if is_zero.any() else probe
    # A tumour may well have no mutation, and no gain or loss.
    if min(others.rows.shape) < 2 or others.has_at_most(4):
        return False
    statistics = others.statistics
    zero_shares = 1 - statistics.n_nonzero / (statistics.counts + 1)
    is_unlikely = np.log(zero_shares).sum() < np.log(CHANCE_OF_A_ZERO_ROW)
    return bool(is_unlikely) and not (statistics.density < 0.5 and kind_of(others) == "binary")


def fit_scalers(
    blocks: Blocks, statistics: Sequence[ViewStatistics], choices: Sequence[str | None]
) -> list[Scaler]:
    """A scaler for each view: by kind from a sample of rows, or by name from all of them."""
    by_kind = [index for index, name in enumerate(choices) if name == "auto" or name in KINDS]
    samples = dict(zip(by_kind, sample_views(blocks, statistics, by_kind), strict=True))
    scalers = [
        fit_scaler(samples.pop(index), name) if index in by_kind else first_scaler(name, view)
        for index, (name, view) in enumerate(zip(choices, statistics, strict=True))
    ]
    if uncentred := [index for index, name in enumerate(choices) if name in _CHANGING_VALUES]:
        changed = blocks.sweep(_scaled_statistics, scalers, uncentred, stage="Scaling").sums
        for index, view in zip(uncentred, changed, strict=True):
            scalers[index] = centred_on(scalers[index], view)
    return scalers


def _scaled_statistics(block: Block, scalers: list[Scaler], indices: list[int]) -> Partial:
    statistics = []
    for index in indices:
        absent = absent_rows(block.views[index])
        view = scalers[index].apply(block.views[index])
        if absent.any() and not is_sparse(view):
            xp = namespace(view)
            view = xp.where(like(absent[:, None], view), xp.nan, view)
        statistics.append(statistics_of(view, absent))
    return Partial(statistics)


def scaled(blocks: Blocks, scalers: Sequence[Scaler]) -> Blocks:
    return blocks.map(partial(_apply_all, scalers))


def _apply_all(scalers: Sequence[Scaler], views: list[Matrix]) -> list[Matrix]:
    return [scaler.apply(view) for scaler, view in zip(scalers, views, strict=True)]
