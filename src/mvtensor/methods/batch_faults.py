"""What removing batches cannot mend: a view that failed in some, and batches that are clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData, select_rows
from mvtensor.core.data.rows import ABSENT
from mvtensor.core.errors import name_some
from mvtensor.methods.facts import factors_of
from mvtensor.methods.host_rows import host_rows, spread_rows
from mvtensor.ops.scaling import Scaler

# Of each batch. Fewer than the first cannot show a view's structure, and more add nothing.
_FEWEST_ROWS, _MOST_ROWS = 15, 150
# A failed view keeps under this share of its structure; sound batches of other types keep more.
_LOST = 0.25
# The leading directions, in which a view's structure is sought: this many, or a quarter of all.
_N_LEADING = 8
# Batches and clusters coincide if either tells the other for so many of the samples.
_NEARLY_ALL = 0.9


class BatchScores:
    """Some rows of each batch, along each view's principal directions, with NaN where absent."""

    def __init__(self, scores: list[np.ndarray], batches: np.ndarray) -> None:
        self.scores, self.batches = scores, batches

    @classmethod
    def of(
        cls,
        data: MultiViewData,
        batches: pd.Categorical,
        scalers: Sequence[Scaler],
        directions: Sequence[np.ndarray],
    ) -> "BatchScores":
        members = pd.Series(batches.codes).groupby(batches.codes).indices.values()
        rows = np.sort(np.concatenate([spread_rows(own, _MOST_ROWS) for own in members]))
        scores = []
        for view, scaler, matrix in zip(data.views, scalers, directions, strict=True):
            picked = host_rows(view, rows)
            lacking = scaler.lacking(picked)[:, None]
            scores.append(np.where(lacking, np.nan, scaler.apply(picked) @ matrix))
        return cls(scores, np.asarray(batches.codes)[rows])

    def failed(self) -> np.ndarray:
        """Marks, in a row for each batch, the views that are noise in it.

        Such a view lacks the structure that it has in other batches, although the other views
        foretell it there. In a batch of one type, no view foretells any.
        """
        failed = np.zeros((self.batches.max() + 1, len(self.scores)), bool)
        centred = [part - self._batch_means(part) for part in self.scores]
        leading = [_leading(np.nan_to_num(part)) for part in centred]
        for index, part in enumerate(centred):
            others = np.hstack([part[:, :0], *leading[:index], *leading[index + 1 :]])
            if leading[index].size and others.size:
                failed[:, index] = self._failed_in(part, leading[index], others)
        return failed

    def _failed_in(self, scores: np.ndarray, leading: np.ndarray, others: np.ndarray) -> np.ndarray:
        has, n_batches = ~np.isnan(scores[:, 0]), self.batches.max() + 1
        batches, scores, leading, others = (a[has] for a in (self.batches, scores, leading, others))
        sizes = np.bincount(batches, minlength=n_batches)

        def energy(values: np.ndarray) -> np.ndarray:
            return np.bincount(batches, np.sum(values**2, axis=1), n_batches) / sizes.clip(min=1)

        # Noise, however loud, is as strong along the other directions as along the leading ones.
        n_leading, n_other = leading.shape[1], scores.shape[1] - leading.shape[1]
        noise = (energy(scores) - energy(leading)) * n_leading / n_other
        structure = (1 - noise / (energy(leading) + 1e-30)) * (sizes >= _FEWEST_ROWS)
        is_dull = (structure < 2 * _LOST * structure.max()) & (sizes >= _FEWEST_ROWS)
        is_sound = (~is_dull & (sizes >= _FEWEST_ROWS))[batches]
        if not is_dull.any() or is_sound.sum() < 4 * others.shape[1]:
            return np.zeros(n_batches, bool)
        foretold = others @ np.linalg.lstsq(others[is_sound], leading[is_sound])[0]
        expected = energy(foretold)
        shown = np.bincount(batches, np.sum(foretold * leading, axis=1), n_batches)
        usual = np.mean(np.sum(leading[is_sound] ** 2, axis=1))
        return is_dull & (expected > _LOST**2 * 2 * usual) & (shown < _LOST * expected * sizes)

    def _batch_means(self, scores: np.ndarray) -> np.ndarray:
        return pd.DataFrame(scores).groupby(self.batches).transform("mean").to_numpy()

    def are_far_apart(self) -> bool:
        """Whether in some view the batches differ by more than any direction varies within them."""
        for part in self.scores:
            if part.size and not np.isnan(part).all():
                means = self._batch_means(part)
                between, within = means - np.nanmean(part, axis=0), part - means
                if _strongest(between) > _strongest(within):
                    return True
        return False


def _leading(scores: np.ndarray) -> np.ndarray:
    count = min(_N_LEADING, scores.shape[1] // 4)
    return scores @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]


def _strongest(values: np.ndarray) -> float:
    return float(np.linalg.norm(np.nan_to_num(values), 2))


def without_failed(
    data: MultiViewData, batches: pd.Categorical, failures: Sequence[Sequence[str]]
) -> MultiViewData:
    """The data, in which the samples of the batches that `failures` names for a view lack it."""
    rows = np.arange(data.n_samples)
    views = [
        select_rows(view, np.where(batches.isin(names), ABSENT, rows)) if names else view
        for view, names in zip(data.views, failures, strict=False)
    ]
    return replace(data, views=views) if any(failures) else data


def failure_notices(view_names: Sequence[str], failures: Sequence[Sequence[str]]) -> Iterator[str]:
    for view, names in zip(view_names, failures, strict=False):
        if names:
            yield (
                f"View {view!r} failed in batch{'es' * (len(names) > 1)} {name_some(names)}: it "
                "is noise there, where the other views show differences that it shows elsewhere. "
                "Only the other views place those samples."
            )


def confounding_notices(
    batches: pd.Categorical, labels: np.ndarray, were_erased: bool
) -> Iterator[str]:
    """`were_erased` says that the batches were far apart, and that no clusters are left."""
    names = name_some(batches.categories)
    remedy = (
        "No method can tell such a batch effect from a real difference. Fit without the batch "
        "too, and compare."
    )
    if were_erased:
        yield (
            f"The batches ({names}) coincide with the only clusters that the data has, and "
            f"removing them erased those. {remedy}"
        )
        return
    for levels in factors_of(batches.categories).T:
        counts = pd.crosstab(labels, levels[batches.codes]).to_numpy()
        # Against the commonest batch or cluster, which is a good guess if it is nearly all.
        for table in (counts, counts.T):
            missed = len(labels) - table.max(axis=1).sum()
            if missed < (1 - _NEARLY_ALL) * (len(labels) - table.sum(axis=0).max()):
                yield (
                    f"The batches ({names}) coincide with the clusters, so removing them may "
                    f"have erased differences, or left an effect of theirs. {remedy}"
                )
                return
