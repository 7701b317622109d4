"""How rows are cut, and what fits where.

A part is what is read at once: a chunk of a stored array, or one task on a cluster. A block is
what a kernel sees at once, and is small enough for its temporaries to stay cheap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike

import array_api_compat
import numpy as np
import psutil

from mvtensor.core.arrays import namespace, product_rounding
from mvtensor.core.blocks.compute import Compute, parse_memory
from mvtensor.core.blocks.devices import free_device_bytes, model_array
from mvtensor.core.blocks.threads import even_spans, n_threads
from mvtensor.core.data import is_stored
from mvtensor.core.types import Array, View, is_sparse

_HOST_BLOCK_BYTES = 16_000_000
# Less than this is not worth a thread.
_SMALLEST_SHARE = 2_000_000
_DEVICE_BLOCK_BYTES = 512_000_000
_STORED_BUDGET = 1_000_000_000
_SHARE_OF_FREE_MEMORY = 0.6
# A kernel's temporaries, as a multiple of its block.
_WORKING_COPIES = 8
_STATE_COPIES = 4
_TASK_BYTES = 128_000_000
_PROBED_ROWS = 64
_COMPILED_BYTES = 400_000_000


@dataclass(frozen=True)
class Layout:
    model: Array
    parts: list[slice]
    block_rows: int
    row_cells: list[float]
    """For each view, the numbers that a row stores on average: its width, unless it is sparse."""
    input_bytes: int
    state_bytes: int
    host_budget: int
    device_budget: int | None
    rounding: float
    """The relative error of a product of blocks."""
    scratch: str | PathLike[str] | None = None
    is_worth_compiling: bool = False
    """Whether loading a compiled loop pays: the views are large, and memory is not scarce."""

    @property
    def precision(self) -> float:
        """The relative accuracy to ask of an iterative method, given the blocks' rounding."""
        return 1e-13 if self.model.dtype == namespace(self.model).float64 else 1e-5

    @property
    def budget(self) -> int:
        """The room where kernels run."""
        return self.host_budget if self.device_budget is None else self.device_budget


def plan_layout(views: Sequence[View], compute: Compute, state_width: int) -> Layout:
    model = model_array(views, compute.device)
    n_rows, on_host = int(views[0].shape[0]), namespace(model) is np
    row_cells = [_row_cells(view) if on_host else view.shape[1] for view in views]
    cell_bytes = namespace(model).finfo(model.dtype).bits // 8
    row_bytes = cell_bytes * max(1, sum(row_cells))

    host_budget = _host_budget(views, compute)
    free = free_device_bytes(model)
    device_budget = None if free is None else int(_SHARE_OF_FREE_MEMORY * free)
    threads = n_threads() if on_host else 1
    if device_budget is None:
        block_bytes = min(_HOST_BLOCK_BYTES, host_budget / (_WORKING_COPIES * threads))
        if threads > 1:
            block_bytes = min(block_bytes, max(_SMALLEST_SHARE, (n_rows / threads + 1) * row_bytes))
    else:
        block_bytes = min(_DEVICE_BLOCK_BYTES, device_budget / _WORKING_COPIES, host_budget / 4)
    # A sparse row's state is far larger than the row, but kernels take it a tile at a time.
    state_rows = host_budget / (_STATE_COPIES * threads * cell_bytes * max(1, state_width))
    block_rows = compute.block_rows or max(1, int(min(block_bytes / row_bytes, state_rows)))

    is_on_disk = any(map(is_stored, views))
    chunk_rows = max(_chunk_rows(view) for view in views)
    if compute.block_rows:
        parts = _fixed_spans(n_rows, block_rows)
    elif 1 < chunk_rows < min(n_rows, state_rows, host_budget / (row_bytes * threads)):
        # Reading half a compressed chunk costs as much as reading it all.
        parts = _fixed_spans(n_rows, chunk_rows * max(1, block_rows // chunk_rows))
    else:
        parts = even_spans(n_rows, block_rows, threads)
    return Layout(
        model,
        parts,
        block_rows,
        row_cells,
        input_bytes=int(n_rows * sum(row_cells) * cell_bytes),
        state_bytes=n_rows * state_width * cell_bytes,
        host_budget=host_budget,
        device_budget=device_budget,
        rounding=product_rounding(model),
        scratch=compute.scratch,
        is_worth_compiling=on_host and n_rows * row_bytes > _COMPILED_BYTES and not is_on_disk,
    )


def for_cluster(layout: Layout, views: Sequence[View], n_slots: int) -> Layout:
    """Larger parts, as each costs a round trip; Dask arrays keep the chunks that they have."""
    for view in views:
        if array_api_compat.is_dask_array(view):
            edges = np.unique([0, *np.cumsum(view.chunks[0])]).tolist()
            return replace(layout, parts=[slice(*pair) for pair in pairwise(edges)])
    n_bytes = max(layout.input_bytes, layout.state_bytes)
    n_tasks = n_slots * max(1, -(-n_bytes // (_TASK_BYTES * n_slots)))
    if len(layout.parts) < n_tasks:
        n_rows = layout.parts[-1].stop
        return replace(layout, parts=even_spans(n_rows, -(-n_rows // n_tasks)))
    groups = even_spans(len(layout.parts), len(layout.parts) // n_tasks, n_slots)
    parts = [slice(layout.parts[g.start].start, layout.parts[g.stop - 1].stop) for g in groups]
    return replace(layout, parts=parts)


def _host_budget(views: Sequence[View], compute: Compute) -> int:
    if compute.memory is not None:
        return parse_memory(compute.memory)
    free = int(_SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available)
    return min(free, _STORED_BUDGET) if any(map(is_stored, views)) else free


def _row_cells(view: View) -> float:
    if is_stored(view) and not array_api_compat.is_dask_array(view):
        view = view[0 : min(_PROBED_ROWS, view.shape[0])]
    # A stored entry of a sparse row takes a column number too.
    return 2 * view.nnz / view.shape[0] if is_sparse(view) else view.shape[1]


def _chunk_rows(view: View) -> int:
    chunks = getattr(view, "chunks", None) if is_stored(view) else None
    return int(np.max(chunks[0])) if chunks else 1


def _fixed_spans(n_rows: int, rows: int) -> list[slice]:
    return [slice(start, min(start + rows, n_rows)) for start in range(0, n_rows, rows)]
