"""The interface that solvers are written against."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mvtensor.core import progress
from mvtensor.core.arrays import like, take_rows
from mvtensor.core.blocks.kernel import Block, Cutter, Gathered, Job, Partial, Piece, combine
from mvtensor.core.blocks.layout import Layout
from mvtensor.core.data import is_stored
from mvtensor.core.types import Array, Matrix, View


class Blocks(ABC):
    """The rows of all views, in blocks.

    A block's views are floating arrays of one type on one device, or CSR arrays on the host.
    Kernels and transforms must be picklable, since they may run in another process.
    """

    def __init__(self, views: list[View], layout: Layout) -> None:
        self.layout = layout
        self.n_rows = int(views[0].shape[0])
        self.widths = [int(view.shape[1]) for view in views]
        self._views = views
        self._cut = Cutter(layout.model, layout.block_rows, ())
        self._cache: dict[int, list[Piece]] | None = None

    def place(self, values: ArrayLike, dtype: object = None) -> Array:
        """`values` on the blocks' device and, if floating, in their type."""
        return like(values, self.layout.model, dtype)

    def map(self, transform: Callable[[list[Matrix]], list[Matrix]]) -> Self:
        """The same rows, with `transform` applied to each block's views as a sweep reads it."""
        mapped = copy.copy(self)
        mapped._cut = Cutter(self._cut.model, self._cut.block_rows, (*self._cut.steps, transform))
        mapped._cache = None
        return mapped

    def cached(self) -> Self:
        """The same rows, kept after the next sweep if there is room. For many sweeps."""
        cached = copy.copy(self)
        if cached._cache is None and self._has_room_for_cache():
            cached._cache = {}
        return cached

    def sweep(
        self,
        kernel: Callable[..., Partial],
        *arguments: object,
        inputs: Array | None = None,
        stateful: bool = False,
        stage: str | None = None,
        spill: bool = False,
    ) -> Partial:
        """Call ``kernel(block, *arguments)`` on every block, and combine what comes back.

        `inputs` has a row a sample, and each block receives its own. Blocks keep their `state`
        from one `stateful` sweep to the next. `stage` names the sweep on the progress bar.
        With `spill`, large NumPy results for views on disk are mapped from the scratch folder.
        """
        layout = self.layout if spill and any(map(is_stored, self._views)) else None
        with closing(self._run(Job(kernel, arguments), inputs, stateful)) as partials:
            return combine(self._reported(partials, stage), self.n_rows, layout)

    def take(self, rows: np.ndarray) -> list[Matrix]:
        """The given sorted rows of each view, in one pass."""
        return [gathered.joined() for gathered in self.sweep(_take, rows).sums]

    def _reported(self, partials: Iterable[Partial], stage: str | None) -> Iterator[Partial]:
        for done, partial in enumerate(partials, 1):
            if stage:
                progress.report(stage, done, len(self.layout.parts))
            yield partial

    @abstractmethod
    def _has_room_for_cache(self) -> bool: ...

    @abstractmethod
    def _run(
        self, job: Job, inputs: Array | None, stateful: bool
    ) -> Generator[Partial, None, None]:
        """The result of each part, in row order."""


def _take(block: Block, rows: np.ndarray) -> Partial:
    return Partial([Gathered([take_rows(view, block.positions(rows))]) for view in block.views])
