"""Writing a result into a MuData or AnnData, where scanpy's plots look for it."""

from typing import Any

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.explain.clustering import Clustering, FittedModel


def annotate(mdata: Any, model: FittedModel, *, key: str = "mvtensor") -> None:
    """Write the fitted clusters and embedding into a MuData or AnnData, matched by ID.

    This sets ``obs[key]`` (categories of text, as scanpy's own clusterings are),
    ``obs[key + "_confidence"]`` and ``obsm["X_" + key]``. Samples that the model was not fitted
    on get missing values. A model without IDs is matched by position.
    """
    fit = Clustering.of(model)
    rows = _fitted_rows(mdata.obs_names, fit)
    fitted = rows >= 0
    clusters = fit.groups.astype(str)
    mdata.obs[key] = pd.Categorical.from_codes(np.where(fitted, fit.codes[rows], -1), clusters)
    if fit.confidence_ is not None:
        mdata.obs[f"{key}_confidence"] = np.where(fitted, fit.confidence_[rows], np.nan)
    if fit.embedding_ is not None:
        mdata.obsm[f"X_{key}"] = np.where(fitted[:, None], fit.embedding_[rows], np.nan)


def _fitted_rows(names: pd.Index, fit: Clustering) -> np.ndarray:
    if fit.sample_ids_ is None:
        if len(names) != len(fit.labels_):
            raise InputError(
                f"The model was fitted on {len(fit.labels_):,} samples without IDs, so they "
                f"cannot be matched to these {len(names):,}."
            )
        return np.arange(len(names))
    rows = pd.Index(fit.sample_ids_).astype(str).get_indexer(names)
    if (rows < 0).all():
        raise InputError(
            f"The model was fitted on none of these samples: its IDs start "
            f"{fit.sample_ids_[:3].tolist()}, and obs_names starts {names[:3].tolist()}."
        )
    return rows
