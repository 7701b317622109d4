"""A checksum of each row, which is the same in any block, storage, floating type or device."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mvtensor.core.arrays import as_float64, like, namespace, to_host
from mvtensor.core.blocks import row_spans
from mvtensor.core.types import Array, Matrix, is_sparse
from mvtensor.ops.scaling import CACHED_CELLS


def multipliers_for(widths: Sequence[int]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.integers(-(2**63), 2**63, width) | 1 for width in widths]


def row_checksums(
    view: Matrix, multipliers: np.ndarray, has_gaps: bool = True, may_compile: bool = False
) -> np.ndarray:
    """The values' float32 bits times `multipliers`, summed modulo 2⁶⁴. NaN counts as 0."""
    if is_sparse(view):
        parts = _bits(view.data, has_gaps).astype(np.int64), view.indices, view.indptr
        return sparse.csr_array(parts, view.shape) @ multipliers
    if may_compile and not has_gaps:
        from mvtensor.ops.row_loops import checksums_of

        with np.errstate(over="ignore"):
            return checksums_of(np.ascontiguousarray(view, np.float32).view(np.int32), multipliers)
    xp, factors = namespace(view), like(multipliers, view)
    tiles = (
        _bits(view[rows, :], has_gaps) for rows in row_spans(view, len(multipliers), CACHED_CELLS)
    )
    if xp is np:
        return np.concatenate([np.einsum("ij,j->i", bits, factors) for bits in tiles])
    return np.concatenate([to_host(xp.sum(bits * factors, axis=1)) for bits in tiles])


def _bits(values: Array, has_gaps: bool) -> Array:
    xp = namespace(values)
    values = xp.where(xp.isnan(values), 0.0, values) if has_gaps else values
    if xp is np:
        with np.errstate(over="ignore"):
            # Adding 0 turns -0 into 0.
            return np.add(values, 0, dtype=np.float32).view(np.int32)
    # The array API cannot reinterpret memory, so the bits are worked out.
    sizes = as_float64(xp.abs(xp.astype(values, xp.float32)))
    exponents = xp.floor(xp.log2(xp.clip(sizes, min=2.0**-126)))
    bits = xp.astype(xp.round((exponents + 126 + sizes / 2.0**exponents) * 2.0**23), xp.int64)
    return xp.where(values < 0, bits - 2**31, bits)


def uniforms(checksums: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 that seems random for each checksum. It is SplitMix64's last step."""
    mixed = checksums.view(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> shift) * np.uint64(factor)
    return mixed / 2.0**64
