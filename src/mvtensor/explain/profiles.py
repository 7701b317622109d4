"""Each sample's values of the features that tell the clusters apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvtensor.core.types import ViewsLike
from mvtensor.core.validation import check_integer
from mvtensor.explain.clustering import FittedModel
from mvtensor.explain.features import effects_in, means_in
from mvtensor.explain.sampling import SampledView, Subsample, choose_rows, draw_sample
from mvtensor.ops.linalg import dense

MOST_TRACKS = 8
_MOST_SAMPLES = 2_000
_MUTATED_SHARE = 0.35
# Words and reads are sparse whole numbers too, but a gene is seldom hit more than a few times.
_FEW_HITS, _SELDOM = 10, 0.2
_NAMED_AS_MUTATIONS = "mut", "snv", "maf", "variant", "cytogen", "fusion", "alteration"


@dataclass(frozen=True)
class Profile:
    """Samples in the order of a heat map, and for each view a table of samples × features."""

    rows: np.ndarray
    tables: dict[str, pd.DataFrame]
    mutation_views: set[str]
    samples: pd.Index


def top_features(model: FittedModel, views: ViewsLike, *, n_features: int = 15) -> pd.DataFrame:
    """The numbers of the heat map: samples, ordered by cluster, by each view's top features.

    The clusters take turns to choose the feature that is highest in them. A view of mutations,
    which is mostly zeros with a few small whole numbers, gives those that are commoner in a
    cluster by the widest margin.

    Parameters
    ----------
    model : fitted estimator
    views : the data that it was fitted on
    n_features : int, default=15
        The most features of each view.

    Returns
    -------
    DataFrame with a row for each sample, up to about 2,000, and a column a view and feature
        Z-scores of the scaled values, or 1 and 0 for mutations. Unknown values are NaN.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.make_views(90, (20, 20), n_clusters=3, random_state=0)
    >>> model = mvt.MultiViewClustering(3, random_state=0).fit(data)
    >>> mvt.explain.top_features(model, data, n_features=6).shape
    (90, 12)
    """
    return as_table(profile(draw_sample(model, views), n_features))


def as_table(found: Profile) -> pd.DataFrame:
    if not found.tables:  # Graphs and distances have no features.
        columns = pd.MultiIndex.from_tuples([], names=["view", "feature"])
        return pd.DataFrame(index=found.samples, columns=columns, dtype=float)
    return pd.concat(found.tables, axis=1, names=["view", "feature"])


def profile(sample: Subsample, n_features: int) -> Profile:
    check_integer("n_features", n_features, 1)
    fit, tables, mutation_views = sample.fit, {}, set()
    rows = sample.rows[choose_rows(fit.codes[sample.rows], _MOST_SAMPLES)]
    for view in sample.views():
        if is_mutations := _holds_mutations(view):
            mutation_views.add(view.name)
        columns, values = (_mutations if is_mutations else _z_scores)(
            view, len(fit.groups), n_features
        )
        names = [view.features[column] for column in columns]
        tables[view.name] = pd.DataFrame(values, view.rows, names).reindex(rows)
    # Within a cluster, mutations fall into an oncoprint's steps, and else the most certain lead.
    keys = [fit.codes[rows]]
    for name in (name for name in tables if name in mutation_views):
        hits = tables[name].fillna(-1).to_numpy()
        keys += list(-hits[:, np.argsort(-hits.sum(axis=0), kind="stable")].T)
    if fit.confidence_ is not None:
        keys.append(-fit.confidence_[rows])
    order = np.lexsort(keys[::-1])
    ids = fit.samples[rows[order]]
    ordered = {name: table.iloc[order].set_axis(ids) for name, table in tables.items()}
    return Profile(rows[order], ordered, mutation_views, ids)


def _holds_mutations(view: SampledView) -> bool:
    values = view.raw.ravel() if isinstance(view.raw, np.ndarray) else view.raw.data
    hits = values[(values != 0) & ~np.isnan(values)]
    if not len(hits) or (hits < 0).any() or (hits % 1).any():
        return False
    if any(word in view.name.lower() for word in _NAMED_AS_MUTATIONS):
        return bool(len(hits) < np.prod(view.raw.shape))
    is_rare = len(hits) <= _MUTATED_SHARE * np.prod(view.raw.shape)
    return bool(is_rare and hits.max() <= _FEW_HITS and np.mean(hits > 1) <= _SELDOM)


def _z_scores(view: SampledView, n_groups: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    columns = in_turn(effects_in(view, n_groups), n_features)
    values = pd.DataFrame(dense(view.scaled[:, columns])).mask(
        np.isnan(dense(view.raw[:, columns]))
    )
    return columns, ((values - values.mean()) / values.std(ddof=0)).to_numpy(float)


def _mutations(view: SampledView, n_groups: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    inside, outside = means_in((view.raw > 0).astype(np.float64), view.codes, n_groups)
    columns = in_turn(np.nan_to_num(inside - outside), n_features)
    return columns, np.sign(dense(view.raw[:, columns])).astype(float)


def in_turn(effects: np.ndarray, n_features: int) -> np.ndarray:
    """Each cluster's best features, grouped by the cluster in which they are highest."""
    best = np.argsort(-effects, axis=1, kind="stable")[:, :n_features]
    strength = np.take_along_axis(effects, best, axis=1)
    turns = np.lexsort((-strength.ravel(), np.tile(np.arange(best.shape[1]), len(best))))
    chosen = pd.unique(best.ravel()[turns][strength.ravel()[turns] > 0])[:n_features]
    return chosen[np.lexsort((-effects[:, chosen].max(axis=0), effects[:, chosen].argmax(axis=0)))]
