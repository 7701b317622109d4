"""`replication`: for each cluster of a fit, whether a second cohort has it too."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from mvtensor.core.blocks import Compute
from mvtensor.core.errors import MvtensorWarning
from mvtensor.core.progress import report
from mvtensor.core.types import Seed, ViewsLike
from mvtensor.core.validation import check_integer, random_generator
from mvtensor.explain.resampling import best_overlaps
from mvtensor.explain.validation.cohort import NewCohort
from mvtensor.explain.validation.in_group import in_group_test
from mvtensor.explain.validation.markers import SharedMarkers, marker_agreement, shared_markers
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.methods.relations import Covariates

SIGNIFICANT, AGREEING = 0.05, 0.5
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_DISTANCES = 199, 999, 50_000_000
_MANY_ALIKE = 0.1


def replication(
    model: MultiViewEstimator,
    new_data: ViewsLike,
    *,
    align: bool = False,
    batch: str | ArrayLike | None = None,
    regress_out: Covariates = None,
    n_draws: int | None = None,
    compute: Compute | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Whether each cluster of a fit comes back in a second cohort.

    Any model gives every new sample a label, so labels are no evidence. A cluster replicates if
    its new members lie together more than those of a cut through one Gaussian with the cohort's
    covariance do, and if its markers point the same way as in the fit.

    Parameters
    ----------
    model : fitted or loaded estimator that can place new samples
    new_data : the second cohort, as for `assign`
        Up to 1,500 random samples of it are tested.
    align, batch, regress_out, compute
        As for `assign`.
    n_draws : int, optional
        How many null cohorts to draw. By default from 199 to 999, by the cohort's size.
    random_state : int, generator or None, default=0

    Returns
    -------
    DataFrame with a row a cluster
        ``n`` counts its new samples, and ``share_fitted`` and ``share_new`` are its share of each
        cohort. ``igp`` is the in-group proportion: the share of its new samples whose nearest
        neighbour is one too. ``igp_by_chance`` is the null's mean. ``p`` tests that proportion,
        taken over ten neighbours, and is 1 where there is nothing to test. ``q`` corrects it for
        the number of clusters. ``marker_agreement`` is the correlation of the markers' effects in
        the two cohorts. ``fresh_overlap`` is the Jaccard overlap with the best match in a fresh
        clustering of the new cohort. ``replicates`` is true if q is at most 0.05 and the agreement
        at least 0.5, and ``note`` says why not. ``attrs`` has ``fresh_ari``, the adjusted Rand
        index of all the labels and the fresh ones, ``n_draws``, ``n_samples``, ``notices``, and
        in ``alignment`` a sentence for each way in which the cohort's values were changed.

    Raises
    ------
    InputError
        If the model cannot place new samples.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(300, n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data[:150])
    >>> mvt.explain.replication(model, data[150:], n_draws=99)["replicates"].tolist()
    [True, True, True]
    """
    options = {"align": align, "batch": batch, "regress_out": regress_out, "compute": compute}
    cohort = NewCohort.placed_by(model, new_data, **options)
    table = judge(cohort, shared_markers(cohort), n_draws, random_generator(random_state))
    for notice in table.attrs["notices"]:
        warnings.warn(notice, MvtensorWarning, stacklevel=2)
    return table


def judge(
    cohort: NewCohort,
    markers: dict[str, SharedMarkers],
    n_draws: int | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The table that `replication` describes."""
    report("Testing replication", 0, 1)
    placed, n_clusters = cohort.placed, cohort.model.n_clusters_
    sizes, fitted = np.bincount(placed.labels_, minlength=n_clusters), placed.fitted_sizes_
    table = pd.DataFrame({"n": sizes}, pd.RangeIndex(n_clusters, name="cluster"))
    table["share_fitted"] = np.nan if fitted is None else fitted / fitted.sum()
    table["share_new"] = sizes / sizes.sum()

    # A copy of a sample is its nearest neighbour whatever the clusters, so each counts once.
    order = rng.permutation(len(cohort.rows))
    rounded = pd.DataFrame((cohort.points[order] / 1e-4).round() + 0.0)
    rows = order[~rounded.duplicated().to_numpy()] if cohort.points.size else order[:0]
    counts = np.bincount(cohort.labels[rows], minlength=n_clusters)
    is_large = counts >= FEWEST_MEMBERS
    is_tested = is_large & (len(rows) - counts >= FEWEST_MEMBERS)
    if n_draws is None:
        n_draws = int(np.clip(_MOST_DISTANCES // len(order) ** 2, _FEWEST_DRAWS, _MOST_DRAWS))
    check_integer("n_draws", n_draws, 1)
    table[["igp", "igp_by_chance", "p", "q"]] = np.nan, np.nan, 1.0, 1.0
    if is_tested.any():
        sample = cohort.points[rows], cohort.labels[rows], cohort.strata[rows]
        tests = in_group_test(*sample, np.flatnonzero(is_tested), n_draws, rng)
        table.update(tests.assign(q=stats.false_discovery_control(tests["p"])))
    table["marker_agreement"] = marker_agreement(markers, cohort.labels).reindex(table.index)
    table.loc[~is_tested, "marker_agreement"] = np.nan
    table["fresh_overlap"], fresh_ari = np.nan, np.nan
    if is_tested.any() and (fresh := cohort.fresh_labels(max(int(is_large.sum()), 2))) is not None:
        table["fresh_overlap"] = best_overlaps(cohort.labels, fresh, n_clusters)
        fresh_ari = float(adjusted_rand_score(cohort.labels, fresh))

    faults = {
        "It has no samples here.": sizes == 0,
        f"Fewer than {FEWEST_MEMBERS} of the tested samples are in it.": ~is_large,
        "Nearly all samples are in it, so there is nothing to tell it from.": ~is_tested,
        "It is no more distinct than a slice of one cloud.": table["q"] > SIGNIFICANT,
        "Its markers differ between the cohorts.": table["marker_agreement"] < AGREEING,
    }
    notes = np.select(list(faults.values()), list(faults), "")
    table = placed.named(table.assign(replicates=notes == "", note=notes))
    table.attrs = {"fresh_ari": fresh_ari, "n_draws": n_draws, "n_samples": len(rows)}
    table.attrs["alignment"] = cohort.alignment
    table.attrs["notices"] = _notices(cohort, len(rows)) if is_tested.any() else []
    return table


def _notices(cohort: NewCohort, n_distinct: int) -> list[str]:
    notices = []
    if n_shared := cohort.n_shared:
        notices.append(
            f"{n_shared:,} of the new samples have the ID of a fitted one. If they are the same "
            "samples, they are no evidence of replication: leave them out."
        )
    is_binary = np.array([kind == "binary" for kind in cohort.model.kinds_])
    is_mostly_binary = cohort.weights @ is_binary > cohort.weights.sum() / 2
    if is_mostly_binary or n_distinct < (1 - _MANY_ALIKE) * len(cohort.rows):
        notices.append(
            "Many of the new samples are identical or hold only 0 and 1, as in a table of "
            "mutations. Copies count once, but such data is far from Gaussian, and almost any "
            "group in it beats that null. Go by the markers and the overlap."
        )
    if {"graph", "coordinates"} & {*cohort.model.kinds_}:
        notices.append(
            "Samples that are linked, or near each other in a tissue, are not independent, and "
            "this model smooths over them. So p is too small: go by the markers and the overlap."
        )
    if cohort.model._summary_ is None:
        notices.append(
            "This model was saved without its markers, so the verdict rests on the in-group "
            "proportion alone. Fit it again to compare the markers too."
        )
    return notices
