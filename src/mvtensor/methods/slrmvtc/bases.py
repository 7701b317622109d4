"""What "smooth" means: the bases in which the smooth tensor nuclear norm is taken."""

from typing import Protocol

import numpy as np
import scipy.fft

from mvtensor.core.arrays import namespace
from mvtensor.core.blocks import map_ordered
from mvtensor.core.blocks.threads import even_spans, n_threads
from mvtensor.core.types import Array
from mvtensor.ops.linalg import shrink_singular_values

_BAND_GROWTH = 1.5
_HOST_CELLS = 2**16
_DEVICE_CELLS = 2**23


class Basis(Protocol):
    name: str

    @property
    def n_bands(self) -> int:
        """How many of the smoothest components are kept."""

    def smooth(self, tensor: Array, threshold: float) -> Array:
        """Algorithm 2, the norm's proximal operator on an n × V × c tensor. It gives a new array.

        It keeps the smoothest components along the samples, and shrinks the singular values of
        each one's V × c matrix.
        """

    def widen(self) -> None:
        """Move on to the next iteration's number of bands."""


class FourierBasis:
    """Smooth means like the neighbouring rows. `n_bands=None` keeps every frequency."""

    name = "fourier"

    def __init__(self, n_samples: int, n_bands: float | None) -> None:
        self._limit = n_samples // 2 + 1 if n_bands is None else max(1, n_samples / 2)
        self._bands = min(n_bands or self._limit, self._limit)

    @property
    def n_bands(self) -> int:
        return int(self._bands)

    def widen(self) -> None:
        self._bands = min(_BAND_GROWTH * self._bands, self._limit)

    def smooth(self, tensor: Array, threshold: float) -> Array:
        xp = namespace(tensor)
        fft, threads = (scipy.fft, {"workers": n_threads()}) if xp is np else (xp.fft, {})
        n_samples, spectrum = tensor.shape[0], fft.rfft(tensor, axis=0, **threads)
        del tensor
        _shrink_in_place(spectrum[: self.n_bands, ...], threshold)
        if self.n_bands < spectrum.shape[0]:
            spectrum[self.n_bands :, ...] = 0
        return fft.irfft(spectrum, n=n_samples, axis=0, **threads)


class GraphBasis:
    """Smooth means like the most similar samples. `vectors` has orthonormal columns."""

    name = "graph"

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors

    @property
    def n_bands(self) -> int:
        return int(self._vectors.shape[1])

    def widen(self) -> None:
        """A wider basis would let through the detail that this one exists to remove."""

    def smooth(self, tensor: Array, threshold: float) -> Array:
        xp, n_samples = namespace(tensor), tensor.shape[0]
        spectrum = self._vectors.T @ xp.reshape(tensor, (n_samples, -1))
        # The FFT's vectors have length √n, and γ must mean the same in both bases.
        slices = xp.reshape(spectrum, (self.n_bands, *tensor.shape[1:]))
        shrunk = shrink_singular_values(slices, threshold / n_samples**0.5)
        return xp.reshape(self._vectors @ xp.reshape(shrunk, spectrum.shape), tensor.shape)


def _shrink_in_place(slices: Array, threshold: float) -> None:
    def shrink(span: slice) -> None:
        slices[span, ...] = shrink_singular_values(slices[span, ...], threshold)

    cells = _HOST_CELLS if namespace(slices) is np else _DEVICE_CELLS
    spans = even_spans(slices.shape[0], max(1, cells // (slices.shape[1] * slices.shape[2])))
    list(map_ordered(shrink, spans, slices))
