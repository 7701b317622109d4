"""Placing any row in the fitted clusters, in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mvtensor.core.arrays import like, namespace, take_rows, to_host
from mvtensor.core.blocks import Block, Blocks, Partial, row_spans
from mvtensor.core.types import Array, Matrix
from mvtensor.methods.default.correction import UNKNOWN, Correction
from mvtensor.methods.default.maps import ViewMap
from mvtensor.methods.default.novelty import N_MEASURES, Ordinary
from mvtensor.methods.default.references import Mixture, Neighbourhood, filled
from mvtensor.methods.default.scaling import energies
from mvtensor.ops.linalg import squared_row_norms
from mvtensor.ops.partition import Parts
from mvtensor.ops.scaling import CACHED_CELLS, Scaler

# A view is set aside for a row that it trusts so little, if another view trusts it well.
_FAILED, _SOUND = 0.1, 0.5


class Placed(NamedTuple):
    """A row a sample. `deviations` are as `Ordinary` gives them."""

    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    deviations: np.ndarray
    representation: np.ndarray


@dataclass(frozen=True)
class Placer:
    """All that is needed, beside the scalers, to label a row. Format 1 has only the first two."""

    view_maps: list[ViewMap]
    reference: Neighbourhood | Mixture
    correction: Correction | None = None
    ordinary: Ordinary | None = None

    @property
    def used(self) -> list[int]:
        """The views that count."""
        return [index for index, view_map in enumerate(self.view_maps) if view_map.width]

    @property
    def widths(self) -> list[int]:
        return [self.view_maps[index].width for index in self.used]

    def assign(
        self,
        blocks: Blocks,
        scalers: list[Scaler],
        batches: np.ndarray | None = None,
        axes: np.ndarray | None = None,
    ) -> Placed:
        """Place unscaled rows. A row with no view that counts has confidence 0.

        The representation has the rows' coordinates along the given `axes`.
        """
        inputs = None if batches is None else batches[:, None]
        swept = blocks.sweep(_place, self, scalers, axes, inputs=inputs, stage="Assigning")
        return Placed(*swept.rows)

    def place(
        self, views: list[Matrix], present: np.ndarray, batches: np.ndarray, axes: np.ndarray | None
    ) -> Placed:
        """For the scaled views that count."""
        maps = [self.view_maps[index] for index in self.used]
        scores = [view_map.scores(view) for view_map, view in zip(maps, views, strict=True)]
        pairs = zip(maps, self._corrected(scores, present, batches), present.T, strict=True)
        rows = [view_map.coordinates(part, has) for view_map, part, has in pairs]
        parts = Parts(namespace(rows[0]).concat(rows, axis=1), present, self.widths)
        labels, confidence, embedding, expected = self.reference.place(parts)
        confidence[~present.any(axis=1)] = 0
        representation = deviations = np.zeros((len(labels), 0), np.float32)
        if axes is not None and axes.size:
            representation = to_host(filled(parts, expected) @ like(axes, expected))
        if self.ordinary is not None:
            totals = np.array([energies(view) for view in views])
            signals = zip(scores, self.ordinary.shares, strict=True)
            misfits = totals - np.array([to_host(part**2) @ shares for part, shares in signals])
            measured = measures(parts, expected, totals, misfits, self.ordinary.middles[labels])
            deviations = self.ordinary.deviations(measured, labels)
            trust = self.ordinary.trust(deviations)
            is_failed = present & (trust < _FAILED) & (trust > _SOUND).any(axis=1, keepdims=True)
            if len(again := np.unique(np.nonzero(is_failed)[0])):
                rest = Parts(
                    take_rows(parts.rows, again), (present & ~is_failed)[again], self.widths
                )
                rest = Parts(rest.rows * rest.cells_present(), rest.present, self.widths)
                labels[again], confidence[again], embedding[again], _ = self.reference.place(rest)
        return Placed(labels, confidence, embedding, deviations, representation)

    def _corrected(
        self, scores: list[Array], present: np.ndarray, batches: np.ndarray
    ) -> list[Array]:
        if self.correction is None or not len(self.correction.shifts):
            return scores
        cells = np.repeat(present, self.widths, axis=1).astype(np.float32)
        joined = self.correction.apply(
            np.hstack(list(map(to_host, scores))) * cells, cells, batches
        )
        return [like(part, scores[0]) for part in np.split(joined, np.cumsum(self.widths)[:-1], 1)]


def measures(
    parts: Parts, expected: Array, totals: np.ndarray, misfits: np.ndarray, middles: np.ndarray
) -> np.ndarray:
    """As `Ordinary` takes them, with NaN where a row lacks the view.

    `totals` has the squared lengths of the scaled views, and `middles` that of each row's cluster.
    """
    gaps, offsets = (
        [to_host(squared_row_norms(differences[:, run])) for run in parts.runs]
        for differences in (parts.rows - expected, parts.rows - like(middles, expected))
    )
    dullness = misfits / (totals - misfits).clip(min=0.02 * totals + 1e-30)
    measured = np.column_stack([*gaps, *misfits, *offsets, *dullness])
    return np.where(np.tile(parts.present, N_MEASURES), measured, np.nan)


def _place(block: Block, placer: Placer, scalers: list[Scaler], axes: np.ndarray | None) -> Partial:
    batches = None if block.inputs is None else to_host(block.inputs)[:, 0]
    return Partial(rows=list(place_rows(placer, scalers, block.views, batches, axes)))


def place_rows(
    placer: Placer,
    scalers: list[Scaler],
    views: Sequence[Matrix],
    batches: np.ndarray | None,
    axes: np.ndarray | None,
) -> Placed:
    """For unscaled views in memory."""
    codes = np.full(views[0].shape[0], UNKNOWN) if batches is None else batches
    used = [(views[index], scalers[index]) for index in placer.used]

    def place_span(rows: slice) -> Placed:
        present = np.column_stack([~scaler.lacking(view[rows, :]) for view, scaler in used])
        scaled = [scaler.apply(view[rows, :]) for view, scaler in used]
        return placer.place(scaled, present, codes[rows], axes)

    # Scalers with limits make sparse rows dense.
    dense_width = sum(len(scaler.fill) for _, scaler in used if scaler.limits is not None)
    spans = row_spans(views[0], max(sum(placer.widths), dense_width // 4), CACHED_CELLS)
    return Placed(*map(np.concatenate, zip(*map(place_span, spans), strict=True)))
