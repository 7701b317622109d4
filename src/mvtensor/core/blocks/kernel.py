"""What a kernel receives and returns, and how the returns of two blocks combine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import device_of, like, namespace
from mvtensor.core.blocks.allocator import reuse_freed_pages
from mvtensor.core.blocks.layout import Layout
from mvtensor.core.blocks.spill import SpilledRows
from mvtensor.core.data.rows import densified, stacked
from mvtensor.core.types import Array, Matrix

Transform = Callable[[list[Matrix]], list[Matrix]]
# A block's first row number, and its rows of each view.
Piece = tuple[int, list[Matrix]]
# The arrays that each block keeps between sweeps, by the block's first row number.
States = dict[int, dict[str, Array]]
_KEPT_SHARE = 1 / 32


@dataclass(frozen=True)
class Block:
    """Consecutive rows of every view. A kernel may change `state`, and nothing else."""

    start: int
    views: list[Matrix]
    inputs: Any
    state: dict[str, Array]

    @property
    def n_rows(self) -> int:
        return int(self.views[0].shape[0])

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """Where in this block the given sorted row numbers lie, for those that do."""
        first, last = np.searchsorted(rows, [self.start, self.start + self.n_rows])
        return rows[first:last] - self.start


class Partial(NamedTuple):
    """What a kernel makes of one block, and what a sweep makes of them all.

    `sums` is anything with ``+``, or nested lists and tuples of such things; the blocks' sums are
    added in row order. `rows` holds arrays with a row a sample; they are joined end to end.
    """

    sums: Any = None
    rows: Sequence[Array] = ()


@dataclass(frozen=True)
class Largest:
    """A sum that keeps the larger number. One on a device stays there."""

    value: Any

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(namespace(self.value).maximum(self.value, other.value))


@dataclass(frozen=True)
class Gathered:
    """A sum that collects rows picked from each block."""

    pieces: list[Matrix]

    def __add__(self, other: "Gathered") -> "Gathered":
        return Gathered(self.pieces + other.pieces)

    def joined(self) -> Matrix:
        return stacked(self.pieces)


def add_sums(total: Any, more: Any) -> Any:
    if total is None:
        return more
    if type(total) in (list, tuple):
        return type(total)(add_sums(a, b) for a, b in zip(total, more, strict=True))
    return total + more


def combine(partials: Iterable[Partial], n_rows: int, spill: Layout | None = None) -> Partial:
    """Add the sums and join the rows, holding one block's result at a time.

    With `spill`, the arrays that are large beside its budget go to its scratch folder.
    """
    sums, filled = None, 0
    rows: Sequence[Array] = ()
    for partial in partials:
        sums = add_sums(sums, partial.sums)
        if not partial.rows:
            continue
        stop = filled + partial.rows[0].shape[0]
        if filled == 0 and stop == n_rows:
            rows = partial.rows
            continue
        rows = rows or [_empty_rows(piece, n_rows, spill) for piece in partial.rows]
        for whole, piece in zip(rows, partial.rows, strict=True):
            whole[filled:stop, ...] = piece
        filled = stop
    return Partial(sums, [r.mapped() if isinstance(r, SpilledRows) else r for r in rows])


def _empty_rows(piece: Array, n_rows: int, spill: Layout | None) -> Any:
    shape = (n_rows, *piece.shape[1:])
    if spill and np.prod(shape) * piece.itemsize > _KEPT_SHARE * spill.host_budget:
        return SpilledRows(spill.scratch, shape, piece.dtype)
    return namespace(piece).empty(shape, dtype=piece.dtype, device=device_of(piece))


class Cutter:
    """Turns the rows of a part, as they were read, into blocks that are ready for a kernel."""

    def __init__(self, model: Array, block_rows: int, steps: tuple[Transform, ...]) -> None:
        self.model, self.block_rows, self.steps = model, block_rows, steps

    def __call__(self, start: int, views: list[Matrix]) -> Iterator[Piece]:
        n_rows = views[0].shape[0]
        for first in range(0, n_rows, self.block_rows):
            rows = slice(first, min(first + self.block_rows, n_rows))
            block = [self._placed(v if n_rows <= self.block_rows else v[rows, :]) for v in views]
            for transform in self.steps:
                block = transform(block)
            yield start + first, block

    def _placed(self, view: Matrix) -> Matrix:
        if not sparse.issparse(view):
            return like(view, self.model, self.model.dtype)
        if namespace(self.model) is np:
            return sparse.csr_array(view).astype(self.model.dtype, copy=False)
        return like(densified(view), self.model, self.model.dtype)


class Job:
    """A kernel with its arguments. It is a plain class so that Dask does not look inside."""

    def __init__(self, kernel: Callable[..., Partial], arguments: tuple[object, ...]) -> None:
        self.kernel, self.arguments = kernel, arguments

    def run(
        self, pieces: Iterable[Piece], part: slice, inputs: Array | None, states: States
    ) -> Partial:
        """Sweep the blocks of one part. `inputs` has that part's rows."""
        reuse_freed_pages()

        def run_block(start: int, views: list[Matrix]) -> Partial:
            rows = slice(start - part.start, start - part.start + views[0].shape[0])
            own_inputs = None if inputs is None else inputs[rows, ...]
            block = Block(start, views, own_inputs, states.setdefault(start, {}))
            return self.kernel(block, *self.arguments)

        return combine((run_block(*piece) for piece in pieces), part.stop - part.start)
