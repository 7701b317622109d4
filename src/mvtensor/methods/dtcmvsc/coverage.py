"""Missing views, our extension: each W_v has rows only for the samples that have view v."""

import numpy as np

from mvtensor.ops.linalg import polar


class Coverage:
    """Which rows each view has: the masks M_v, and s_v, the share of the samples that they keep.

    ``W_vᵀ W_v = s_v I``, so a row is as long in a small view as in a whole one. Without `present`,
    which is n × V, every method is the paper's step.
    """

    def __init__(self, n_views: int, size: int, present: np.ndarray | None = None) -> None:
        self.masks, self.shares = np.ones((n_views, 1, 1), bool), np.ones((n_views, 1, 1))
        if present is not None:
            padded = np.pad(present, [(0, size - len(present)), (0, 0)], constant_values=True)
            self.masks, self.shares = padded.T[..., None], present.mean(axis=0)[:, None, None]
        self.is_whole = present is None

    def kept(self, tensor: np.ndarray) -> np.ndarray:
        return tensor if self.is_whole else self.masks * tensor

    def filled(self, tensor: np.ndarray, filler: np.ndarray) -> np.ndarray:
        return tensor if self.is_whole else np.where(self.masks, tensor, filler)

    def nearest(self, targets: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """The W_v that meet their constraints and lie nearest the `targets`."""
        return self.kept(np.sqrt(self.shares) * polars(self.kept(targets), previous))

    def mean(self, latent: np.ndarray, view_weights: np.ndarray) -> np.ndarray:
        """Each row's weighted mean over the views that have it."""
        weights = view_weights[:, None, None]
        return np.sum(weights * latent, axis=0) / np.sum(weights * self.masks, axis=0)


def polars(targets: np.ndarray, previous: np.ndarray) -> np.ndarray:
    return np.stack([polar(*pair) for pair in zip(targets, previous, strict=True)])
