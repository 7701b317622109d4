"""One view before it is lined up with the others."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mvtensor.core.types import View


@dataclass(frozen=True)
class Table:
    """One view in its own row order. `values` has a row for each of `sample_ids`.

    `other_columns` has the same rows, and holds the table's text and whatever was taken out of
    `values`. `is_sorted` once it is decided which columns are features. `is_pairwise` if the
    columns are the samples, in the order of the rows.
    """

    name: str
    values: View
    sample_ids: pd.Index | np.ndarray | None = None
    feature_names: list[str] | None = None
    other_columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_sorted: bool = False
    is_pairwise: bool = False
