"""Signs that a fit answers another question than the analyst's: outcomes or batches shaped it."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import entropy

from mvtensor.core.data.vocabulary import looks_technical, outcome_columns
from mvtensor.core.errors import name_some

_MOSTLY = 0.5
_FEWEST_IN_A_BATCH = 5


def outcome_notices(
    view_names: Sequence[str],
    feature_names: Sequence[list[str] | None],
    annotations: Iterable[str] = (),
) -> list[str]:
    """A caution for each view in which outcomes were kept as features."""
    beside = list(annotations)
    return [
        f"View {view!r} has the outcomes {name_some(columns, 8)} among its features. They shape "
        "the clusters, which then differ in survival by construction. Unless --keep names them, "
        "they become annotations."
        for view, names in zip(view_names, feature_names, strict=True)
        if (columns := outcome_columns(names or [], view, beside))
    ]


def batch_like(labels: np.ndarray, annotations: pd.DataFrame) -> pd.Series:
    """The annotations that are named as technical and that the clusters mostly repeat.

    The values, highest first, are the mutual information beyond chance as a share of the smaller
    of the two entropies: 1 if each cluster lies in one batch, or each batch in one cluster.
    """
    shares = {}
    for name, column in annotations.items():
        if looks_technical(name):
            codes, batches = pd.factorize(column)
            if 1 < len(batches) <= np.sum(codes >= 0) / _FEWEST_IN_A_BATCH:
                shares[name] = _shared_information(labels[codes >= 0], codes[codes >= 0])
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return pd.Series({name: share for name, share in ranked if share >= _MOSTLY}, dtype=float)


def batch_notices(labels: np.ndarray, annotations: pd.DataFrame) -> list[str]:
    """A warning, for a fit that was given no batch, if its clusters mostly repeat one."""
    if (found := batch_like(labels, annotations)).empty:
        return []
    name = str(found.index[0])
    others = f" They also repeat {name_some(found.index[1:])}." if len(found) > 1 else ""
    return [
        f"The clusters mostly repeat {name!r}, which looks technical: the two share "
        f"{found.iloc[0]:.0%} of their information.{others} "
        f"If it is a batch effect, remove it with --batch {name!r} (in Python, batch={name!r})."
    ]


def _shared_information(labels: np.ndarray, codes: np.ndarray) -> float:
    def nats(values: np.ndarray) -> float:
        return float(entropy(np.unique(values, return_counts=True)[1]))

    def mutual(batches: np.ndarray) -> float:
        return sum(apart) - nats(labels.astype(np.int64) * (codes.max() + 1) + batches)

    apart = nats(labels), nats(codes)
    chance = mutual(np.random.default_rng(0).permutation(codes))
    return (mutual(codes) - chance) / max(min(apart) - chance, 1e-6)
