"""Which of an AnnData's tables are views, whether it is an object or lies in a file."""

import re

import pandas as pd

# What scanpy and its neighbours compute from X, and keep beside the measured tables.
_DERIVED = re.compile(
    r"^x_|pca|umap|t.?sne|lsi|harmony|sc(an)?vi|latent|emb|spatial|diffmap|^_|prob|score",
    re.IGNORECASE,
)
_FEWEST_MEASURED = 4


def is_measured(key: str, width: int | None) -> bool:
    """Whether a numeric table in obsm is a view. `width` is that of a plain array, or None."""
    return not _DERIVED.search(key) and (width is None or width >= _FEWEST_MEASURED)


def assay_types(var: pd.DataFrame) -> pd.Series | None:
    """The assay of each feature, where `var` gives it."""
    types = var.get("feature_types", var.get("feature_type"))
    # Atlases use the singular for a gene's biotype.
    return types if types is not None and ("feature_types" in var or types.nunique() <= 4) else None
