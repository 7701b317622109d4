"""Which of an AnnData's tables are views, whether it is an object or lies in a file."""

import re

import pandas as pd

# What scanpy and its neighbours compute from X, and keep beside the measured tables.
_DERIVED = re.compile(
    r"(?:(?<![a-zA-Z])|(?<=[a-z])(?=[A-Z]))(?i:x?pca|x?umap|t.?sne|lsi|harmony|sc(?:an)?vi|latent"
    r"|emb(?:ed(?:ding)?)?|spatial$|diffmap|prob(?:a|abilit(?:y|ie))?|score)s?(?![a-z])"
)
_FEWEST_MEASURED = 4


def is_measured(key: str, kinds: str, width: int | None) -> bool:
    """Whether a table in obsm is a view, by its dtypes' `kinds` and a plain array's `width`."""
    if not kinds or not {*kinds} <= {*"biuf"} or (width is not None and width < _FEWEST_MEASURED):
        return False
    are_counts = {*kinds} <= {*"iu"} and (width or len(kinds)) >= _FEWEST_MEASURED
    return not key.lower().startswith(("x_", "_")) and (are_counts or not _DERIVED.search(key))


def main_layer(layers: list[str]) -> str:
    """The layer that stands in for an absent X."""
    return "counts" if "counts" in layers else min(layers)


def assay_types(var: pd.DataFrame) -> pd.Series | None:
    """The assay of each feature, where `var` gives it."""
    types = var.get("feature_types", var.get("feature_type"))
    # Atlases use the singular for a gene's biotype.
    return types if types is not None and ("feature_types" in var or types.nunique() <= 4) else None
