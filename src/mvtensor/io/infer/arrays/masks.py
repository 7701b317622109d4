"""Presence masks: tables of samples × views that mark which views each sample has."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io.contents import RawView, to_dense
from mvtensor.io.infer.arrays.indices import as_positions, cells_of
from mvtensor.io.infer.arrays.variables import MOST_VIEWS, Variable
from mvtensor.io.options import NONE, Reading

_BLOCK_CELLS = 2**22
_FEWEST_MEASURED, _MOST_PROBED = 4, 2000


@dataclass(frozen=True)
class Mask:
    """`marks` is samples × views, and came from `variables`."""

    name: str
    variables: list[Variable]
    marks: np.ndarray


def possible_masks(variables: list[Variable], n_samples: int) -> list[Mask]:
    """Each narrow matrix of 0 and 1, and each series of such vectors or of sample numbers."""
    masks = []
    series: dict[str, list[Variable]] = {}
    for variable in variables:
        if n_samples not in variable.shape or not variable.is_binary:
            continue
        if variable.is_vector:
            stem = variable.group or variable.name.rstrip("0123456789")
            series.setdefault(stem, []).append(variable)
        elif min(variable.shape) <= MOST_VIEWS and max(variable.shape) == n_samples:
            marks = to_dense(variable.values) == 1
            marks = marks if len(marks) == n_samples else marks.T
            masks.append(Mask(variable.name, [variable], marks))
    for stem, members in series.items():
        if len(members) > 1:
            masks.append(Mask(stem, members, np.column_stack([v.values == 1 for v in members])))
    for name, cell in cells_of(variables).items():
        positions = as_positions(cell)
        if positions and max(rows.max() for rows in positions) == n_samples - 1:
            marks = np.column_stack([np.isin(np.arange(n_samples), rows) for rows in positions])
            masks.append(Mask(name, cell, marks))
    return masks


def presence(mask: Mask, blank: list[np.ndarray]) -> list[np.ndarray] | None:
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


def blank_rows(values: View) -> np.ndarray:
    """Mark the rows that hold nothing but zeros and NaN."""
    step = values.shape[0] if sparse.issparse(values) else max(1, _BLOCK_CELLS // values.shape[1])
    blocks = (values[start : start + step] for start in range(0, values.shape[0], step))
    return np.concatenate([np.ravel((abs(block) > 0).sum(axis=1) == 0) for block in blocks])


def apply_mask(
    masks: list[Mask], views: list[RawView], place: str, reading: Reading
) -> Mask | None:
    """Mark the absent samples of each view, and give the mask that was used."""
    named = [mask for mask in masks if mask.name == reading.mask]
    if reading.mask == NONE or not (masks := named or masks):
        return None
    blank = [blank_rows(v.values.T if v.samples_in == "columns" else v.values) for v in views]
    for mask in masks:
        present = presence(mask, blank)
        if present is None and named:
            if mask.marks.shape[1] != len(views):
                raise InputError(
                    f"{place}: the mask {mask.name!r} has {mask.marks.shape[1]} columns, but "
                    f"there are {len(views)} views. Name one view for each with --views."
                )
            present = list(mask.marks.T)
        if present is not None:
            for view, rows in zip(views, present, strict=True):
                view.present = rows
            reason = f"{mask.name!r} marks which views each sample has"
            reading.guess(place, "--mask", mask.name, reason, undo="--mask none")
            return mask
    for mask in masks:
        is_presence = mask.marks.any(axis=1).all() and mask.marks.sum(axis=1).max() > 1
        if mask.marks.shape[1] == len(views) and is_presence and mask.variables[0].classes is None:
            if not mask.marks.all():
                reason = f"{mask.name!r} looks like a presence mask, but would hide data"
                undo = f"--mask {mask.name}"
                reading.guess(place, "--mask", NONE, reason, undo=undo, is_weak=True)
            break
    return None


def note_rows_of_zeros(views: list[RawView], reading: Reading) -> None:
    """Among measurements, a row of zeros is most often a missing sample."""
    for view in views:
        values = view.values.T if view.samples_in == "columns" else view.values
        if isinstance(values, np.ndarray) and values.shape[1] >= _FEWEST_MEASURED:
            start = values[:_MOST_PROBED, :_FEWEST_MEASURED]
            is_zero = start == 0
            blank = np.flatnonzero(is_zero.all(axis=1))
            if len(blank) > 1 and is_zero.sum() == is_zero[blank].size and not values[blank].any():
                reading.note(
                    f"{view.place} is all zeros for some samples, such as number {blank[0] + 1}. "
                    "They were kept as data; if they lack this view, save them as NaN."
                )
