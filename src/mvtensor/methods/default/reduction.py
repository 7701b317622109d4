"""Each scaled view in a few dozen coordinates, its leading principal directions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.types import Array, Matrix
from mvtensor.ops.linalg import CentredSparse, cross_product, dense, squared_row_norms

# Directions with less than this share of the largest variance are rounding noise in float32.
_SMALLEST_VARIANCE = 1e-5


@dataclass(frozen=True)
class ViewMap:
    """From a scaled view to its coordinates: ``soft_unit_rows(view @ matrix − offset) · length``.

    `matrix` has no columns for a view that the fit leaves out.
    """

    matrix: np.ndarray
    offset: np.ndarray
    floor: float
    length: float

    def apply(self, view: Matrix, present: np.ndarray) -> Array:
        """Coordinates in the view's type and on its device; zeros where a sample lacks it."""
        scores = view @ like(self.matrix, _model_of(view))
        scores -= like(self.offset, scores)
        return _shortened(_single(scores), self.floor, self.length * present)


@dataclass(frozen=True)
class ReducedView:
    """A view of the sample: ``scores = view @ directions − offset``, and zero where absent.

    `variances` are those of the scores; the first is 1.
    """

    scores: Array
    present: np.ndarray
    directions: np.ndarray
    offset: np.ndarray
    variances: np.ndarray
    looks_like_noise: bool

    @property
    def half_whitening(self) -> np.ndarray:
        """Weak directions count for more than in the data, and for less than strong ones."""
        return np.diag(self.variances**-0.25)

    def through(self, rotation: np.ndarray, length: float = 1.0) -> tuple[Array, ViewMap]:
        """The sample's coordinates after `rotation`, and the map that gives them for any row."""
        width = rotation.shape[1]
        if width == 0:
            return self.scores[:, :0], ViewMap(self.directions[:, :0], self.offset[:0], 1.0, 0.0)
        rotation = rotation / np.sqrt(self.variances @ squared_row_norms(rotation))
        scores = self.scores @ like(rotation, self.scores)
        # Rows of length 1 suit many columns. With few, the length is much of what a row says.
        floor = 0.1 + 16 / width**2
        squares = as_float64(to_host(squared_row_norms(scores)))[self.present]
        length = float(length / np.sqrt(np.mean(squares / (squares + floor))))
        view_map = ViewMap(self.directions @ rotation, self.offset @ rotation, floor, length)
        return _shortened(scores, floor, length * self.present), view_map


@dataclass(frozen=True)
class Reduce:
    """Projects a scaled view on its leading principal directions."""

    oversampling: int = 20
    """Spare directions, without which the last wanted ones come out poorly."""
    power_steps: int = 4
    """Enough to tell directions apart where the spectrum is flat, as that of words is."""
    exact_size: int = 420
    """Up to this many rows or columns, exact directions cost no more than approximate ones."""
    noise_margin: float = 1.1
    """How far above the edge of a noise spectrum a variance must lie to show structure."""
    fewest_columns_to_judge: int = 5
    """Fewer columns can hold clusters without being correlated."""

    def __call__(
        self, view: Matrix, present: np.ndarray, count: int, rng: np.random.Generator
    ) -> ReducedView:
        """Project a scaled view, dense or sparse, on up to `count` principal directions."""
        model, n_present = _model_of(view), int(present.sum())
        centred, mean = _centred(view, present)
        column_variances = _column_squares(centred) / max(n_present, 1)
        basis = self._leading_subspace(centred, count + self.oversampling, rng)
        image = centred if basis is None else centred @ like(basis, model)
        image = dense(image)
        variances, rotation = _eigenpairs(image.T @ image, count)
        variances = variances / max(n_present, 1)
        directions = rotation if basis is None else basis @ rotation
        if n_present < 2 or not variances.size or variances[0] <= 1e-12 * float(mean @ mean):
            variances, directions = variances[:0], directions[:, :0]

        # The largest variance that independent columns reach by chance (Marchenko and Pastur).
        edge = (
            np.sqrt(column_variances.max()) + np.sqrt(column_variances.sum() / len(present))
        ) ** 2
        largest = variances.max(initial=0)
        is_flat = largest < self.noise_margin * edge * len(present) / max(n_present, 1)
        looks_like_noise = bool(is_flat and view.shape[1] >= self.fewest_columns_to_judge)

        # Scores near 1 fit in float32, whatever the view's unit.
        directions, variances = directions / np.sqrt(largest), variances / largest
        offset = mean @ directions
        scores = _single(view @ like(directions, model) - like(offset, model))
        scores = scores * like(present[:, None].astype(float), scores)
        return ReducedView(scores, present, directions, offset, variances, looks_like_noise)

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
        model = _model_of(centred)
        if n_rows <= exact_size:
            sketch = like(_eigenpairs(_row_gram(centred), size)[1], model)
        else:
            sketch = like(rng.standard_normal((n_rows, size)), model)
            for _ in range(self.power_steps):
                sketch = _orthonormal(centred @ cross_product(centred, sketch))
        return as_float64(to_host(_orthonormal(cross_product(centred, sketch))))


def _shortened(scores: Array, floor: float, lengths: np.ndarray) -> Array:
    xp = namespace(scores)
    return scores * (like(lengths, scores) / xp.sqrt(squared_row_norms(scores) + floor))[:, None]


def _single(array: Array) -> Array:
    """Once a view is centred and reduced, float32 is ample, and twice as fast."""
    xp = namespace(array)
    return xp.astype(array, xp.float32, copy=False)


def _model_of(view: Matrix) -> Array:
    return view.offset if isinstance(view, CentredSparse) else view


def _centred(view: Matrix, present: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """The rows of the samples that have the view, less their mean; and that mean."""
    rows, n_present = np.flatnonzero(present), max(int(present.sum()), 1)
    if isinstance(view, CentredSparse) or sparse.issparse(view):
        matrix, offset = (
            (view.matrix, view.offset) if isinstance(view, CentredSparse) else (view, 0)
        )
        matrix = matrix[rows]
        mean = as_float64(matrix.sum(axis=0, dtype=np.float64)) / n_present
        return CentredSparse(matrix, like(mean, matrix)), mean - offset
    xp = namespace(view)
    view = view if present.all() else xp.take(view, like(rows, view), axis=0)
    mean = to_host(xp.sum(view, axis=0, dtype=xp.float64)) / n_present
    return view - like(mean, view), mean


def _column_squares(centred: Matrix) -> np.ndarray:
    if not isinstance(centred, CentredSparse):
        return as_float64(to_host(squared_row_norms(centred.T)))
    matrix = centred.matrix
    squares = np.bincount(matrix.indices, as_float64(matrix.data) ** 2, matrix.shape[1])
    return (squares - matrix.shape[0] * as_float64(centred.offset) ** 2).clip(min=0)


def _row_gram(centred: Matrix) -> Array:
    if not isinstance(centred, CentredSparse):
        return centred @ centred.T
    gram = (centred.matrix @ centred.matrix.T).toarray()
    gram -= gram.mean(axis=0)
    return gram - gram.mean(axis=1, keepdims=True)


def _orthonormal(columns: Array) -> Array:
    precise = as_float64(columns)
    squares, rotation = _eigenpairs(precise.T @ precise, columns.shape[1], smallest=1e-12)
    return like(precise @ like(rotation / np.sqrt(squares), precise), columns)


def _eigenpairs(
    gram: Array, count: int, smallest: float = _SMALLEST_VARIANCE
) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(as_float64(to_host(gram)))
    count = min(count, int(np.sum(values > smallest * values.max(initial=0))))
    return values[::-1][:count], vectors[:, ::-1][:, :count]
