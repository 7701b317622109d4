"""Some rows of stored views, kept from the first pass so that a summary needs no other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mvtensor.core.arrays import take_rows
from mvtensor.core.blocks import Block, Gathered
from mvtensor.core.data import is_stored
from mvtensor.core.types import Matrix, View

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 300, 5_000, 1_000_000


@dataclass
class Kept:
    """The sorted `rows` to keep. `survey` fills in those rows of the `views`."""

    rows: np.ndarray
    views: list[Matrix] = field(default_factory=list)

    @classmethod
    def planned_for(cls, views: Sequence[View]) -> Self | None:
        """None for views in memory, whose rows cost nothing to pick later."""
        if not any(map(is_stored, views)):
            return None
        n_rows, width = views[0].shape[0], sum(view.shape[1] for view in views)
        count = min(n_rows, max(min(_MOST_CELLS // width, _MOST_ROWS), _FEWEST_ROWS))
        return cls(np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False)))


def rows_in(block: Block, rows: np.ndarray | None) -> list[Gathered]:
    """Each view's part of the rows that lie in this block."""
    if rows is None:
        return []
    first, last = rows.searchsorted([block.start, block.start + block.n_rows])
    return [Gathered([take_rows(view, rows[first:last] - block.start)]) for view in block.views]
