"""`write_report`, which loads matplotlib only when it is called."""

import os
from pathlib import Path

from numpy.typing import ArrayLike

from mvtensor.core.data import as_data
from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import FittedModel
from mvtensor.io.results import output_folder


def write_report(
    model: FittedModel,
    views: ViewsLike,
    path: str | os.PathLike[str],
    *,
    truth: ArrayLike | None = None,
    n_resamples: int = 5,
) -> None:
    """Write the page that ``mvtensor cluster`` calls report.html.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
        Only a sample of the rows is kept in memory.
    path : path
        An earlier file there is replaced only once the new one is whole.
    truth : array-like of shape (n_samples,), optional
        Known classes; a Series is matched by ID. By default, the labels of a `MultiViewData`.
    n_resamples : int
        How many fits on subsets measure stability; 0 for none.
    """
    from mvtensor.explain.report.findings import Findings
    from mvtensor.explain.report.page import render

    path, data = Path(path).expanduser(), as_data(views)
    with output_folder(path.parent, [path.name]) as staging:
        findings = Findings(model, data, truth, n_resamples=n_resamples)
        (staging / path.name).write_bytes(render(findings))
