"""The checks that every value gets, and the count of those that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks import Block, Gathered
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.rows import to_dense
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import Matrix, is_sparse


@dataclass(frozen=True)
class Gaps:
    """Of one view: the samples that have it, and the NaN cells in their rows."""

    n_present: int
    n_missing_cells: int
    width: int

    def is_whole(self, n_rows: int) -> bool:
        return self.n_present == n_rows and not self.n_missing_cells

    def __add__(self, other: "Gaps") -> "Gaps":
        n_missing_cells = self.n_missing_cells + other.n_missing_cells
        return Gaps(self.n_present + other.n_present, n_missing_cells, self.width)


def gaps_in(block: Block, names: Sequence[str]) -> tuple[list[Gaps], Gathered]:
    """For a pass that has other work to do. With the rows that have no view at all."""
    gaps, viewless = [], np.ones(block.n_rows, bool)
    for name, view in zip(names, block.views, strict=True):
        cells, n_missing = view.data if is_sparse(view) else view, 0
        absent = np.zeros(block.n_rows, bool)
        if not _length(cells) < _largest_usable(view):
            xp, absent = namespace(cells), absent_rows(view)
            missing = xp.isnan(cells)
            extent = float(xp.max(xp.abs(xp.where(missing, 0.0, cells))))
            check_magnitudes(name, view, extent, block.start)
            n_marks = np.diff(view.indptr) @ absent if is_sparse(view) else None
            n_marks = absent.sum() * view.shape[1] if n_marks is None else n_marks
            n_missing = int(xp.count_nonzero(missing)) - int(n_marks)
        gaps.append(Gaps(block.n_rows - int(absent.sum()), n_missing, view.shape[1]))
        viewless &= absent
    return gaps, Gathered([block.start + np.flatnonzero(viewless)])


def _length(cells: Matrix) -> float:
    """It bounds every value, and is NaN if one is. BLAS finds it in a single pass."""
    xp = namespace(cells)
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.linalg.norm(cells) if xp is np else xp.linalg.vector_norm(cells))


def _largest_usable(view: Matrix) -> float:
    """Beyond this, sums of squares overflow."""
    return float(namespace(view).finfo(view.dtype).max) ** 0.4


def check_magnitudes(name: str, view: Matrix, extent: float, start: int) -> None:
    """`extent` is the largest absolute value of a block, and `start` its first row's number."""
    if extent > (limit := _largest_usable(view)):
        values = to_dense(view)
        row, column = np.argwhere(np.abs(values) > limit)[0]
        value = values[row, column]
        what = "an infinite value" if np.isinf(value) else f"a value too large to use, {value:g},"
        raise InputError(
            f"View {name!r} has {what} in row {start + row + 1:,}, column {column + 1:,} "
            "(counting from 1). If it stands for a missing value, make it NaN."
        )


def check_each_has_a_view(viewless: Gathered, data: MultiViewData) -> None:
    if len(rows := viewless.joined()):
        which = (
            f"The samples in rows {name_some(rows + 1)} (counting from 1)"
            if data.sample_ids is None
            else f"The samples {name_some(data.sample_ids[rows])}"
        )
        raise InputError(f"{which} have no value in any view. Remove them.")


def check_none_is_empty(counts: Sequence[int], names: Sequence[str]) -> None:
    """`counts` has the number of samples that have each view."""
    for name, count in zip(names, counts, strict=True):
        if not count:
            raise InputError(f"View {name!r} is empty: every value in it is missing.")
