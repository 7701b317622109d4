"""Results with a row a sample that are too large to keep in memory."""

import tempfile
from os import PathLike

import numpy as np


class SpilledRows:
    """An array that is written in row order to a nameless file, which the system later removes."""

    def __init__(
        self, folder: str | PathLike[str] | None, shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        self._shape, self._dtype = shape, dtype
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def __setitem__(self, rows: object, piece: np.ndarray) -> None:
        self._file.write(np.ascontiguousarray(piece, self._dtype).data)

    def mapped(self) -> np.ndarray:
        """Its pages take memory only once they are read."""
        with self._file as file:
            file.flush()
            return np.asarray(np.memmap(file, self._dtype, "r+", shape=self._shape))

    def __del__(self) -> None:
        self._file.close()
