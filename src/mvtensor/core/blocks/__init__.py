"""Where rows live (memory, disk or a Dask cluster), behind one operation: `sweep(kernel)`."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from mvtensor.core.blocks.allocator import thrift
from mvtensor.core.blocks.base import Blocks
from mvtensor.core.blocks.cluster import ClusterBlocks, connect
from mvtensor.core.blocks.compute import Compute, parse_memory
from mvtensor.core.blocks.kernel import Block, Gathered, Largest, Partial
from mvtensor.core.blocks.layout import plan_layout
from mvtensor.core.blocks.local import LocalBlocks
from mvtensor.core.blocks.sources import reopenable
from mvtensor.core.blocks.state import state_store
from mvtensor.core.blocks.threads import blas_for, map_ordered, row_spans, serial_blas
from mvtensor.core.data import is_stored
from mvtensor.core.errors import InputError
from mvtensor.core.types import View

__all__ = ["Block", "Blocks", "Compute", "Gathered", "Largest", "Partial"]
__all__ += ["blas_for", "map_ordered", "open_blocks", "parse_memory", "row_spans"]


@contextmanager
def open_blocks(
    views: Sequence[View], compute: Compute | None = None, *, state_width: int = 0
) -> Iterator[Blocks]:
    """Cut views of equal length into row blocks, and clean up whatever that needed.

    `state_width` is how many numbers a kernel will keep for each row between sweeps. Inside, BLAS
    has one thread: use more cores through a sweep, `map_ordered` or `blas_for`.
    """
    compute = Compute() if compute is None else compute
    if not isinstance(compute, Compute):
        raise InputError(f"compute must be a mvtensor.Compute, not {compute!r}.")
    views = [reopenable(view) for view in views]
    with serial_blas, thrift(any(map(is_stored, views))), connect(views, compute) as client:
        layout = plan_layout(views, compute, state_width)
        if client is not None:
            with closing(ClusterBlocks(views, layout, client)) as blocks:
                yield blocks
            return
        with state_store(layout, compute.scratch) as states:
            yield LocalBlocks(views, layout, states)
