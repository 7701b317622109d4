"""One view of a new cohort: how far it is from the fitted scale, and the maps that mend it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mvtensor.methods.alignment.quantiles import GRID, FeatureMap, PooledMap, quantile_table
from mvtensor.methods.alignment.rescaled_view import Rescaling
from mvtensor.methods.alignment.view_profile import ViewProfile, scaled_rows
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.scaling import Scaler

# A smaller cohort cannot show its scale, apart from what kinds of sample it holds.
FEWEST_TO_ALIGN = 10
# With fewer features, the pooled values tell the kind of sample as much as the scale.
WIDE = 20
# If a smaller share of the features is absent, their means will do.
_WORTH_IMPUTING = 0.1
# In shares of the fitted variance. A new type lies up to about four away, and not this far.
_BEYOND_ANY_TYPE = 10.0
# A new type is high in some features and low in others, so its values beyond the fitted range
# cancel. In five cohorts, under a third of any one sample's values lay beyond it at all.
_ONE_SIDED = 0.4
# Features whose means are under this many deviations from 0 were centred on the cohort itself.
_CENTRED = 0.04
# A cluster shows if a cohort has this share of the fitted variance along its direction.
MOST_CONTRAST = 0.65


class Departure(NamedTuple):
    """How a cohort differs from any mixture of the fitted clusters, beyond chance."""

    shift: float
    """Its squared distance from them, as a share of the fitted variance."""
    stretch: float
    """The log of the factor by which its samples vary too much or too little."""
    has_ordinary: bool = True
    """Whether a fair number of its samples lie as near to a centroid as the fitted ones do."""

    @property
    def size(self) -> float:
        return self.shift + self.stretch**2

    @property
    def is_beyond_any_type(self) -> bool:
        return self.shift > _BEYOND_ANY_TYPE

    def exceeds(self, size: float) -> bool:
        return self.size > size or not self.has_ordinary

    @property
    def is_extreme(self) -> bool:
        return bool(self.is_beyond_any_type or self.stretch > np.log(2))


@dataclass(frozen=True)
class CohortView:
    """`values` are of some samples that have the view. `rows` gives their places in the cohort."""

    profile: ViewProfile
    scaler: Scaler
    values: np.ndarray
    rows: np.ndarray

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=0)

    @cached_property
    def quantiles(self) -> np.ndarray:
        return quantile_table(self.values)

    @cached_property
    def magnitude(self) -> float:
        """The typical size of the values that are not 0, over that of the fitted ones."""
        new, old = (abs(t[:, self.present]) for t in (self.quantiles, self.profile.quantiles))
        return (
            float(np.median(new[new > 0]) / np.median(old[old > 0]))
            if new.any() and old.any()
            else 1.0
        )

    @property
    def is_wide(self) -> bool:
        return bool(self.present.sum() >= WIDE)

    @cached_property
    def is_binary(self) -> bool:
        """Whether both cohorts hold only 0 and 1. Rare features then make any few rows look odd."""
        tables = self.values[~np.isnan(self.values)], self.profile.quantiles
        return all(np.isin(table, (0, 1)).all() for table in tables)

    @cached_property
    def unmapped(self) -> Rescaling:
        is_worth = len(self.values) and np.mean(~self.present) > _WORTH_IMPUTING
        return Rescaling(self.profile, self.scaler, ~self.present & bool(is_worth))

    @cached_property
    def pooled(self) -> Rescaling:
        tables = self.quantiles[:, self.present], self.profile.quantiles[:, self.present]
        return replace(self.unmapped, mapping=PooledMap.between(*tables))

    def by_feature(self, shares: np.ndarray | None = None) -> Rescaling:
        """For a cohort with those shares of the clusters, or else with the fitted ones."""
        scores = self.profile.scores_under(self.profile.shares if shares is None else shares)
        mapping = FeatureMap.between(self.quantiles, self.profile.quantiles, *scores)
        return replace(self.unmapped, mapping=mapping)

    def scaled(self, rescaling: Rescaling) -> np.ndarray:
        return scaled_rows(rescaling(self.values), self.scaler)

    def departure(self, rescaling: Rescaling) -> Departure:
        """If some samples are ordinary, they alone count: the others may be of a new type."""
        profile, scaled = self.profile, self.scaled(rescaling)[:, self.present].astype(float)
        # A row of zeros is the same in any unit.
        if (is_filled := np.nan_to_num(self.values).any(axis=1)).sum() >= FEWEST_MEMBERS:
            scaled = scaled[is_filled]
        total, within = (v[self.present].sum() for v in (profile.variances, profile.within))
        if not total:
            return Departure(0, 0)
        distances = profile.distances(scaled, self.present)
        labels, misfits = distances.argmin(axis=1), distances.min(axis=1)
        kept = misfits < 2 * within
        if not (has_ordinary := bool(kept.sum() >= max(FEWEST_MEMBERS, len(kept) / 10))):
            kept = misfits <= np.quantile(misfits, 0.9)
        residuals = scaled - profile.centroids[:, self.present][labels]
        offset = residuals[kept].mean(axis=0)
        shares = np.bincount(labels[kept], minlength=len(profile.counts)) / kept.sum()
        chance = within * (1 / kept.sum() + shares**2 @ (1 / profile.counts.clip(min=1)))
        shift = max(offset @ offset - 2 * chance - profile.batch_shift, 0) / total
        too_wide = np.quantile(squared_row_norms(residuals - offset), 0.1) / total
        # One cluster alone may be tighter than the mean of them all. Replicates of one sample are
        # far tighter, so that is extreme only if the values themselves are several times smaller.
        too_narrow = within / (2 * scaled.var(axis=0).sum() + 1e-30)
        too_narrow = min(too_narrow, max(3, (3 * self.magnitude) ** -2))
        return Departure(shift, np.log(max(too_wide, too_narrow, 1)) / 2, has_ordinary)

    @cached_property
    def departure_as_given(self) -> Departure:
        return self.departure(self.unmapped)

    @property
    def is_out_of_range(self) -> bool:
        """Whether many values lie beyond the fitted ones on one side, and the scaling shows it."""
        low, high = self.profile.quantiles[[0, -1]]
        excess = np.sum(self.values > high) - np.sum(self.values < low)
        is_one_sided = abs(excess) > _ONE_SIDED * np.sum(~np.isnan(self.values))
        return bool(self.is_wide and is_one_sided and self.departure_as_given.shift > 0)

    @property
    def is_plainly_off(self) -> bool:
        """Whether no new type of sample would explain the departure."""
        departure = self.departure_as_given
        if departure.is_extreme or self.is_centred or self.is_out_of_range:
            return True
        shares, expected = self.profile.shares, self.profile.contrasts
        is_far = self.is_wide and departure.shift > 1
        return is_far and bool(shares @ self._contrasts > MOST_CONTRAST * shares @ expected)

    def is_unlike(self, tolerated: float) -> bool:
        """A few samples differ much by chance, above all in a narrow view."""
        departure = self.departure_as_given
        if len(self.values) >= FEWEST_TO_ALIGN:
            return departure.shift > 1 if self.is_binary else departure.exceeds(tolerated)
        is_far = departure.shift > 1 if self.is_wide else departure.is_beyond_any_type
        return is_far and not self.is_binary

    @property
    def holds_all_clusters(self) -> bool:
        is_sizeable = self.profile.shares * len(self.values) >= FEWEST_MEMBERS
        is_shown = self._contrasts > MOST_CONTRAST * self.profile.contrasts
        return bool(is_sizeable.any() and is_shown[is_sizeable].all())

    @cached_property
    def _contrasts(self) -> np.ndarray:
        return self.profile.contrasts_in(self.scaled(self.by_feature()))

    @property
    def shares_as_given(self) -> np.ndarray:
        labels = self.profile.distances(self.scaled(self.unmapped)).argmin(axis=1)
        return np.bincount(labels, minlength=len(self.profile.counts)) / len(labels)

    @cached_property
    def is_centred(self) -> bool:
        """As z-scores and log ratios are, by the cohort's own means or medians."""
        if not (varies := self.quantiles[0] < self.quantiles[-1]).any():
            return False
        values = self.values[:, varies].astype(float)
        means = np.nanmean(values, axis=0) / np.nanstd(values, axis=0)
        # Copy numbers, say, have medians of 0 by nature.
        is_halved = _is_halved(self.quantiles[:, varies]) and not _is_halved(self.profile.quantiles)
        return bool(np.sqrt(np.mean(means**2)) < _CENTRED or is_halved)


def _is_halved(table: np.ndarray) -> bool:
    low, middle, high = table[[2, len(GRID) // 2, -3]]
    return bool(np.mean((low < 0) & (abs(middle) < _CENTRED * high)) > 0.5)
