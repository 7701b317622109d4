"""What every view on disk can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix, View


@dataclass(frozen=True, eq=False, repr=False)
class DiskView(ABC):
    """A samples × features matrix on disk. ``view[a:b]`` reads an ndarray or a CSR matrix."""

    shape: tuple[int, int]
    dtype: np.dtype

    ndim = 2

    @abstractmethod
    def read_rows(self, start: int, stop: int) -> Matrix:
        """Rows from `start` up to `stop`, both within the shape."""

    @property
    def T(self) -> View:
        """The transpose. A format that cannot be read by columns is loaded whole."""
        return self[:].T

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Matrix:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("A view on disk is read by a range of rows, as view[start:stop].")
        start, stop, _ = rows.indices(self.shape[0])
        return self.read_rows(start, max(start, stop))

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} {self.dtype} view on disk>"


def changed_on_disk(path: str) -> InputError:
    return InputError(f"{path} has changed since it was opened. Read it again.")


def unreachable(path: str) -> InputError:
    return InputError(
        f"{path} cannot be found. A view on disk must stay in place while it is used, and the "
        "workers of a cluster must see it at the same path."
    )
