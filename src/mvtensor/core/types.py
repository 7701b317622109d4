"""The types of a view, in each place where one can live."""

from typing import Protocol, TypeAlias, TypeGuard

import numpy as np
from scipy import sparse

# A dense array. PyTorch's and CuPy's are checked as NumPy's, whose array API they share.
Array: TypeAlias = np.ndarray
# Rows in memory: a whole small view, or one block's share of a large one.
Matrix: TypeAlias = np.ndarray | sparse.csr_array


class StoredView(Protocol):
    """A view on disk or on a cluster, read a span of rows at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: slice, /) -> Matrix: ...


# Samples × features.
View: TypeAlias = Matrix | StoredView
# What `fit` takes: tables in a list or by name, a MultiViewData or a MuData. `as_data` checks it.
ViewsLike: TypeAlias = object
Json: TypeAlias = "str | int | float | bool | list[Json] | dict[str, Json] | None"
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def is_sparse(view: object) -> TypeGuard[sparse.csr_array]:
    """Checked views are CSR whenever they are sparse."""
    return bool(sparse.issparse(view))
