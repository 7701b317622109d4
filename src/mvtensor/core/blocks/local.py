"""Sweeps in this process, over views in memory or on disk."""

from collections.abc import Generator, Iterable

from mvtensor.core.blocks.base import Blocks
from mvtensor.core.blocks.kernel import Job, Partial, Piece
from mvtensor.core.blocks.layout import Layout
from mvtensor.core.blocks.sources import read_rows
from mvtensor.core.blocks.state import StateStore
from mvtensor.core.blocks.threads import map_ordered
from mvtensor.core.types import Array, View


class LocalBlocks(Blocks):
    def __init__(self, views: list[View], layout: Layout, states: StateStore) -> None:
        super().__init__(views, layout)
        self._states = states

    def _has_room_for_cache(self) -> bool:
        return self.layout.input_bytes + self.layout.state_bytes <= self.layout.budget

    def _run(
        self, job: Job, inputs: Array | None, stateful: bool
    ) -> Generator[Partial, None, None]:
        def run_part(part: slice) -> Partial:
            states = self._states.load(part.start, self.layout.model) if stateful else {}
            own_inputs = None if inputs is None else inputs[part, ...]
            partial = job.run(self._pieces(part), part, own_inputs, states)
            if stateful:
                self._states.save(part.start, states)
            return partial

        return map_ordered(run_part, self.layout.parts, self.layout.model)

    def _pieces(self, part: slice) -> Iterable[Piece]:
        if self._cache is not None and part.start in self._cache:
            return self._cache[part.start]
        pieces = self._cut(part.start, [read_rows(view, part) for view in self._views])
        if self._cache is None:
            return pieces
        return self._cache.setdefault(part.start, list(pieces))
