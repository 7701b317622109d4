"""The user's say in where a fit runs."""

import os
import re
from dataclasses import dataclass

from mvtensor.core.errors import InputError
from mvtensor.core.validation import check_integer

_SMALLEST_MEMORY = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Compute:
    """Where a fit or a prediction runs. Up to rounding, none of this changes the result.

    Parameters
    ----------
    memory : int or str, optional
        Working memory, in bytes or as text such as ``"2GB"``. It sets the size of the blocks,
        and what is kept between passes. The results, a few numbers a sample, come on top.
        By default 1 GB for views on disk, and otherwise most of what is free.
    device : str or torch.device, optional
        ``"cuda"``, ``"cuda:1"`` or ``"cpu"``. By default, the device that holds the views.
    scheduler : str, optional
        The address of a running Dask scheduler.
    workers : int, optional
        Start a Dask cluster of this many one-thread processes on this machine.
    scratch : path, optional
        The folder for state that does not fit in `memory`. By default the system's temporary one.
    block_rows : int, optional
        Rows a block, in place of the size that follows from `memory`.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(200, random_state=0)
    >>> model = mvt.MultiViewClustering(5, random_state=0)
    >>> within_limit = model.fit(data, compute=mvt.Compute(memory="50MB")).labels_
    >>> bool((within_limit == model.fit(data).labels_).all())
    True
    """

    memory: int | str | None = None
    device: object = None
    scheduler: str | None = None
    workers: int | None = None
    scratch: str | os.PathLike[str] | None = None
    block_rows: int | None = None

    def __post_init__(self) -> None:
        if self.memory is not None:
            parse_memory(self.memory)
        for name in ("workers", "block_rows"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 1)
        if self.scheduler is not None and self.workers is not None:
            raise InputError("Give a scheduler to use or a number of workers to start, not both.")


def parse_memory(size: int | str) -> int:
    """Read ``2GB``, ``1.5 GiB``, ``500M`` or a number of bytes."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", str(size).lower())
    if match:
        number, prefix, binary = match.groups()
        n_bytes = float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
        if n_bytes >= _SMALLEST_MEMORY:
            return int(n_bytes)
    raise InputError(f"memory must be a size of at least 1MB, such as '2GB', not {size!r}.")
