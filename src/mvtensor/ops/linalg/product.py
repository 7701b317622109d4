"""A matrix product on all cores, where BLAS is held to one."""

import numpy as np

from mvtensor.core.blocks import map_ordered
from mvtensor.core.blocks.threads import even_spans, n_threads
from mvtensor.core.types import Array

_WORTH_SHARING = 5e7


def product(left: Array, right: Array) -> Array:
    """``left @ right``. Each thread takes rows of its own, and never waits for another."""
    is_long = left.shape[0] * left.shape[1] * right.shape[1] > _WORTH_SHARING
    if not (is_long and isinstance(left, np.ndarray) and (threads := n_threads()) > 1):
        return left @ right
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    spans = even_spans(len(left), -(-len(left) // threads))
    list(map_ordered(lambda rows: np.matmul(left[rows], right, out=result[rows]), spans))
    return result
