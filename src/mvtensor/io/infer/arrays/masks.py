"""Presence masks: tables of samples × views that mark which views each sample has."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse

from mvtensor.core.data.rows import ABSENT, select_rows
from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io.contents import RawView
from mvtensor.io.infer.arrays.variables import MOST_VIEWS, Variable, cells_of, is_whole, named
from mvtensor.io.options import NONE, Reading

_BLOCK_CELLS = 2**22
_FEWEST_MEASURED, _MOST_PROBED = 4, 2000
# Indices that reach far beyond the rows held are something else, such as catalogue numbers.
_MOST_SAMPLES_A_ROW = 2


@dataclass
class Mask:
    """`positions` has the samples of each view, in the order that `variables` list them."""

    name: str
    variables: list[Variable]
    positions: list[np.ndarray]
    n_samples: int

    @cached_property
    def marks(self) -> np.ndarray:
        return np.column_stack([np.isin(np.arange(self.n_samples), p) for p in self.positions])

    @property
    def is_presence(self) -> bool:
        """Each sample has a view, and some have several. Classes mark each sample once."""
        return bool(self.marks.any(axis=1).all() and self.marks.sum() > self.n_samples)


def possible_masks(variables: list[Variable], n_samples: int | None = None) -> list[Mask]:
    """Each narrow matrix of 0 and 1, and each series of such vectors or of sample numbers."""
    masks, series = [], dict[tuple[str, int], list[Variable]]()
    for variable in (v for v in variables if n_samples in (None, *v.shape) and v.is_binary):
        if variable.is_vector:
            stem = variable.group or variable.name.rstrip("0123456789")
            series.setdefault((stem, len(variable.values)), []).append(variable)
        elif min(variable.shape) <= MOST_VIEWS:
            positions = list(map(np.flatnonzero, variable.tall.T == 1))
            masks.append(Mask(variable.name, [variable], positions, len(variable.tall)))
    for (stem, length), members in series.items():
        masks.append(Mask(stem, members, [np.flatnonzero(v.values == 1) for v in members], length))
    for name, cell in cells_of(variables).items():
        if listed := _as_positions(cell):
            masks.append(Mask(name, cell, listed, 1 + max(rows.max() for rows in listed)))
    return [m for m in masks if len(m.positions) > 1 and n_samples in (None, m.n_samples)]


def _as_positions(cell: list[Variable]) -> list[np.ndarray] | None:
    """The positions, from 0, if each member lists some of the samples once."""
    if not all(v.is_vector and is_whole(v.values) and np.isfinite(v.values).all() for v in cell):
        return None
    listed = np.concatenate([variable.values for variable in cell])
    if listed.min() not in (0, 1) or listed.max() > _MOST_SAMPLES_A_ROW * len(listed):
        return None
    positions = [variable.values.astype(np.int64) - int(listed.min()) for variable in cell]
    return positions if all(len(np.unique(rows)) == len(rows) for rows in positions) else None


def place_by_mask(variables: list[Variable], place: str, reading: Reading) -> list[Variable]:
    """Give views that hold only their own samples a row for every sample."""
    cells = cells_of(variables).values()
    masks = possible_masks(variables) if cells and reading.mask != NONE else []
    # Lists come first, since only they can give the rows another order.
    for mask, views in product(sorted(masks, key=lambda mask: mask.variables[0].is_binary), cells):
        pairs = list(zip(views, mask.positions, strict=False))
        are_listed = all(not v.is_vector and len(rows) in v.shape for v, rows in pairs)
        are_short = any(mask.n_samples not in view.shape for view in views)
        is_plausible = mask.is_presence or not mask.variables[0].is_binary
        if is_plausible and len(views) == len(mask.positions) and are_listed and are_short:
            placed = {view: _placed(view, rows, mask.n_samples) for view, rows in pairs}
            reason = f"{mask.name!r} lists the samples that each view has"
            reading.guess(place, "--mask", mask.name, reason, undo="--mask none")
            return [placed.get(v, v) for v in variables if v not in mask.variables]
    return variables


def _placed(view: Variable, positions: np.ndarray, n_samples: int) -> Variable:
    values = view.values if view.shape[0] == len(positions) else view.values.T
    rows = np.full(n_samples, ABSENT)
    rows[positions] = np.arange(len(positions))
    return replace(view, values=select_rows(values, rows))


def _presence(mask: Mask, blank: list[np.ndarray]) -> list[np.ndarray] | None:
    """Who has each view, if the views' blank rows bear the mask out. 1 may mean either."""
    for marks in (mask.marks, ~mask.marks):
        if marks.all() or not marks.any(axis=1).all():
            continue
        if marks.shape[1] == len(blank) and (marks | np.column_stack(blank)).all():
            return list(marks.T)
        # The views may be in another order, or only some of those that the mask covers.
        matched = all((marks != rows[:, None]).all(axis=0).any() for rows in blank)
        if matched and any(rows.any() for rows in blank):
            return [~rows for rows in blank]
    return None


def _blank_rows(values: View) -> np.ndarray:
    """Mark the rows that hold nothing but zeros and NaN."""
    step = values.shape[0] if sparse.issparse(values) else max(1, _BLOCK_CELLS // values.shape[1])
    blocks = (values[start : start + step] for start in range(0, values.shape[0], step))
    return np.concatenate([np.ravel((abs(block) > 0).sum(axis=1) == 0) for block in blocks])


def apply_mask(
    beside: list[Variable], views: list[RawView], n_samples: int, place: str, reading: Reading
) -> list[Variable]:
    """Mark the absent samples of each view, and give the variables of the mask that was used."""
    if reading.mask == NONE:
        return []
    masks = possible_masks([variable for variable in beside if variable.label_rank < 2], n_samples)
    reading.offer([mask.name for mask in masks], "mask")
    given = [mask for mask in masks if mask.name == reading.mask]
    tables = [view.values.T if view.samples_in == "columns" else view.values for view in views]
    blank = list(map(_blank_rows, tables)) if masks else []
    is_named = bool(given or named(beside, [reading.mask]))
    for mask in given if is_named else masks:
        present = _presence(mask, blank) or (list(mask.marks.T) if is_named else [])
        if len(present) == len(views):
            for view, rows in zip(views, present, strict=True):
                view.present = rows
            reason = f"{mask.name!r} marks which views each sample has"
            reading.guess(place, "--mask", mask.name, reason, undo="--mask none")
            return mask.variables
    if is_named:
        raise InputError(
            f"{place}: {reading.mask!r} is no mask. One holds only 0 and 1, with a row for each "
            f"of the {n_samples:,} samples and a column for each of the {len(views)} views."
        )
    likely = [mask for mask in masks if len(mask.positions) == len(views) and mask.is_presence]
    for mask in [m for m in likely if m.variables[0].classes is None and not m.marks.all()][:1]:
        reason = f"{mask.name!r} looks like a presence mask, but would hide data"
        reading.guess(place, "--mask", NONE, reason, undo=f"--mask {mask.name}", is_weak=True)
    for view, values in zip(views, tables, strict=True):
        _note_rows_of_zeros(view.place, values, reading)
    return []


def _note_rows_of_zeros(place: str, values: View, reading: Reading) -> None:
    """Among measurements, a row of zeros is most often a missing sample."""
    if isinstance(values, np.ndarray) and values.shape[1] >= _FEWEST_MEASURED:
        is_zero = values[:_MOST_PROBED, :_FEWEST_MEASURED] == 0
        blank = np.flatnonzero(is_zero.all(axis=1))
        if len(blank) > 1 and is_zero.sum() == is_zero[blank].size and not values[blank].any():
            reading.note(
                f"{place} is all zeros for some samples, such as number {blank[0] + 1}. They were "
                "kept as data; if they lack this view, save them as NaN."
            )
