"""`write_report`, which loads matplotlib only when it is called."""

import os
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.types import ViewsLike
from mvtensor.explain.clustering import FittedModel
from mvtensor.explain.outcomes import Survival
from mvtensor.explain.sampling import fitted_data
from mvtensor.explain.study import Plan, Study
from mvtensor.io.results.checksums import is_unchanged_page, write_page
from mvtensor.io.results.destinations import made_folder, result_file


def write_report(
    model: FittedModel,
    views: ViewsLike,
    path: str | os.PathLike[str],
    *,
    truth: ArrayLike | None = None,
    n_resamples: int = 5,
    annotations: pd.DataFrame | None = None,
    survival: Survival | None = None,
    study: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the page that ``mvtensor cluster`` calls report.html.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
        Only a sample of the rows is kept in memory.
    path : path
        An earlier report there is replaced only once the new one is whole.
    truth : array-like of shape (n_samples,), optional
        Known classes; a Series is matched by ID. By default, the labels of a `MultiViewData`.
    n_resamples : int
        How many fits on subsets measure stability; 0 for none.
    annotations : DataFrame, optional
        Facts to test against the clusters, matched by ID. By default, the data's own.
    survival : Survival, optional
        The result of `explain.survival`, for a section of its own.
    study : bool, default=False
        Also show the consensus, for which 20 or more resamples are wise, and the heat map.
    overwrite : bool, default=False
        Replace the file even if it is no report, or was edited.

    Returns
    -------
    None

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.write_report(model, data, "report.html", n_resamples=0)
    """
    from mvtensor.explain.report.figures import draw_study
    from mvtensor.explain.report.findings import Findings
    from mvtensor.explain.report.page import render

    path, data = Path(path).expanduser(), fitted_data(model, views)
    file = result_file(path, "an unedited report", is_unchanged_page, overwrite)
    with made_folder(path.parent), file as unfinished:
        done = Study(model, data, Plan(study, n_resamples), annotations, survival)
        write_page(unfinished, render(Findings(done, truth), draw_study(done)))
