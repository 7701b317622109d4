"""The `kinds` setting, and telling a graph or distances from a square table of features."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import to_host
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.rows import loaded
from mvtensor.core.errors import InputError, name_some
from mvtensor.core.types import Matrix, View
from mvtensor.core.validation import check_choice
from mvtensor.ops.scaling import TABLE_KINDS

GRAPH, DISTANCES, COORDINATES = RELATION_KINDS = "graph", "distances", "coordinates"
KindsSetting: TypeAlias = str | Sequence[str | None] | Mapping[str, str | None] | None

# Smaller tables are often square, and even symmetric, by chance.
_FEWEST_SAMPLES = 8
_MOST_DENSE_ROWS = 1000
# A table of features is taken for a directed graph about once in e⁹ tables.
_EVIDENCE = 9


def declared_kinds(kinds: KindsSetting, view_names: Sequence[str]) -> list[str]:
    """Check the `kinds` setting, and spread it to one entry a view."""
    if isinstance(kinds, Mapping):
        if unknown := [name for name in kinds if name not in view_names]:
            known = name_some(view_names, 20)
            raise InputError(f"kinds names {name_some(unknown)}, but the views are {known}.")
        kinds = [kinds.get(name) for name in view_names]
    elif isinstance(kinds, str) or not isinstance(kinds, Sequence):
        kinds = [kinds] * len(view_names)
    if len(kinds) != len(view_names):
        raise InputError(f"kinds has {len(kinds)} entries for {len(view_names)} views.")
    spread = ["auto" if kind is None else kind for kind in kinds]
    for kind in spread:
        check_choice("kinds", kind, ("auto", *TABLE_KINDS, *RELATION_KINDS))
    return spread


def view_kinds(data: MultiViewData, kinds: KindsSetting = None) -> list[str]:
    """Each view's declared kind; else "graph" or "distances" if it is one; else "auto"."""
    declared = declared_kinds(kinds, data.view_names)
    return [
        _recognised(view, names_samples(columns, data.sample_ids)) if kind == "auto" else kind
        for kind, view, columns in zip(declared, data.views, data.feature_names, strict=True)
    ]


def names_samples(columns: Sequence[str] | None, sample_ids: np.ndarray | None) -> bool:
    """Whether most columns bear samples' IDs. Numbers may be mere positions, and do not count."""
    if columns is None or sample_ids is None or 2 * len(columns) < len(sample_ids):
        return False
    shared = {*columns} & {*map(str, sample_ids)}
    return 2 * sum(not name.isdigit() for name in shared) > len(columns)


def _recognised(view: View, has_sample_columns: bool) -> str:
    is_square = view.shape[0] == view.shape[1] >= _FEWEST_SAMPLES
    if not is_square:
        return GRAPH if has_sample_columns else "auto"
    matrix = _judged_part(view)
    if not (has_sample_columns or _is_over_samples(matrix)):
        return "auto"
    return DISTANCES if _holds_distances(matrix) else GRAPH


def _judged_part(view: View) -> sparse.csr_array:
    """All of a sparse matrix or the corner of a dense one, without the samples that lack it."""
    rows: Matrix = loaded(view[0:_MOST_DENSE_ROWS])
    if sparse.issparse(rows):
        rows = sparse.csr_array(view[0 : view.shape[0]], dtype=np.float64, copy=True)
    else:
        rows = to_host(rows)[:, :_MOST_DENSE_ROWS].astype(np.float64)
    present = np.flatnonzero(~absent_rows(rows))
    matrix = sparse.csr_array(rows)[present][:, present]
    np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
    matrix.eliminate_zeros()
    return matrix


def _is_over_samples(matrix: sparse.csr_array) -> bool:
    """Features have no reason to mirror the rows, or to differ on the diagonal."""
    n_rows, diagonal = matrix.shape[0], matrix.diagonal()
    links = matrix - sparse.diags_array(diagonal)
    if n_rows < _FEWEST_SAMPLES or not links.nnz or matrix.max() == matrix.min():
        return False
    if abs(links - links.T).sum() < 1e-3 * abs(links).sum():
        return True
    if links.min() < 0:
        return False
    stored = (links != 0).astype(np.float64)
    rows, columns = stored.sum(axis=1), stored.sum(axis=0)
    chances = (rows * columns / stored.nnz).clip(1e-9, 0.99)
    if not diagonal.any():
        return bool(np.log(n_rows) - np.log1p(-chances).sum() > _EVIDENCE)
    # Self-loops, or similarities that are highest between a sample and itself.
    is_highest = diagonal.all() and np.all(diagonal >= links.max(axis=1).toarray().ravel())
    n_tied = np.sum(links.data >= np.repeat(diagonal, np.diff(links.indptr)))
    return bool(is_highest and n_tied < 0.5 * n_rows**2)


def _holds_distances(matrix: sparse.csr_array) -> bool:
    """Samples whose rows are alike have a small distance, but a large affinity."""
    n_rows = matrix.shape[0]
    if 2 * matrix.nnz < n_rows * (n_rows - 1) or n_rows < 3 or matrix.min() < -1e-6 * matrix.max():
        return False
    if abs(matrix.diagonal()).max() > 1e-3 * matrix.max():
        return False
    step = 1 + n_rows // _MOST_DENSE_ROWS
    values = matrix[::step][:, ::step].toarray()
    off_diagonal = ~np.eye(len(values), dtype=bool)
    if len(np.unique(values[off_diagonal])) < 3:
        return False
    # The diagonal takes its row's mean, since a zero there would make every pair look opposed.
    np.fill_diagonal(values, values.sum(axis=1) / (len(values) - 1))
    values -= values.mean(axis=0)
    values -= values.mean(axis=1, keepdims=True)
    return bool(np.sum((values @ values.T * values)[off_diagonal]) < 0)
