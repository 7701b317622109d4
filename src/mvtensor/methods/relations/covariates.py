"""The `regress_out` argument."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

Covariates: TypeAlias = str | Sequence[str] | pd.DataFrame | pd.Series | np.ndarray | None
