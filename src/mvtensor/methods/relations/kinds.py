"""Telling a graph or distances from a square table of features."""

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import to_host
from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.data.rows import loaded
from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, View
from mvtensor.core.validation import check_choice
from mvtensor.ops.scaling import TABLE_KINDS

GRAPH, DISTANCES, COORDINATES = RELATION_KINDS = "graph", "distances", "coordinates"

# Smaller tables are often square, and even symmetric, by chance.
_FEWEST_SAMPLES = 8
_MOST_DENSE_ROWS = 1000
# A table of features is taken for a directed graph about once in e⁹ tables.
_EVIDENCE = 9


def view_kinds(data: MultiViewData) -> list[str]:
    """Each view's declared kind; else "graph" or "distances" if it is one; else "auto"."""
    for kind in data.kinds.values():
        check_choice("kinds", kind, ("auto", *TABLE_KINDS, *RELATION_KINDS))
    return [
        data.kinds.get(name) or _recognised(view, name in data.pairwise)
        for name, view in zip(data.view_names, data.views, strict=True)
    ]


def check_graph(name: str, view: View) -> None:
    if _holds_distances(_judged_part(view)):
        raise InputError(
            f"View {name!r} is declared as a graph, but its values are smallest between samples "
            'that are alike. Its kind is "distances".'
        )


def has_few_distances(view: View) -> bool:
    """Whether only each sample's neighbours have one, as in an AnnData's obsp["distances"]."""
    matrix = _judged_part(view)
    return bool(4 * matrix.nnz < matrix.shape[0] * (matrix.shape[0] - 1))


def is_symmetric(view: View) -> bool:
    return _is_symmetric(_judged_part(view))


def _is_symmetric(matrix: sparse.csr_array) -> bool:
    return bool(abs(matrix - matrix.T).sum() <= 1e-3 * abs(matrix).sum())


def _recognised(view: View, is_pairwise: bool) -> str:
    if not is_pairwise and not view.shape[0] == view.shape[1] >= _FEWEST_SAMPLES:
        return "auto"
    matrix = _judged_part(view)
    if not (is_pairwise or _is_over_samples(matrix)):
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
    if _is_symmetric(links):
        return True
    if links.min() < 0:
        return False
    if _is_triangle(links) and links.nnz > 2 * _EVIDENCE:
        return True
    stored = (links != 0).astype(np.float64)
    rows, columns = stored.sum(axis=1), stored.sum(axis=0)
    chances = (rows * columns / stored.nnz).clip(1e-9, 0.99)
    if not diagonal.any():
        return bool(np.log(n_rows) - np.log1p(-chances).sum() > _EVIDENCE)
    # Self-loops, or similarities that are highest between a sample and itself.
    is_highest = diagonal.all() and np.all(diagonal >= links.max(axis=1).toarray().ravel())
    n_tied = np.sum(links.data >= np.repeat(diagonal, np.diff(links.indptr)))
    return bool(is_highest and n_tied < 0.5 * n_rows**2)


def _is_triangle(matrix: sparse.csr_array) -> bool:
    return not sparse.triu(matrix, 1).nnz or not sparse.tril(matrix, -1).nnz


def _holds_distances(matrix: sparse.csr_array) -> bool:
    """Samples whose rows are alike have a small distance, but a large affinity."""
    n_rows = matrix.shape[0]
    if _is_triangle(matrix):
        matrix = matrix + matrix.T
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
