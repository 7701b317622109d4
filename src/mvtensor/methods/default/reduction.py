"""Each scaled view in a few dozen coordinates, its leading principal directions."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf

from mvtensor.core.arrays import as_float64, like, namespace, take_rows, to_host
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.methods.default.scaling import ScaledView
from mvtensor.ops.linalg import CentredSparse, cross_product, dense, energies, stored_values

# Directions with less than this share of the largest variance are rounding noise in float32.
_SMALLEST_VARIANCE = 1e-5
# With more columns, rows seldom tie.
_MOST_TIED_COLUMNS = 12


@dataclass(frozen=True)
class ReducedView:
    """A view of the sample: ``scores = view @ directions − offset``, and zero where absent.

    All is in one unit, in which the first direction has variance 1.
    """

    scores: np.ndarray
    present: np.ndarray
    directions: np.ndarray
    offset: np.ndarray
    variances: np.ndarray
    noise_edge: float
    """The largest variance that the view's noise reaches by chance."""
    grain: np.ndarray
    """The covariance of a blur that would hide the steps of discrete columns."""

    @property
    def n_signal(self) -> int:
        return int(np.sum(self.variances > self.noise_edge))

    def blurred(self, n_rows: int) -> np.ndarray:
        """The first rows' scores, without the gaps between the levels of a few discrete columns."""
        scores = self.scores[:n_rows]
        if len(self.directions) > _MOST_TIED_COLUMNS or not self.grain.any():
            return scores
        return (scores + blur(self.grain, len(scores))).astype(np.float32)


def blur(grain: np.ndarray, n_rows: int) -> np.ndarray:
    """Noise of that covariance. It is always the same, since the rows' order is random."""
    variances, axes = np.linalg.eigh(grain)
    root = axes * np.sqrt(variances.clip(min=0)) @ axes.T
    return np.random.default_rng(1).standard_normal((n_rows, len(grain))) @ root


@dataclass(frozen=True)
class Reduce:
    """Projects a scaled view on its leading principal directions, and finds where noise begins."""

    n_directions: int = 50
    """Or two for each cluster, if that is more, up to 200. Further ones are noise in most data."""
    oversampling: int = 20
    """Spare directions, without which the last wanted ones come out poorly."""
    power_steps: int = 4
    """Enough to tell directions apart where the spectrum is flat, as that of words is."""
    fewest_early_rows: int = 4000
    """All but the last two steps use a quarter of the rows, or this many."""
    exact_size: int = 420
    """Up to this many rows or columns, exact directions cost no more than approximate ones."""

    def count_for(self, n_clusters: int) -> int:
        return max(self.n_directions, min(2 * n_clusters, 200))

    def __call__(self, view: ScaledView, count: int, rng: np.random.Generator) -> ReducedView:
        """Project a scaled view, dense or sparse, on up to `count` directions."""
        present, n_present = view.present, max(int(view.present.sum()), 1)
        centred, mean = _centred(view.values, present)
        basis = self._leading_subspace(centred, count + self.oversampling, rng)
        if view.nuisance is not None:
            basis = np.eye(len(mean)) if basis is None else basis
            basis = _orthonormal(basis - np.outer(view.nuisance, view.nuisance @ basis))
        image = dense(centred if basis is None else centred @ like(basis, centred))
        variances, rotation = _eigenpairs(image.T @ image, count)
        variances = variances / n_present
        directions = rotation if basis is None else basis @ rotation
        if n_present < 2 or not variances.size or variances[0] <= 1e-12 * float(mean @ mean):
            variances, directions = variances[:0], directions[:, :0]
        columns = _column_squares(centred) / n_present
        along = to_host(image @ like(rotation[:, : len(variances)], image))
        parts = directions**2 * variances, np.square(along, dtype=float)
        edge = _noise_edge(columns, energies(centred), *parts)
        # The rows, whose order is canonical, settle the signs. The columns' order must not.
        signs = np.where(like(np.sin(np.arange(len(along))), along) @ along < 0, -1, 1)

        # Scores near 1 fit in float32, whatever the view's unit.
        unit = float(variances[0]) if variances.size else 1.0
        directions = directions * (gains := signs / np.sqrt(unit))
        offset, steps = mean @ directions, directions * (view.steps[:, None] / 2)
        scores = np.zeros((len(present), len(variances)), np.float32)
        scores[present] = along * like(gains, along)
        variances, edge = variances / unit, edge / unit
        return ReducedView(scores, present, directions, offset, variances, edge, steps.T @ steps)

    def _leading_subspace(
        self, centred: Matrix, size: int, rng: np.random.Generator
    ) -> np.ndarray | None:
        """Orthonormal columns that nearly hold the leading directions; None if all are few.

        See Halko, Martinsson and Tropp, Finding structure with randomness (2011).
        """
        n_rows, width = centred.shape
        exact_size = max(self.exact_size, 3 * size)
        if width <= min(exact_size, max(n_rows, size)):
            return None
        if n_rows <= exact_size:
            sketch = like(_eigenpairs(_row_gram(centred), size)[1], centred)
        else:
            # The early steps need only come close, which some of the rows allow.
            some = centred[: max(n_rows // 4, self.fewest_early_rows), :]
            sketch = like(rng.standard_normal((some.shape[0], size)), centred)
            for step in range(self.power_steps, 0, -1):
                sketch = _orthonormal(
                    (some if step > 2 else centred)
                    @ cross_product(some if step > 1 else centred, sketch)
                )
        return as_float64(to_host(_orthonormal(cross_product(centred, sketch))))


def _noise_edge(
    columns: np.ndarray, rows: np.ndarray, column_parts: np.ndarray, row_parts: np.ndarray
) -> float:
    """The largest variance that independent columns reach (Marchenko and Pastur).

    `columns` has their variances and `rows` the rows' squared lengths. Only what the directions
    above the edge leave of them counts; the parts say how much each direction takes.
    """
    n_signal, n_rows, width = 0, max(len(rows), 1), max(int(np.count_nonzero(columns)), 1)
    variances = column_parts.sum(axis=0)
    while True:
        is_signal = 1.0 * (np.arange(len(variances)) < n_signal)
        left = (columns - column_parts @ is_signal).clip(min=0) + 1e-150
        # The directions took their share of the noise too.
        left *= width / max(width - n_signal, 1) * n_rows / max(n_rows - n_signal, 1)
        lengths = (rows - row_parts @ is_signal).clip(min=0) + 1e-150
        shares = left / left.sum()
        # Noisier columns and noisier rows both carry the edge further out.
        spread = np.var(lengths / lengths.mean()) - 2 * shares @ shares
        row_factor = 1 + 1.2 * np.sqrt(np.clip(spread, 0, 1))
        edge = (np.sqrt(shares @ left) + np.sqrt(row_factor * left.sum() / n_rows)) ** 2
        # The edge itself varies by this much (Tracy and Widom).
        edge *= 1 + 4 * (n_rows * width) ** (-1 / 3)
        if (found := int(np.sum(variances > edge))) <= n_signal:
            return float(edge)
        n_signal = found


def _centred(view: Matrix, present: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """The rows of the samples that have the view, less their mean; and that mean."""
    values, n_present = stored_values(view), max(int(present.sum()), 1)
    values = values if present.all() else take_rows(values, np.flatnonzero(present))
    xp = namespace(values)
    mean = to_host(xp.sum(values, axis=0, dtype=xp.float64)) / n_present
    if not is_sparse(values):
        return values - like(mean, values), mean
    return CentredSparse(values, like(mean, values)), mean - getattr(view, "offset", 0)


def _column_squares(centred: Matrix) -> np.ndarray:
    if not isinstance(centred, CentredSparse):
        return energies(centred.T)
    matrix = centred.matrix
    squares = np.bincount(matrix.indices, np.square(matrix.data, dtype=float), matrix.shape[1])
    return (squares - matrix.shape[0] * as_float64(centred.offset) ** 2).clip(min=0)


def _row_gram(centred: Matrix) -> Array:
    if not isinstance(centred, CentredSparse):
        return centred @ centred.T
    gram = (centred.matrix @ centred.matrix.T).toarray()
    gram -= gram.mean(axis=0)
    return gram - gram.mean(axis=1, keepdims=True)


def _orthonormal(columns: Array) -> Array:
    """A basis of their span, by Cholesky's method with pivots, which drops dependent columns."""
    precise = as_float64(columns)
    gram = to_host(precise.T @ precise)
    root, order, rank, _ = dpstrf(gram, tol=1e-12 * gram.max(initial=0))
    mixing = np.zeros((len(gram), rank))
    mixing[order[:rank] - 1] = np.linalg.inv(np.triu(root[:rank, :rank]))
    return like(precise @ like(mixing, precise), columns)


def _eigenpairs(gram: Array, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(as_float64(to_host(gram)))
    count = min(count, int(np.sum(values > _SMALLEST_VARIANCE * values.max(initial=0))))
    return values[::-1][:count], vectors[:, ::-1][:, :count]
