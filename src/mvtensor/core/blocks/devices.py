"""Which array library, device and floating type a fit computes in."""

from collections.abc import Sequence
from typing import Any

import array_api_compat
import numpy as np

from mvtensor.core.arrays import device_of, namespace
from mvtensor.core.data import is_stored
from mvtensor.core.errors import InputError, MissingDependencyError
from mvtensor.core.types import Array, View


def model_array(views: Sequence[View], device: object) -> Array:
    """An empty array that stands for the library, device and type to compute in."""
    types = {str(view.dtype).rpartition(".")[2] for view in views}
    single = types & {"float32", "float16", "bfloat16"} and "float64" not in types
    dtype = "float32" if single else "float64"
    placed = [view for view in views if not is_stored(view) and namespace(view) is not np]
    if device is None and placed:
        xp = namespace(placed[0])
        return xp.empty(0, dtype=getattr(xp, dtype), device=device_of(placed[0]))
    if device is None or (isinstance(device, str) and device == "cpu"):
        return np.empty(0, dtype)
    return _torch_model(device, dtype)


def _torch_model(name: object, dtype: str) -> Array:
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}.")
    try:
        import torch
    except ImportError as error:
        raise MissingDependencyError(
            f"The device {str(name)!r} needs PyTorch. Install it with: pip install torch"
        ) from error
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"{name!r} is not a device. Use 'cpu', 'cuda' or 'cuda:N'.") from error
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(
            f"The device {str(name)!r} is not available: PyTorch {torch.__version__} finds "
            f"{found} CUDA devices. Leave the device out to run on the CPU."
        )
    return torch.empty(0, dtype=getattr(torch, dtype), device=device)


def free_device_bytes(model: Any) -> int | None:
    """The free memory of the GPU that holds `model`, or None if it is on no GPU."""
    if array_api_compat.is_cupy_array(model):
        return int(model.device.mem_info[0])
    if array_api_compat.is_torch_array(model) and model.is_cuda:
        from torch import cuda

        reusable = cuda.memory_reserved(model.device) - cuda.memory_allocated(model.device)
        return int(cuda.mem_get_info(model.device)[0] + reusable)
    return None
