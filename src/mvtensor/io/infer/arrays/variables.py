"""A file's arrays as one flat list, and what each looks like from its contents."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data.rows import is_stored, to_dense
from mvtensor.core.types import Matrix, is_sparse
from mvtensor.io import limits
from mvtensor.io.formats.matlab import scalar
from mvtensor.io.infer import vocabulary
from mvtensor.io.names import as_index, as_texts
from mvtensor.io.options import Axis, Reading

MOST_VIEWS = 32
_PROBE_CELLS = 2**12
_MOST_STACKED = 12
_FEWEST_INDICES = 10
# As the sets for cross-modal retrieval name their classes.
_LABEL_MATRIX = re.compile(r"L(_?(All|all|tr|te|db))?")


@dataclass(eq=False)
class Variable:
    """A matrix of numbers, or a vector of numbers or text. `group` names the cell it is in."""

    name: str
    values: Matrix
    group: str | None = None
    row_names: pd.Index | None = None
    column_names: pd.Index | None = None

    def __post_init__(self) -> None:
        self.shape: tuple[int, ...] = tuple(self.values.shape)
        self.is_vector, self.is_text = len(self.shape) == 1, bool(self.values.dtype == object)
        outer = [self.name[: mark.start()] for mark in re.finditer("[./]", self.name)]
        # What a flag can call it: its own name, its cell's, and those of the structs round it.
        self.names = [self.name, *filter(None, [self.group]), *outer]
        last = re.split("[./]", self.group or self.name)[-1]
        self.label_rank = 2 if _LABEL_MATRIX.fullmatch(last) else vocabulary.label_rank(last)

    def __str__(self) -> str:
        return f"{self.name!r} is {' × '.join(f'{side:,}' for side in self.shape)}"

    def sample_axis(self, n_samples: int) -> Axis | None:
        """Where the samples are; None if it is square."""
        if self.shape == (n_samples, n_samples):
            return None
        return "rows" if self.shape[0] == n_samples else "columns"

    @cached_property
    def probe(self) -> np.ndarray:
        """A corner, which spares most matrices a full pass."""
        if self.is_vector:
            return self.values[:_PROBE_CELLS]
        if sparse.issparse(self.values):
            return np.append(self.values.data[:_PROBE_CELLS], 0)
        return to_dense(self.values[: max(1, _PROBE_CELLS // self.shape[1])])[:, :_PROBE_CELLS]

    @cached_property
    def tall(self) -> np.ndarray:
        values = to_dense(self.values)
        return values if self.shape[0] >= self.shape[1] else values.T

    @cached_property
    def classes(self) -> np.ndarray | None:
        """The class of each sample, if this is a label vector, a table of them, or one-hot."""
        if self.is_vector:
            return self.values if looks_like_classes(self.values, self.label_rank) else None
        if not self._is_narrow or not is_whole(self.probe):
            return None
        tall = self.tall
        if self.is_binary:
            n_marks = (tall == 1).sum(axis=1)
            if n_marks.max() == 1 and n_marks.mean() > 0.75:  # Some samples may have no class.
                return np.where(n_marks, (tall == 1).argmax(axis=1), np.nan)
        if tall.shape[1] > MOST_VIEWS:
            return None
        is_numbered = tall.shape[1] == 2 and (tall[1:, 0] == tall[:-1, 0] + 1).all()
        column = tall[:, int(is_numbered)]
        is_named = self.label_rank == 2 and tall.shape[1] <= 3 and not self.is_binary
        if is_numbered or is_named or (tall == column[:, None]).all():
            return column if looks_like_classes(column, self.label_rank) else None
        return None

    @property
    def _is_narrow(self) -> bool:
        """Small enough in one direction to be labels, and to be looked at whole."""
        short, long = sorted(self.shape)
        is_thin = not is_sparse(self.values) or self.values.nnz <= long * MOST_VIEWS
        most = MOST_VIEWS if is_stored(self.values) else 1000
        return is_thin and short <= min(long // 2, most)

    @cached_property
    def is_binary(self) -> bool:
        """Whether it is a vector or a narrow matrix of only 0 and 1, or -1 and 1."""
        if self.is_vector:
            return not self.is_text and _is_binary(self.values)
        return self._is_narrow and _is_binary(self.probe) and _is_binary(self.tall)

    def is_one_feature(self, n_samples: int) -> bool:
        """Whether it is a fraction for each sample, and so neither classes nor IDs."""
        is_real = self.values.dtype.kind == "f"
        return self.shape == (n_samples,) and is_real and not is_whole(self.probe)

    def is_index_table(self, n_samples: int) -> bool:
        """Whether a matrix lists sample numbers: random splits, or each sample's neighbours."""
        if not isinstance(self.values, np.ndarray) or not is_whole(probe := self.probe):
            return False
        if not 0 <= probe.min() <= probe.max() <= n_samples:
            return False
        tall = self.tall
        if len(tall) >= _FEWEST_INDICES and _all_differ(tall[:, :1].T) and _all_differ(tall.T):
            return bool(tall.max() <= n_samples)
        if len(tall) != n_samples or not _all_differ(tall[:100]) or tall.shape[1] < 3:
            return False
        reach = np.unique(tall)
        return bool(n_samples - 1 <= reach[-1] <= n_samples and len(reach) > 0.9 * n_samples)


def named(variables: list[Variable], names: Iterable[str | None]) -> list[Variable]:
    """The variables that a flag's names stand for, in the flag's order."""
    return list(dict.fromkeys(v for name in names for v in variables if name in v.names))


def cells_of(variables: list[Variable]) -> dict[str, list[Variable]]:
    groups = dict.fromkeys(v.group for v in variables if v.group)
    return {group: [v for v in variables if v.group == group] for group in groups}


def _all_differ(lines: np.ndarray) -> bool:
    return bool(np.diff(np.sort(lines, axis=1), axis=1).all())


def _is_binary(values: np.ndarray) -> bool:
    is_one = values == 1
    return bool((is_one | (values == 0)).all() or (is_one | (values == -1)).all())


def is_whole(values: np.ndarray) -> bool:
    """Whether every number that is not NaN is whole."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return bool(((np.rint(values) == values) | np.isnan(values)).all())


def looks_like_classes(values: np.ndarray, label_rank: int = 0) -> bool:
    """Text or whole numbers that repeat. A telling name excuses classes of one sample."""
    if values.dtype != object and not is_whole(values):
        return False
    n_classes = len(pd.unique(values))
    return 2 <= n_classes <= (len(values) - 1 if label_rank > 0 else len(values) // 2)


def from_one_hot(marks: np.ndarray) -> np.ndarray | None:
    is_one_hot = np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all()
    return marks.argmax(axis=1) if is_one_hot else None


def from_array(name: str, values: Matrix, group: str | None = None) -> list[Variable]:
    """The variables in an array: none in a scalar, and one for each layer of a stack of views."""
    shape, sides = values.shape, [side for side in values.shape if side > 1]
    if 0 in shape or not sides:
        return []
    if values.dtype.names:
        return from_frame(name, pd.DataFrame(values.ravel()))
    if values.dtype.kind not in "biufc":
        is_text = values.dtype.kind in "OSUT" and len(sides) == 1
        return [Variable(name, as_texts(np.ravel(values)), group)] if is_text else []
    if len(sides) == 1:
        return [Variable(name, to_dense(values).ravel(), group)]
    values = values if len(shape) == 2 else values.reshape(sides)
    if len(sides) == 2:
        return [Variable(name, values, group)]
    if len(sides) == 3:
        layers = values if sides[0] < sides[2] else np.moveaxis(values, 2, 0)
        is_square_tile = sides[1] in (sides[0], sides[2]) and sides[1] <= _MOST_STACKED
        are_few = len(layers) <= min(_MOST_STACKED, sides[1] - 1) and not is_square_tile
        # Unlike a few square images, kernels are symmetric.
        is_square = layers.shape[1] == layers.shape[2] > len(layers)
        if are_few or (is_square and np.allclose(layers[0], layers[0].T, equal_nan=True)):
            return [Variable(f"{name}{i}", layer, name) for i, layer in enumerate(layers, 1)]
    # Images: the samples are at the longer end.
    flat = values.reshape(sides[0], -1) if sides[0] >= sides[-1] else values.reshape(-1, sides[-1])
    return [Variable(name, flat, group)]


def from_frame(name: str, frame: pd.DataFrame, group: str | None = None) -> list[Variable]:
    """A table's numbers as one matrix, and each other column as a vector."""
    is_label = [vocabulary.label_rank(str(column)) == 2 for column in frame.columns]
    is_feature = np.array([dtype.kind in "biuf" for dtype in frame.dtypes]) > is_label
    beside, numbers = frame.loc[:, ~is_feature].items(), frame.loc[:, is_feature]
    vectors = [v for key, cells in beside for v in from_array(f"{name}.{key}", cells.to_numpy())]
    ids = None if isinstance(frame.index, pd.RangeIndex) else as_index(frame.index)
    values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    table = Variable(name, values, group, ids, as_index(numbers.columns))
    return [table, *vectors] if is_feature.any() else vectors


def flatten(name: str, value: Any, group: str | None = None) -> list[Variable]:
    if isinstance(value, dict):
        return [each for field in value for each in flatten(f"{name}.{field}", value[field])]
    if isinstance(value, pd.DataFrame):
        return from_frame(name, value, group)
    is_cell = isinstance(value, np.ndarray) and value.dtype == object
    if not is_cell or all(isinstance(member, str | bytes | None) for member in value.flat):
        return from_array(name, value, group) if hasattr(value, "shape") else []
    members = list(value.ravel(order="F"))
    sizes = [np.inf if isinstance(m, dict) else math.prod(np.shape(m)) for m in members]
    if max(sizes) <= 1:
        cells = pd.Series(map(scalar, value.flat)).to_numpy()
        return from_array(name, cells.reshape(value.shape), group)
    are_rows = len(set(sizes)) == 1 and all(sizes[0] in np.shape(member) for member in members)
    if value.ndim == 2 and len(value) > MOST_VIEWS >= value.shape[1] > 1:
        members = list(value.T)  # A row for each sample, and a column for each view.
    elif len(members) > MOST_VIEWS and are_rows:
        return from_array(name, np.array([np.ravel(member) for member in members]), group)
    stem = name + "_" * name[-1].isdigit()
    return [v for i, member in enumerate(members, 1) for v in flatten(f"{stem}{i}", member, name)]


def expand_triplets(variables: list[Variable], place: str, reading: Reading) -> list[Variable]:
    """Make matrices of lists of (row, column, value), where another variable has their length."""
    extents, expanded = {variable: _extents(variable) for variable in variables}, {}
    plain = {side for variable in variables if not extents[variable] for side in variable.shape}
    for variable, extent in extents.items():
        sides = plain.union(*(each for v, each in extents.items() if each and v is not variable))
        if extent and variable.shape[0] not in plain and sides & {*extent}:
            limits.check_sparse(f"{place}, variable {variable.name!r}", extent, variable.shape[0])
            cells = variable.values[:, :2].astype(np.int64)
            matrix = sparse.csr_array((variable.values[:, 2], (*(cells - cells.min()).T,)), extent)
            if matrix.nnz == len(cells):
                expanded[variable] = replace(variable, values=matrix)
    if names := ", ".join(variable.name for variable in expanded):
        reading.note(f"{place}: {names} were read as lists of (row, column, value).")
    return [expanded.get(variable, variable) for variable in variables]


def _extents(variable: Variable) -> tuple[int, int] | None:
    is_bare = isinstance(variable.values, np.ndarray) and variable.column_names is None
    if not is_bare or variable.shape[1:] != (3,):
        return None
    cells = variable.values[:, :2]
    if not is_whole(cells) or not 0 <= cells.min() <= 1 or not np.isfinite(cells).all():
        return None
    n_rows, n_columns = (int(last) + 1 - int(cells.min()) for last in cells.max(axis=0))
    return (n_rows, n_columns) if 2 * min(n_rows, n_columns) <= len(cells) else None
