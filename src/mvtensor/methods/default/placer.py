"""Placing any row in the fitted clusters, in one pass that works on a tile at a time.

Within a tile, arrays have a column for each row, so that every step runs along contiguous memory.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Gathered, Partial, row_spans
from mvtensor.core.data import MultiViewData
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.methods.default.correct import (
    MOST_ROWS,
    UNKNOWN,
    Correction,
    joined,
    map_batch,
    without_batches,
)
from mvtensor.methods.default.novelty_model import ORDINARY_LOG_ODDS, NoveltyModel
from mvtensor.methods.default.sampling import draw_sample
from mvtensor.methods.default.view_map import ViewMap
from mvtensor.ops.linalg import cross_product, energies, squared_row_norms
from mvtensor.ops.partition.tied_mixture import TiedMixture, probabilities
from mvtensor.ops.scaling import Scaler
from mvtensor.ops.scaling.gaps import Gaps, check_each_has_a_view, gaps_in

# These bound memory and time.
MOST_SUSPECTS, _TILE_CELLS = 1000, 2**18
# Fingerprints are about 1 in size. Those of one row differ by less than SAME, even through a file.
N_FINGERPRINTS, SAME = 6, 1e-3


class Placed(NamedTuple):
    """A row a sample. Where only labels and outputs are asked for, the rest is None."""

    labels: np.ndarray
    outputs: np.ndarray
    confidence: np.ndarray = None  # type: ignore[assignment]
    log_odds: np.ndarray = None  # type: ignore[assignment]
    """Of the novelty."""
    view_weights: np.ndarray = None  # type: ignore[assignment]


class Request(NamedTuple):
    n_outputs: int
    """How many columns of the embedding, and then of the representation."""
    with_details: bool = True
    with_fingerprints: bool = False
    """A few more outputs, which tell any two rows apart."""
    suspicious: float = np.inf
    """The log odds of novelty beyond which a pass brings a row's values back."""
    may_compile: bool = False
    """Whether the rows have no gaps, and are so many that loading a compiled loop pays."""


@dataclass(frozen=True)
class RowPlacer(ABC):
    """The pass over the rows. Models of earlier formats place a row in a way of their own."""

    view_maps: list[ViewMap]
    correction: Correction | None

    @cached_property
    def used(self) -> list[int]:
        """The views that count."""
        return [index for index, view_map in enumerate(self.view_maps) if view_map.width]

    @property
    def widths(self) -> list[int]:
        return [self.view_maps[index].width for index in self.used]

    def scores(self, scaled: list[Matrix]) -> list[np.ndarray]:
        """On the host, for the views that count."""
        pairs = zip(self.used, scaled, strict=True)
        return [to_host(self.view_maps[index].columns(view)).T for index, view in pairs]

    def assign(
        self,
        blocks: Blocks,
        data: MultiViewData,
        scalers: list[Scaler],
        batches: np.ndarray | None,
        request: Request,
    ) -> tuple[Placed, list[Gaps], list[Matrix]]:
        """Check and place unscaled rows. The last list has the suspects' numbers and views."""
        request = request._replace(may_compile=blocks.layout.is_worth_compiling)
        inputs, arguments = None if batches is None else batches[:, None], (self, scalers, request)
        ((gaps, viewless), suspects), rows = blocks.sweep(
            _place_block, data.view_names, *arguments, inputs=inputs, stage="Assigning", spill=True
        )
        check_each_has_a_view(viewless, data)
        return Placed(*rows), gaps, [gathered.joined() for gathered in suspects]

    def assign_new_batch(
        self, blocks: Blocks, data: MultiViewData, scalers: list[Scaler], request: Request
    ) -> Placed:
        """For the rows of one batch that the fit did not see."""
        assert self.correction is not None
        views = [view[:MOST_ROWS, :] for view in draw_sample(blocks, data, MOST_ROWS, 0)[0].views]
        present = [~scalers[index].lacking(views[index]) for index in self.used]
        if not np.any(present):
            return self.assign(blocks, data, scalers, None, request)[0]
        # A shifted batch may lie wholly beyond the limits.
        scaled = [replace(scalers[i], limits=None).apply(views[i]) for i in self.used]
        rows = joined(self.scores(scaled), np.column_stack(present))
        overall, correction, is_fitted = map_batch(self.correction, *rows)

        scalers, parts = list(scalers), np.split(overall, np.cumsum(self.widths)[:-1])
        for index, view, has, part in zip(self.used, scaled, present, parts, strict=True):
            weights = (has & is_fitted)[:, None] / max(np.sum(has & is_fitted), 1)
            mean = to_host(cross_product(view, like(weights, view)))[:, 0]
            # Outside the fitted directions no cluster differs, so the mean is the shift there.
            directions = self.view_maps[index].matrix
            shift = mean + (part - mean @ directions) @ np.linalg.pinv(directions)
            scalers[index] = scalers[index].shifted(shift)
        mapped = replace(self, correction=correction)
        return mapped.assign(blocks, data, scalers, np.zeros(blocks.n_rows, int), request)[0]

    @abstractmethod
    def place_rows(
        self, views: list[Matrix], scalers: list[Scaler], batches: np.ndarray, request: Request
    ) -> list[np.ndarray]:
        """The fields of `Placed`, for unscaled views in memory."""


@dataclass(frozen=True)
class Placer(RowPlacer):
    """All that is needed, beside the scalers, to label a row. It holds no result of any one row.

    The mixture lies in the `view_maps`' coordinates, and `labels` has each component's cluster.
    `centres` has each cluster's mean scores in each view that counts. A row's coordinates and
    memberships, times `projection`, give its embedding and then its representation.
    """

    mixture: TiedMixture
    labels: np.ndarray
    centres: list[np.ndarray]
    projection: np.ndarray
    novelty: NoveltyModel = None  # type: ignore[assignment]
    """It is fitted last, to the distances that the rest gives."""

    @cached_property
    def _views(self) -> list["_View"]:
        maps = (self.view_maps[index] for index in self.used)
        return list(map(_View.of, maps, self.mixture.whitenings, self.centres))

    def place_rows(
        self, views: list[Matrix], scalers: list[Scaler], batches: np.ndarray, request: Request
    ) -> list[np.ndarray]:
        is_folded = self.correction is None or not len(self.correction.shifts)

        def place_tile(rows: slice) -> list[np.ndarray]:
            scores, lengths, present = [], [], []
            for index, own in zip(self.used, self._views, strict=True):
                present.append(~scalers[index].lacking(raw := views[index][rows, :]))
                scaled, length = _scaled(scalers[index], raw, request)
                scores.append((own.folded if is_folded else self.view_maps[index]).columns(scaled))
                lengths += length
            has = np.column_stack(present)
            if not is_folded:
                scores = [to_host(part).T for part in scores]
                scores, lengths = self.turned(scores, lengths, has, batches[rows])
            return self.finish(*self.measure(scores, lengths, has, request))

        # Scalers with limits make sparse rows dense.
        dense = [i for i in self.used if scalers[i].limits is not None or not is_sparse(views[i])]
        cells = max([*self.widths, len(self.labels), *(views[i].shape[1] // 2 for i in dense)])
        tiles = map(place_tile, row_spans(views[0], cells, _TILE_CELLS))
        return list(map(np.concatenate, zip(*tiles, strict=True)))

    def turned(
        self, scores: list[Array], lengths: list[Array], present: np.ndarray, batches: np.ndarray
    ) -> tuple[list[Array], list[Array]]:
        """What the folded maps give, and the rows' squared lengths, once batches are removed."""
        moved, views = without_batches(self.correction, scores, present, batches), self._views
        lengths = [
            length + own.unit * (squared_row_norms(after) - squared_row_norms(before))
            for length, own, after, before in zip(lengths, views, moved, scores, strict=False)
        ]
        return [like(own.turn.T, x) @ x.T for own, x in zip(views, moved, strict=True)], lengths

    def measure(
        self, turned: list[Array], lengths: list[np.ndarray], present: np.ndarray, request: Request
    ) -> tuple[list[np.ndarray], np.ndarray | None]:
        """The first fields of `Placed`, and the distances that the novelty model takes."""
        xp, gains, distances = namespace(turned[0]), [], []
        for view, (own, part) in enumerate(zip(self._views, turned, strict=True)):
            sizes = xp.sqrt(like(own.variances, part) @ part**2 + own.folded.floor)
            part *= (gain := like(own.folded.length * present[:, view], part) / sizes)
            gains.append(gain)
            distances.append(self.mixture.distances(view, part))
        nearest = _largest(logs := self.mixture.log_densities(distances, present))
        labels = self.labels[to_host(nearest)]
        if not (request.with_details or request.n_outputs or request.with_fingerprints):
            return [labels, np.zeros((len(labels), 0), np.float32)], None
        outputs = self._outputs(turned, odds := probabilities(logs), present, request)
        if not request.with_details:
            return [labels, outputs], None
        clusters, confidence = like(labels, odds), xp.max(odds, axis=0)
        if len(self.labels) > len(set(self.labels)):
            is_own = like(self.labels[:, None], odds) == clusters
            confidence = xp.sum(xp.where(is_own, odds, 0.0), axis=0)
        found = _picked(distances, nearest)
        tables = [like(own.slopes, x) @ x for own, x in zip(self._views, turned, strict=True)]
        products = _picked(tables, clusters)
        for own, along, gain, length in zip(self._views, products, gains, lengths, strict=True):
            along = along / to_host(gain + 1e-30)
            found.append(length / own.unit - 2 * along + own.squares[labels])
        known = np.where(np.tile(present.T, (2, 1)), np.array(found, np.float32), np.nan)
        return [labels, outputs, to_host(confidence).clip(max=1)], known

    def finish(self, fields: list[np.ndarray], distances: np.ndarray | None) -> list[np.ndarray]:
        """A row far beyond the ordinary loses confidence, as does one with no view that counts."""
        if distances is None:
            return fields
        log_odds, trust = self.novelty.judge(distances)
        beyond = (log_odds / ORDINARY_LOG_ODDS - 1).clip(min=0)
        confidence = fields[2] / (1 + (2 * beyond) ** 2) * ~np.isnan(distances).all(axis=0)
        weights = np.zeros((len(self.view_maps), len(log_odds)), np.float32)
        weights[self.used] = np.where(trust.any(axis=0), trust, 1)
        weights[self.used] *= self.novelty.weights[: len(trust), None]
        return [*fields[:2], confidence, log_odds, (weights / weights.sum(axis=0)).T]

    def _outputs(
        self, points: list[Array], odds: Array, present: np.ndarray, request: Request
    ) -> np.ndarray:
        ends, rows = np.cumsum([x.shape[0] for x in points]), np.arange(len(self.projection))
        rates = np.arange(N_FINGERPRINTS * request.with_fingerprints) + 1
        waves = np.cos(np.outer(rows**2 + 1, rates)) * (rows < ends[-1])[:, None]
        *parts, last = np.split(np.hstack([self.projection[:, : request.n_outputs], waves]), ends)
        outputs = odds.T @ like(last, odds)
        for view, (part, point, has) in enumerate(zip(parts, points, present.T, strict=True)):
            outputs += point.T @ like(self._views[view].unwhitening @ part, odds)
            if not has.all():
                imputed = odds.T @ like(self.mixture.means[view] @ part, odds)
                outputs += imputed * like(1.0 - has[:, None], odds)
        return to_host(outputs)


class _View(NamedTuple):
    """A view's map, turned to the axes of the mixture's covariance and whitened along them."""

    folded: ViewMap
    turn: np.ndarray
    unwhitening: np.ndarray
    variances: np.ndarray
    unit: float
    """The squared length, in the scaled view, of a score of 1."""
    slopes: np.ndarray
    squares: np.ndarray
    """With `slopes`, they give the distances to the clusters' centres."""

    @classmethod
    def of(cls, plain: ViewMap, whitening: np.ndarray, centres: np.ndarray) -> "_View":
        turn, variances = plain.rotation @ whitening, 1 / squared_row_norms(whitening.T)
        folded = ViewMap(plain.matrix @ turn, plain.offset @ turn, plain.floor, plain.length)
        unit, slopes = 1 / np.sum(plain.matrix[:, 0] ** 2), centres @ np.linalg.pinv(turn).T
        squares = squared_row_norms(slopes @ turn.T)
        return cls(folded, turn, (whitening * variances).T, variances, unit, slopes, squares)


def _scaled(scaler: Scaler, view: Matrix, request: Request) -> tuple[Matrix, list[np.ndarray]]:
    """With the rows' squared lengths in a list, if details are wanted."""
    if not (request.may_compile and scaler.is_affine) or is_sparse(view):
        scaled = scaler.apply(view)
        return scaled, [energies(scaled)] if request.with_details else []
    from mvtensor.ops.row_loops import apply_affine

    scaled, lengths = apply_affine(scaler, view)
    return scaled, [lengths] * request.with_details


def _largest(table: Array) -> Array:
    """The row of each column's largest cell. NumPy's `argmax` would transpose the table first."""
    if (xp := namespace(table)) is not np:
        return xp.argmax(table, axis=0)
    is_largest, to_end = table == table.max(axis=0), np.arange(len(table), dtype=np.int32)[::-1]
    return len(table) - 1 - np.max(is_largest * to_end[:, None], axis=0).astype(int)


def _picked(tables: list[Array], rows: Array) -> list[np.ndarray]:
    """One cell of each column, from each table."""
    xp, n_columns = namespace(rows), rows.shape[0]
    cells = rows * n_columns + like(np.arange(n_columns), rows)
    return [to_host(xp.take(xp.reshape(table, (-1,)), cells)) for table in tables]


def _place_block(
    block: Block, names: list[str], placer: RowPlacer, scalers: list[Scaler], request: Request
) -> Partial:
    gaps, suspects = gaps_in(block, names), []
    batches = np.full(block.n_rows, UNKNOWN) if block.inputs is None else block.inputs[:, 0]
    has_gaps = not all(view.is_whole(block.n_rows) for view in gaps[0])
    request = request._replace(may_compile=request.may_compile and not has_gaps)
    fields = placer.place_rows(block.views, scalers, batches, request)
    if np.isfinite(request.suspicious):
        rows = np.flatnonzero(Placed(*fields).log_odds > request.suspicious)[:MOST_SUSPECTS]
        suspects = [block.start + rows, *(take_rows(view, rows) for view in block.views)]
    return Partial((gaps, [Gathered([part]) for part in suspects]), fields)
