"""How the default method placed new samples in formats 1 and 2."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from mvtensor.core.blocks import row_spans
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorWarning
from mvtensor.core.types import Matrix
from mvtensor.methods.alignment import FEWEST_TO_ALIGN, unlike_notice
from mvtensor.methods.alignment.view_profile import probe_of
from mvtensor.methods.default.correct import UNKNOWN, without_batches
from mvtensor.methods.default.placer import Request, RowPlacer
from mvtensor.methods.facts import Batch
from mvtensor.methods.host_rows import host_rows
from mvtensor.methods.state import Kind, ListOf, Maybe, OneOf, Record, Since, clusters_of, floats
from mvtensor.ops.graph import directed_graph, nearest_neighbours
from mvtensor.ops.linalg import energies
from mvtensor.ops.partition.tied_mixture import probabilities
from mvtensor.ops.scaling import CACHED_CELLS, Scaler

_N_CLOSEST, _N_VOTERS, _SAME = 5, 15, 1e-5
_N_MEASURES, _FAILED, _SOUND = 4, 0.1, 0.5
_TOO_FAR, _TOO_CLOSE, _TOO_ALIKE, _FEWEST_TO_COMPARE = 1.15, 0.1, 0.3, 25


class _Placement(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    expected: np.ndarray
    """Where the reference would have the point."""


@dataclass(frozen=True)
class Neighbourhood:
    """The fitted samples. A row takes the weighted mean of its nearest ones' results."""

    points: np.ndarray
    labels: np.ndarray
    memberships: np.ndarray
    embedding: np.ndarray

    def place(self, rows: np.ndarray, cells: np.ndarray) -> _Placement:
        """Distances count only the `cells` that a row has."""
        placement = _Placement(
            np.zeros(len(rows), int),
            np.zeros(len(rows), np.float32),
            np.zeros((len(rows), self.embedding.shape[1]), np.float32),
            np.zeros(rows.shape, np.float32),
        )
        patterns, pattern_of_row = np.unique(cells, axis=0, return_inverse=True)
        for index in np.flatnonzero(patterns.any(axis=1)):
            members = np.flatnonzero(pattern_of_row == index)
            found = nearest_neighbours(self.points * patterns[index], _N_VOTERS, rows[members])
            for whole, part in zip(placement, self._vote(*found), strict=True):
                whole[members] = part
        return placement

    def _vote(self, indices: np.ndarray, distances: np.ndarray) -> _Placement:
        weights = (distances[:, -1:] - distances + 1e-9) / (distances + _SAME)
        is_fitted = distances[:, 0] < _SAME
        weights[is_fitted, 1:] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        voters = directed_graph(indices, weights, len(self.points))
        shares = voters @ self.memberships
        labels = np.where(is_fitted, self.labels[indices[:, 0]], shares.argmax(axis=1))
        confidence = shares[np.arange(len(labels)), labels].clip(0, 1)
        others = np.where(is_fitted[:, None], np.roll(indices, -1, axis=1), indices)
        expected = self.points[others[:, :_N_CLOSEST]].mean(axis=1)
        return _Placement(labels, confidence, voters @ self.embedding, expected)


class Gaussians(NamedTuple):
    """`slopes` is `means` times the inverse of the shared covariance."""

    means: np.ndarray
    slopes: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Mixture:
    """Gaussians that each stand for the cluster in `labels`."""

    gaussians: Gaussians
    labels: np.ndarray
    projection: np.ndarray
    corrections: np.ndarray

    def place(self, rows: np.ndarray, cells: np.ndarray) -> _Placement:
        means, slopes, shares = self.gaussians
        odds = probabilities(
            slopes @ rows.T - (means * slopes) @ cells.T / 2 + np.log(shares)[:, None]
        )
        by_cluster, expected = np.eye(self.labels.max() + 1)[:, self.labels] @ odds, odds.T @ means
        embedding = np.where(cells, rows, expected) @ self.projection + odds.T @ self.corrections
        confidence = by_cluster.max(axis=0).clip(0, 1).astype(np.float32)
        return _Placement(
            by_cluster.argmax(axis=0), confidence, embedding.astype(np.float32), expected
        )


@dataclass(frozen=True)
class Ordinary:
    """The usual logarithms of four measures in each view, by which novelty is judged."""

    shares: list[np.ndarray]
    weights: np.ndarray
    middles: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    quantiles: np.ndarray
    misfit_limits: np.ndarray

    def judge(self, confidence: np.ndarray, deviations: np.ndarray) -> list[np.ndarray]:
        """The confidence that is left, and the log odds of the novelty."""
        weights = np.tile(self.weights, _N_MEASURES - 1)
        deviations = deviations[:, : len(weights)]
        excess = np.logaddexp(0, np.nan_to_num(deviations, nan=-np.inf))
        strangeness = excess @ weights / (~np.isnan(deviations) @ weights + 1e-30)
        novelty = np.interp(strangeness, self.quantiles, np.linspace(0, 1, len(self.quantiles)))
        middle, edge = np.quantile(self.quantiles, [0.5, 0.995])
        beyond = ((strangeness - edge) / (edge - middle + 1e-9)).clip(0, 1e6)
        return [x.astype(np.float32) for x in (confidence / (1 + 4 * beyond**2), logit(novelty))]

    def unlike(self, deviations: np.ndarray) -> Iterator[int]:
        """The views whose misfits are too large, too small or too alike."""
        misfits, spreads = (
            np.split(x, _N_MEASURES, axis=-1)[1] for x in (deviations, self.spreads)
        )
        for view, (column, usual) in enumerate(zip(misfits.T, self.misfit_limits, strict=True)):
            if not len(column := column[~np.isnan(column)]):
                continue
            # The median of a few rows varies by chance.
            is_sure = abs(median := np.median(column)) > usual + 6 / len(column) ** 0.75
            is_off = not np.log(_TOO_CLOSE) <= median * spreads[view] <= np.log(_TOO_FAR)
            is_alike = np.ptp(np.quantile(column, [0.1, 0.9])) < _TOO_ALIKE * usual
            if (is_sure and is_off) or (is_alike and len(column) >= _FEWEST_TO_COMPARE):
                yield view


@dataclass(frozen=True)
class Format2Placer(RowPlacer):
    """Format 1 has no `correction` and no `ordinary`. Its outputs are always the embedding."""

    reference: Neighbourhood | Mixture
    ordinary: Ordinary | None

    def place_rows(
        self, views: list[Matrix], scalers: list[Scaler], batches: np.ndarray, request: Request
    ) -> list[np.ndarray]:
        used = [(views[index], scalers[index]) for index in self.used]

        def place_tile(rows: slice) -> list[np.ndarray]:
            return self._place([(view[rows, :], scaler) for view, scaler in used], batches[rows])[0]

        dense_width = sum(len(scaler.fill) for _, scaler in used if scaler.limits is not None)
        spans = row_spans(views[0], max(sum(self.widths), dense_width // 4), CACHED_CELLS)
        return list(map(np.concatenate, zip(*map(place_tile, spans), strict=True)))

    def cohorts_to_map(self, data: MultiViewData, batch: Batch | None, align: bool) -> Batch | None:
        """Without profiles, a cohort can only be aligned by mapping it as a new batch."""
        if align and batch is None:
            batch = np.full(data.n_samples, "the cohort to align")
        if batch is not None and self.correction is None:
            raise InputError("This model was saved before batches could be aligned. Fit it again.")
        return batch

    def warn_if_unlike(
        self, data: MultiViewData, scalers: list[Scaler], batches: np.ndarray | None
    ) -> None:
        """The model has no profiles to judge a cohort by, but knows its usual misfits."""
        if self.ordinary is None:
            return
        rows = probe_of(np.arange(data.n_samples), max(view.shape[1] for view in data.views))
        used = [(host_rows(data.views[index], rows), scalers[index]) for index in self.used]
        codes = np.full(len(rows), UNKNOWN) if batches is None else batches[rows]
        if unlike := list(self.ordinary.unlike(self._place(used, codes)[1])):
            names = [data.view_names[self.used[position]] for position in unlike]
            notice = unlike_notice(names, can_align=data.n_samples >= FEWEST_TO_ALIGN)
            warnings.warn(notice, MvtensorWarning, stacklevel=4)

    def _place(
        self, used: list[tuple[Matrix, Scaler]], batches: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The fields of `Placed`, and the deviations that `Ordinary` judges."""
        present = np.column_stack([~scaler.lacking(view) for view, scaler in used])
        views = [scaler.apply(view) for view, scaler in used]
        maps = [self.view_maps[index] for index in self.used]
        scores = self.scores(views)
        corrected = without_batches(self.correction, scores, present, batches)
        moved = zip(maps, corrected, present.T, strict=True)
        rows = np.hstack([view_map.coordinates(part, has) for view_map, part, has in moved])
        cells = np.repeat(present, self.widths, axis=1)
        labels, confidence, embedding, expected = self.reference.place(rows, cells)
        confidence[~present.any(axis=1)] = 0
        if (ordinary := self.ordinary) is None:
            return [labels, embedding, confidence], np.zeros(0)

        totals = np.column_stack([energies(view) for view in views])
        signals = [part**2 @ shares for part, shares in zip(scores, ordinary.shares, strict=True)]
        misfits, starts = totals - np.column_stack(signals), np.cumsum([0, *self.widths[:-1]])
        gaps, offsets = (
            np.add.reduceat((rows - centre) ** 2, starts, axis=1)
            for centre in (expected, ordinary.middles[labels])
        )
        dullness = misfits / (totals - misfits).clip(min=0.02 * totals + 1e-30)
        logs = np.log(np.hstack([gaps, misfits, offsets, dullness]).clip(min=1e-30))
        deviations = (logs - ordinary.centres[labels]) / ordinary.spreads
        deviations[~np.tile(present, _N_MEASURES)] = np.nan
        worst = reduce(np.maximum, np.split(deviations, _N_MEASURES, axis=1))
        trust = np.fmax(1 / (1 + np.exp(np.minimum(worst, 20) - 3)), 0)
        # A view that failed for a row is set aside, if another is sound.
        is_failed = present & (trust < _FAILED) & (trust > _SOUND).any(axis=1, keepdims=True)
        if len(again := np.flatnonzero(is_failed.any(axis=1))):
            cells = np.repeat((present & ~is_failed)[again], self.widths, axis=1)
            placed = self.reference.place(rows[again] * cells, cells)
            labels[again], confidence[again], embedding[again], _ = placed
        return [labels, embedding, *ordinary.judge(confidence, deviations)], deviations


def format_2_placer(view_maps: Kind, correction: Kind) -> Record:
    """The stored form, given those of the parts that later formats have too."""
    neighbourhood = {
        "points": floats("landmarks", "coordinates"),
        "labels": clusters_of("landmarks"),
        "memberships": floats("landmarks", None),
        "embedding": floats("landmarks", "dimensions"),
    }
    gaussians = dict.fromkeys(("means", "slopes"), floats("Gaussians", "coordinates"))
    mixture: dict[str, Kind] = {
        "gaussians": Record(Gaussians, gaussians | {"shares": floats("Gaussians")}),
        "labels": clusters_of("Gaussians"),
        "projection": floats("coordinates", "dimensions"),
        "corrections": floats("Gaussians", "dimensions"),
    }
    ordinary: dict[str, Kind] = {
        "shares": ListOf(floats(None), "used views"),
        "weights": floats("used views"),
        "middles": floats("clusters", "coordinates"),
        "centres": floats("clusters", "measures"),
        "spreads": floats("measures"),
        "quantiles": floats(None),
        "misfit_limits": floats("used views"),
    }
    references = {
        "neighbourhood": Record(Neighbourhood, neighbourhood),
        "mixture": Record(Mixture, mixture),
    }
    fields: dict[str, Kind] = {
        "view_maps": view_maps,
        "reference": OneOf(references),
        "correction": correction,
        "ordinary": Since(2, Maybe(Record(Ordinary, ordinary)), default=None),
    }
    return Record(Format2Placer, fields)
