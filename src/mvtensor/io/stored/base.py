"""What every view on disk can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mvtensor.core.errors import InputError

# The most cells read at once on the way to a slice that keeps only some of them.
STRETCH_CELLS = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class StoredView(ABC):
    """A samples × features matrix on disk. ``view[a:b]`` reads an ndarray or a CSR matrix."""

    shape: tuple[int, int]
    dtype: np.dtype

    ndim = 2

    @abstractmethod
    def read_rows(self, start: int, stop: int) -> Any:
        """Rows from `start` up to `stop`, both within the shape."""

    @property
    def T(self) -> Any:
        """The transpose. A format that cannot be read by columns is loaded whole."""
        return self[:].T

    def take_columns(self, columns: np.ndarray) -> "StoredView":
        return ColumnSelection((self.shape[0], len(columns)), self.dtype, self, columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Any:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("A view on disk is read by a range of rows, as view[start:stop].")
        start, stop, _ = rows.indices(self.shape[0])
        return self.read_rows(start, max(start, stop))

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} {self.dtype} view on disk>"


@dataclass(frozen=True, eq=False, repr=False)
class ColumnSelection(StoredView):
    source: StoredView
    columns: np.ndarray

    def read_rows(self, start: int, stop: int) -> Any:
        n_kept = (stop - start) * len(self.columns)
        step = max(1, max(n_kept, STRETCH_CELLS) // self.source.shape[1])
        parts = [
            self.source.read_rows(first, min(first + step, stop))[:, self.columns]
            for first in range(start, max(stop, start + 1), step)
        ]
        if len(parts) == 1:
            return parts[0]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def changed_on_disk(path: str) -> InputError:
    return InputError(f"{path} has changed since it was opened. Read it again.")


def unreachable(path: str) -> InputError:
    return InputError(
        f"{path} cannot be found. A view on disk must stay in place while it is used, and the "
        "workers of a cluster must see it at the same path."
    )
