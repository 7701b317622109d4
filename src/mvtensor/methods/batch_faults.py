"""What removing batches cannot mend: a view that failed in some, and batches that are clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData, select_rows
from mvtensor.core.data.rows import ABSENT
from mvtensor.core.errors import name_some
from mvtensor.methods.facts import factors_of
from mvtensor.ops.linalg import squared_row_norms

# A smaller batch cannot show a view's structure.
_FEWEST_ROWS = 15
# A failed view keeps under this share of its structure, beside the share that another view keeps.
_DULL = 0.75
# And it shows under this share of what the other views foretell.
_LOST = 0.25
# The leading directions, in which a view's structure is sought: this many, or a third of all.
_N_LEADING = 8
# Batches and clusters coincide if either tells the other for so many of the samples.
_NEARLY_ALL = 0.9


class Scored(Protocol):
    @property
    def scores(self) -> np.ndarray: ...

    @property
    def present(self) -> np.ndarray: ...


@dataclass(frozen=True)
class BatchScores:
    """Rows along each view's principal directions, less their batch's mean, and 0 if absent."""

    batches: np.ndarray
    scores: list[np.ndarray]
    present: list[np.ndarray]
    are_far_apart: bool
    """Whether in some view the batches differ by more than any direction varies within them."""

    @classmethod
    def of(cls, views: Sequence[Scored], batches: np.ndarray) -> "BatchScores":
        """`batches` numbers the batch of each of the views' first rows."""
        present, centred, are_far_apart = [v.present[: len(batches)] for v in views], [], False
        for view, has in zip(views, present, strict=True):
            scores = view.scores[: len(batches)] * has[:, None]
            means = pd.DataFrame(scores).groupby(np.where(has, batches, -1)).transform("mean")
            centred.append(scores - (between := means.to_numpy()))
            are_far_apart |= _strongest(between) > _strongest(centred[-1])
        return cls(batches, centred, present, are_far_apart)

    def failed(self) -> list[np.ndarray]:
        """For each view, the batches in which it is noise.

        There it lacks the structure that it has in other batches, although the other views
        foretell it. In a batch of one type, no view foretells any.
        """
        leading = [self._leading(*pair) for pair in zip(self.scores, self.present, strict=True)]
        structures = np.array(list(map(self._structure, self.scores, leading, self.present)))
        failed = []
        for index, has in enumerate(self.present):
            others = np.hstack([leading[0][:, :0], *leading[:index], *leading[index + 1 :]])
            elsewhere = np.fmax.reduce(np.delete(structures, index, axis=0), initial=0)
            is_dull = structures[index] < _DULL * elsewhere
            is_sound = has & (structures[index] > _DULL)[self.batches]
            if is_dull.any() and is_sound.sum() > 4 * others.shape[1] > 0:
                own = leading[index]
                foretold = others @ np.linalg.lstsq(others[is_sound], own[is_sound])[0]
                expected = self._mean_product(foretold, foretold, has)
                is_dull &= expected > _LOST / 2 * squared_row_norms(own[is_sound]).mean()
                is_dull &= self._mean_product(foretold, own, has) < _LOST * expected
                agreement = self._agreement(own, others, has)
                failed.append(is_dull & (agreement < _LOST / 2 * agreement.max()))
            else:
                failed.append(np.zeros(0, bool))
        return list(map(np.flatnonzero, failed))

    def _agreement(self, own: np.ndarray, others: np.ndarray, has: np.ndarray) -> np.ndarray:
        """The RV coefficient in each batch, less what chance gives."""
        found = []
        for batch in range(self.batches.max() + 1):
            left, right = (part[has & (self.batches == batch)] for part in (own, others))
            shared = np.sum((left.T @ right) ** 2) - squared_row_norms(left) @ squared_row_norms(
                right
            )
            sizes = np.linalg.norm(left.T @ left) * np.linalg.norm(right.T @ right)
            found.append(shared / (sizes + 1e-12))
        return np.array(found)

    def _mean_product(self, left: np.ndarray, right: np.ndarray, has: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.batches, np.einsum("ij,ij->i", left, right) * has)
        return sums / np.bincount(self.batches, has).clip(min=1)

    def _structure(self, scores: np.ndarray, leading: np.ndarray, has: np.ndarray) -> np.ndarray:
        """Of each batch, as a share of the most that any has. NaN where that cannot be told."""
        is_judged = np.bincount(self.batches, has) >= _FEWEST_ROWS
        if (n_leading := leading.shape[1]) < 2 or not is_judged.any():
            return np.full(len(is_judged), np.nan)
        # Noise, however loud, is as strong along the other directions as along the leading ones.
        energy, total = (self._mean_product(part, part, has) for part in (leading, scores))
        noise = (total - energy) * n_leading / (scores.shape[1] - n_leading)
        structure = np.where(is_judged, (energy - noise) / (energy + 1e-12), np.nan)
        return structure / max(np.nanmax(structure), 1e-12)

    def _leading(self, scores: np.ndarray, has: np.ndarray) -> np.ndarray:
        """Each batch has the same say in the directions, however loud its noise."""
        even = scores / np.sqrt(self._mean_product(scores, scores, has) + 1e-12)[self.batches, None]
        count = min(_N_LEADING, scores.shape[1] // 3)
        return scores @ np.linalg.eigh(even.T @ even)[1][:, ::-1][:, :count]


def _strongest(values: np.ndarray) -> float:
    return float(np.linalg.eigvalsh(values.T @ values).max(initial=0))


def failures_of(scores: BatchScores | None, batches: pd.Categorical | None) -> list[list[str]]:
    """For each view, the names of the batches in which it failed."""
    if scores is None or batches is None:
        return []
    return [list(batches.categories[failed]) for failed in scores.failed()]


def without_failed(
    data: MultiViewData, batches: pd.Categorical | None, failures: Sequence[Sequence[str]]
) -> MultiViewData:
    """The data, in which the samples of the batches that `failures` names for a view lack it."""
    if batches is None or not any(failures):
        return data
    rows = np.arange(data.n_samples)
    views = [
        select_rows(view, np.where(batches.isin(names), ABSENT, rows)) if names else view
        for view, names in zip(data.views, failures, strict=True)
    ]
    return replace(data, views=views)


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
