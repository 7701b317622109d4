"""The array type (NumPy, PyTorch, CuPy) and its device, kept apart from where rows live."""

from types import ModuleType
from typing import Any, TypeVar, cast

import array_api_compat
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mvtensor.core.types import Array, Matrix, View

_Values = TypeVar("_Values")
# Large enough that a GPU multiplies it in the same way as a block.
_PROBE_SIZE = 256


def namespace(array: View) -> ModuleType:
    """The array API functions for `array`. Sparse matrices compute with NumPy."""
    is_numpy = isinstance(array, (np.ndarray, np.generic))
    if is_numpy or not array_api_compat.is_array_api_obj(array):
        return np
    return array_api_compat.array_namespace(array)


def to_host(array: Any) -> np.ndarray:
    """The array as NumPy. Every transfer from a device goes through here."""
    if isinstance(array, (np.ndarray, np.generic, float, int)):
        return np.asarray(array)
    if array_api_compat.is_torch_array(array):
        array = array.detach().cpu().resolve_conj()
        # NumPy has no bfloat16, and float32 holds all its values.
        return (array.float() if array.dtype == namespace(array).bfloat16 else array).numpy()
    if array_api_compat.is_cupy_array(array):
        return array.get()
    host = namespace(array).__array_namespace_info__().default_device()
    return np.from_dlpack(namespace(array).asarray(array, device=host))


def off_device(values: _Values) -> _Values | np.ndarray:
    """A user's labels or other values, moved to the host if they are on a device."""
    return values if namespace(cast(View, values)) is np else to_host(values)


def has_float64(array: Array) -> bool:
    """Whether the array's device can compute in float64. Apple's GPUs cannot."""
    xp = namespace(array)
    return xp is np or "float64" in xp.__array_namespace_info__().dtypes(device=device_of(array))


def product_rounding(model: Array) -> float:
    """The relative error of a matrix product in the type and on the device of `model`.

    A GPU may be set to round the factors of float32 products to TF32 or bfloat16. Several settings
    in each library do that, so the error is measured, on a product whose result is known.
    """
    xp, where = namespace(model), {"dtype": model.dtype, "device": device_of(model)}
    resolution = float(xp.finfo(model.dtype).eps)
    if xp is np:
        return resolution
    values = xp.reshape(xp.linspace(1, 2, _PROBE_SIZE**2, **where), (_PROBE_SIZE, _PROBE_SIZE))
    errors = values @ xp.eye(_PROBE_SIZE, **where) - values
    return max(resolution, float(xp.max(xp.abs(errors))))


def like(values: ArrayLike, model: Matrix, dtype: object = None) -> Array:
    """`values` in the library and on the device of `model`.

    Floating values take the type of `model`, unless `dtype` names another.
    """
    xp = namespace(model)
    if xp is np or namespace(values) is not xp:
        values = np.asarray(values) if isinstance(values, (list, tuple)) else to_host(values)
        if xp is np:
            dtype = model.dtype if dtype is None and values.dtype.kind == "f" else dtype
            return np.asarray(values, cast(DTypeLike, dtype))
        values = _plainly_laid_out(values)
    array = xp.asarray(values, device=device_of(model))
    if dtype is None and xp.isdtype(array.dtype, "real floating"):
        dtype = model.dtype
    return array if dtype is None else xp.astype(array, dtype, copy=False)


def _plainly_laid_out(values: np.ndarray) -> np.ndarray:
    """PyTorch takes no memory that is read-only, reversed or in the other byte order."""
    values = np.require(values, values.dtype.newbyteorder("="), ["C", "W"])
    # An axis of length 1 counts as contiguous even when reversed.
    return values.copy() if min(values.strides, default=0) < 0 else values


def device_of(array: View) -> object:
    return "cpu" if namespace(array) is np else array_api_compat.device(array)


def zeros_like(model: Array, shape: tuple[int, ...]) -> Array:
    """Zeros of the given shape, with the library, device and type of `model`."""
    return namespace(model).zeros(shape, dtype=model.dtype, device=device_of(model))


def as_float64(array: Array) -> Array:
    xp = namespace(array)
    return xp.astype(array, xp.float64, copy=False)


def take_rows(array: Matrix, rows: ArrayLike) -> Matrix:
    """Rows by position, for positions on the host or on the array's device."""
    if namespace(array) is np:
        return array[to_host(rows)]
    return namespace(array).take(array, like(rows, array), axis=0)
