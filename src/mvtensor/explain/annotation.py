"""Writing a result into a MuData or AnnData, where scanpy's plots look for it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.errors import InputError


def annotate(mdata: Any, model: Any, *, key: str = "mvtensor") -> None:
    """Write the fitted clusters and embedding into a MuData or AnnData, matched by ID.

    This sets ``obs[key]`` (categories of text, as scanpy's own clusterings are),
    ``obs[key + "_confidence"]`` and ``obsm["X_" + key]``. Samples that the model was not fitted
    on get missing values. A model without IDs is matched by position.
    """
    check_is_fitted(model)
    rows = _fitted_rows(mdata.obs_names, model)
    fitted = rows >= 0
    clusters = [str(cluster) for cluster in range(model.n_clusters_)]
    mdata.obs[key] = pd.Categorical.from_codes(np.where(fitted, model.labels_[rows], -1), clusters)
    mdata.obs[f"{key}_confidence"] = np.where(fitted, model.confidence_[rows], np.nan)
    mdata.obsm[f"X_{key}"] = np.where(fitted[:, None], model.embedding_[rows], np.nan)


def _fitted_rows(names: pd.Index, model: Any) -> np.ndarray:
    if model.sample_ids_ is None:
        if len(names) != len(model.labels_):
            raise InputError(
                f"The model was fitted on {len(model.labels_):,} samples without IDs, so they "
                f"cannot be matched to these {len(names):,}."
            )
        return np.arange(len(names))
    rows = pd.Index(model.sample_ids_).astype(str).get_indexer(names)
    if (rows < 0).all():
        raise InputError(
            f"The model was fitted on none of these samples: its IDs start "
            f"{model.sample_ids_[:3].tolist()}, and obs_names starts {names[:3].tolist()}."
        )
    return rows
