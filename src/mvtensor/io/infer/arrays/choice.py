"""Choosing the views among the matrices that have a side for each sample."""

from functools import cache
from string import digits

import numpy as np
from scipy import sparse

from mvtensor.core.data.rows import to_dense
from mvtensor.core.types import is_sparse
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.arrays import masks
from mvtensor.io.infer.arrays.variables import MOST_VIEWS, Variable, cells_of, is_whole
from mvtensor.io.names import in_numbered_order

_NEARLY = 0.95


def choose_views(pool: list[Variable], variables: list[Variable], n_samples: int) -> list[Variable]:
    """The best cell of matrices, or else every loose matrix with a side for each sample."""
    fitting = [v for v in pool if n_samples in v.shape and not v.is_index_table(n_samples)]
    # A test set as long as the training set holds other samples, not further views.
    shapes = {v.shape for v in fitting if not vocabulary.names_held_out(v.name)}
    fitting = [v for v in fitting if not (vocabulary.names_held_out(v.name) and v.shape in shapes)]
    loose = _without_copies([v for v in fitting if not v.group], n_samples)
    members = cells_of([variable for variable in variables if not variable.is_text])
    cells = [members[group] for group in cells_of(fitting)]
    n_views = {len(cell) for cell in cells} | {len(loose)}

    def is_mask(cell: list[Variable]) -> bool:
        return all(v.is_binary and min(v.shape) in n_views for v in cell)

    def merit(cell: list[Variable]) -> tuple[bool, bool]:
        return all(n_samples in v.shape for v in cell), any(v.sample_axis(n_samples) for v in cell)

    if several := [cell for cell in cells if len(cell) > 1 and not is_mask(cell)]:
        return max(several, key=merit)
    views = loose + [cell[0] for cell in cells if len(cell) == 1] or fitting or pool
    stems = {view.name.rstrip(digits) for view in views}
    series = [v for v in variables if not v.group and v.name.rstrip(digits) in stems - {v.name}]
    # A numbered view of another length is a mistake to report, not a variable to leave out.
    views += [v for v in series if v in pool and n_samples not in v.shape]
    views += [v for v in series if v.is_one_feature(n_samples)]
    views = _without_bookkeeping(views, n_samples)
    return in_numbered_order(views, lambda view: view.name)


def _without_copies(views: list[Variable], n_samples: int) -> list[Variable]:
    """Drop a matrix that repeats an earlier one, or that joins all the others."""
    turned = {v: v.values.T if v.sample_axis(n_samples) == "columns" else v.values for v in views}

    @cache
    def start(view: Variable) -> np.ndarray:
        return to_dense((sparse.csr_array(rows) if is_sparse(rows := turned[view]) else rows)[:20])

    def is_copy(view: Variable, other: Variable) -> bool:
        a, b = turned[view], turned[other]
        if a.shape != b.shape or not np.array_equal(start(view), start(other), equal_nan=True):
            return False
        # Links between the samples, turned, are other links. MATLAB drops their empty last lines.
        are_links = _NEARLY <= a.shape[1] / n_samples <= 1 and (start(view) == 0).mean() > 0.5
        if are_links and view.shape != other.shape:
            return False
        if is_sparse(a) and is_sparse(b):
            return bool((a != b).nnz == 0)
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
            return np.array_equal(a, b, equal_nan=True)
        return bool(np.nan_to_num(start(view)).any())

    kept = [view for i, view in enumerate(views) if not any(is_copy(view, o) for o in views[:i])]
    for view in kept if len(kept) > 2 else ():
        others = [other for other in kept if other is not view]
        if turned[view].shape[1] == sum(turned[other].shape[1] for other in others):
            joined = np.sort(np.hstack([start(other) for other in others]))
            if np.array_equal(joined, np.sort(start(view)), equal_nan=True):
                return others
    return kept


def _without_bookkeeping(views: list[Variable], n_samples: int) -> list[Variable]:
    """Drop presence masks and tables of folds."""
    narrow = [v for v in views if min(v.shape) <= MOST_VIEWS and max(v.shape) == n_samples]
    folds = [v for v in narrow if vocabulary.names_split(v.name) and is_whole(v.probe)]
    folds = [view for view in folds if len(np.unique(view.probe)) <= MOST_VIEWS]
    views = [view for view in views if view not in folds] or views
    possible = masks.possible_masks(views, n_samples)
    real = [view for view in views if not any(view in mask.variables for mask in possible)]
    for mask in possible:
        others = [view for view in views if view not in mask.variables]
        is_one_a_view = mask.marks.shape[1] in (len(others), len(real))
        covers_all = mask.marks.any(axis=1).all() or not mask.marks.all(axis=1).any()
        if others and (vocabulary.names_mask(mask.name) or (is_one_a_view and covers_all)):
            views = others
    return views
