"""What scikit-learn asks of an estimator that also transforms."""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from mvtensor.core.validation import check_choice


class ClusteringTransformer(ClusterMixin, BaseEstimator):
    """In place of `TransformerMixin`, which would rename `views` to X and lose the samples' IDs."""

    embedding_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        # The input is a list or dict of tables, and never one table.
        tags.input_tags.two_d_array, tags.input_tags.dict = False, True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` and `fit_transform` return.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or a DataFrame. One of pandas is indexed by the samples' IDs.

        Returns
        -------
        self
        """
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas", "polars"))
            # `clone` carries over an attribute of this name.
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The names of the columns of `embedding_`: the class's name, and a number.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self, "embedding_")
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.embedding_.shape[1])], dtype=object)

    def _as_output(self, embedding: np.ndarray, sample_ids: np.ndarray | None) -> Any:
        chosen = getattr(self, "_sklearn_output_config", {})
        match chosen.get("transform", get_config()["transform_output"]):
            case "pandas":
                return pd.DataFrame(embedding, sample_ids, self.get_feature_names_out())
            case "polars":
                names = self.get_feature_names_out().tolist()
                return import_module("polars").DataFrame(embedding, names, orient="row")
        return embedding
