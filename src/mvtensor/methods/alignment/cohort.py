"""Deciding, for each cohort of new samples, which views to align, and saying so."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import UnionType

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning, name_some
from mvtensor.methods.alignment.cohort_view import FEWEST_TO_ALIGN, MOST_CONTRAST, CohortView
from mvtensor.methods.alignment.offsets import plain_offset
from mvtensor.methods.alignment.quantiles import FeatureMap, PooledMap
from mvtensor.methods.alignment.rescaled_view import Rescaling, rescaled
from mvtensor.methods.alignment.view_profile import ViewProfile, measured, probe_of
from mvtensor.ops.scaling import Scaler

# The size of a departure that is left alone, if alignment was asked for and if it was not.
_TOLERATED = {True: 0.1, False: 0.25}
# A cluster is at full strength with this share of the fitted variance along its direction.
_FULL = 0.8
_N_STEPS = 6
# Sequencing depth or loading seldom changes a whole cohort by this factor.
_OTHER_UNIT = 10
_ALL = "The new samples"
_TOO_OLD = "This model was saved before other platforms could be aligned. Fit it again."


def aligned(
    data: MultiViewData,
    profiles: Sequence[ViewProfile | None] | None,
    scalers: Sequence[Scaler | None],
    cohorts: pd.Categorical | None,
    *,
    is_asked: bool,
    is_corrected_later: bool,
) -> MultiViewData:
    """The new samples on the fitted scale, with absent features imputed. Each cohort is apart.

    If a batch `is_corrected_later`, it is left to that unless it is plainly off or holds all types.
    The result's `notices` say what was done, in the words of a paper.
    """
    if profiles is None:
        if is_asked and not is_corrected_later:
            raise InputError(_TOO_OLD)
        if not is_asked:
            _refuse_other_scales(data, scalers)
        return data
    codes = np.zeros(data.n_samples, np.int8) if cohorts is None else np.asarray(cohorts.codes)
    width = max((len(profile.within) for profile in profiles if profile), default=1)
    rescalings, notices, steps = [], list[str](), list[str]()
    for code in range(codes.max(initial=-1) + 1):
        rows, views = probe_of(np.flatnonzero(codes == code), width), {}
        for name, view, profile, scaler in zip(
            data.view_names, data.views, profiles, scalers, strict=True
        ):
            if profile is None or scaler is None:
                continue
            values, has = measured(view, scaler, rows)
            # Infinite values are refused later, with their place.
            if len(values) and not np.isinf(values).any():
                views[name] = CohortView(profile, scaler, values, np.flatnonzero(has))
        subject = _ALL
        if cohorts is not None and len(cohorts.categories) > 1:
            subject = f"The samples of batch {cohorts.categories[code]!r}"
        cohort = Cohort(views, subject, is_asked, is_corrected_later)
        rescalings.append(cohort.rescalings)
        notices += cohort.notices()
        steps += cohort.steps()
    for notice in notices:
        warnings.warn(notice, MvtensorWarning, stacklevel=4)
    pairs = zip(data.views, data.view_names, strict=True)
    changed = [rescaled(view, codes, [r.get(name) for r in rescalings]) for view, name in pairs]
    return replace(data, views=changed, notices=steps)


def _refuse_other_scales(data: MultiViewData, scalers: Sequence[Scaler | None]) -> None:
    for name, view, scaler in zip(data.view_names, data.views, scalers, strict=True):
        if scaler and plain_offset(view, scaler) is not None:
            raise InputError(
                f"{_ALL} are on another scale than the fitted ones in view {name!r}. {_TOO_OLD}"
            )


def recentred(data: MultiViewData, scalers: Sequence[Scaler]) -> list[Scaler]:
    """For a model without profiles: scalers that centre the views that are plainly off."""
    offsets = [plain_offset(*pair) for pair in zip(data.views, scalers, strict=True)]
    if names := [name for name, x in zip(data.view_names, offsets, strict=True) if x is not None]:
        notice = f"{_make_up_notice(names, _ALL)} Their spread was not aligned. {_TOO_OLD}"
        warnings.warn(notice, MvtensorWarning, stacklevel=4)
    return [s if x is None else s.shifted(x) for s, x in zip(scalers, offsets, strict=True)]


class Cohort:
    """Each view gets the least change that makes it fit: none, one map, or one for each feature."""

    def __init__(
        self, views: dict[str, CohortView], subject: str, is_asked: bool, is_corrected_later: bool
    ) -> None:
        self.views, self.subject = views, subject
        self.is_asked, self.is_corrected_later = is_asked, is_corrected_later
        self.rescalings = {name: self._least_change(name, is_asked) for name in views}
        if not is_asked and self._mapped_by(PooledMap | FeatureMap):
            # The cohort is of another platform, so its smaller departures are no biology either.
            self.rescalings = {name: self._least_change(name, True) for name in views}
        self._allow_for_make_up([n for n in self._mapped_by(FeatureMap) if views[n].is_plainly_off])

    def _mapped_by(self, kind: type | UnionType) -> list[str]:
        return [name for name, each in self.rescalings.items() if isinstance(each.mapping, kind)]

    def _least_change(self, name: str, is_asked: bool) -> Rescaling:
        view, tolerated = self.views[name], _TOLERATED[is_asked]
        if view.is_binary:
            return view.unmapped
        departure = view.departure_as_given
        if len(view.values) < FEWEST_TO_ALIGN:
            if view.is_out_of_range or (view.is_wide and departure.is_beyond_any_type):
                raise InputError(
                    f"{self.subject} are on another scale than the fitted ones in view {name!r}, "
                    f"and aligning them takes {FEWEST_TO_ALIGN} samples or more. Give them in the "
                    "fitted units, or with the rest of their cohort, or leave the view out."
                )
            return view.unmapped
        if departure.size < tolerated / 5:
            # A scaling that divides by each row's total hides another unit, but not perfectly.
            has_other_unit = view.is_wide and not 1 / _OTHER_UNIT < view.magnitude < _OTHER_UNIT
            is_better = has_other_unit and view.departure(view.pooled).size < tolerated / 5
            return view.pooled if is_better else view.unmapped
        if view.is_centred:
            return view.by_feature()
        if view.is_wide and view.departure(view.pooled).size < min(tolerated, departure.size / 4):
            return view.pooled
        if departure.size < tolerated:
            return view.unmapped
        if self.is_corrected_later and view.profile.batch_shift and not departure.is_extreme:
            # The fitted batches' pooled values vary more than any one batch's should.
            return view.unmapped
        if view.is_plainly_off or (is_asked and view.holds_all_clusters):
            return view.by_feature()
        # So near the fitted scale, the labels that the samples get as they are tell the make-up.
        is_left = not is_asked or self.is_corrected_later
        return view.unmapped if is_left else view.by_feature(view.shares_as_given)

    def _allow_for_make_up(self, names: list[str]) -> None:
        """If clusters are lacking, match each feature to a mixture of the others.

        Noisier measurements weaken all clusters alike, and the estimate would then drift to one.
        """
        if not names or (strengths := self._strengths(names)).min() > MOST_CONTRAST:
            return
        if strengths.max() > _FULL or len(names) < len(self.views):
            for _ in range(_N_STEPS):
                shares = self._shares()
                self.rescalings |= {name: self.views[name].by_feature(shares) for name in names}

    def _strengths(self, names: list[str]) -> np.ndarray:
        """For each cluster of some size, how much of its contrast with the others shows."""
        found = expected = counts = np.zeros(1)
        for name in names:
            view, total = self.views[name], self.views[name].profile.variances.sum() + 1e-30
            found = found + view.profile.contrasts_in(view.scaled(self.rescalings[name])) / total
            expected = expected + view.profile.contrasts / total
            counts = np.maximum(counts, view.profile.shares * len(view.values))
        is_telling = (counts >= min(FEWEST_TO_ALIGN / 2, counts.max())) & (expected > 0)
        return found[is_telling] / expected[is_telling] if is_telling.any() else np.ones(1)

    def _shares(self) -> np.ndarray:
        """Of the nearest centroids, in all the views as they are now."""
        first = next(iter(self.views.values()))
        n_rows = max(view.rows[-1] for view in self.views.values()) + 1
        distances = np.zeros((n_rows, len(first.profile.counts)))
        for name, view in self.views.items():
            own = view.profile.distances(view.scaled(self.rescalings[name]))
            distances[view.rows] += own / (view.profile.within.sum() + 1e-30)
        labels = distances[distances.any(axis=1)].argmin(axis=1)
        return np.bincount(labels, minlength=distances.shape[1]) / len(labels)

    def steps(self) -> Iterator[str]:
        for kind, what in ((PooledMap, "the pooled values"), (FeatureMap, "each feature")):
            if names := self._mapped_by(kind):
                yield (
                    f"{self.subject} were brought to the fitted scale in {_views(names)} by "
                    f"quantile normalisation of {what}."
                )
        if names := [name for name, each in self.rescalings.items() if each.absent.any()]:
            yield f"{self.subject} lacked features of {_views(names)}, which were imputed."

    def notices(self) -> Iterator[str]:
        mapped = self._mapped_by(PooledMap | FeatureMap)
        others = {name: view for name, view in self.views.items() if name not in mapped}
        few = [name for name, view in others.items() if len(view.values) < FEWEST_TO_ALIGN]
        if mapped and not self.is_asked:
            yield (
                f"{self.subject} are on another scale than the fitted ones in {_views(mapped)}, "
                "so they were aligned with those first, as --align does (in Python, align=True)."
            )
        # Alignment, if it was asked for, has dealt with all the views that it can.
        judged = [n for n, v in others.items() if not self.is_asked or n in few or v.is_binary]
        if unlike := [name for name in judged if others[name].is_unlike(_TOLERATED[False])]:
            yield unlike_notice(unlike, self.subject, can_align=not {*unlike} <= {*few})
        centred = [name for name, view in others.items() if name not in few and view.is_centred]
        if centred and self._strengths(centred).min() > _FULL:
            centred = []
        if blind := self._mapped_by(FeatureMap) + centred:
            yield _make_up_notice(blind, self.subject)


def _make_up_notice(names: list[str], subject: str) -> str:
    return (
        f"{subject} have each feature of {_views(names)} set to the fitted level, so whether they "
        "hold all the subtypes cannot be known. If they were selected and hold only some, a part "
        "of them may be spread over the other clusters."
    )


def unlike_notice(names: list[str], subject: str = _ALL, *, can_align: bool) -> str:
    remedy = (
        "align them with --align, or with --batch COLUMN for several cohorts (in Python, "
        "align=True or batch=)"
        if can_align
        else f"give them in the fitted units, since aligning takes {FEWEST_TO_ALIGN} samples"
    )
    return (
        f"{subject} are unlike the fitted ones in {_views(names)}, so their labels may be wrong. "
        f"They may be of a type that the model lacks. If they are on another scale, {remedy}."
    )


def _views(names: list[str]) -> str:
    return f"view{'s' * (len(names) > 1)} {name_some(names)}"
