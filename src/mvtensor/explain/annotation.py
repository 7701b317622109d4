"""Writing a result into a MuData or AnnData, where scanpy looks for it."""

from collections.abc import MutableMapping
from copy import deepcopy
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.explain.clustering import Clustering, FittedModel

_EDGES_AT_ONCE = 100_000
_GRAPHS = "connectivities", "distances"


class Cells(Protocol):
    """An AnnData or a MuData."""

    obs: pd.DataFrame
    obs_names: pd.Index
    obsm: MutableMapping[str, np.ndarray]
    obsp: MutableMapping[str, sparse.csr_matrix]
    uns: MutableMapping[str, dict[str, object]]


def annotate(mdata: Cells, model: FittedModel, *, key: str = "mvtensor") -> None:
    """Write a fit into a MuData or AnnData, so that `umap` and `leiden` can run next.

    It writes those of these that the method gives:

    - ``obs[key]``: the clusters or their names, as categories of text.
    - ``obs[key + "_confidence"]``, ``obs[key + "_novelty"]`` and, for each view,
      ``obs[key + "_weight_" + view]``.
    - ``obsm["X_" + key]``, the embedding, and ``obsm["X_" + key + "_representation"]``.
    - The neighbour graph, both as scanpy's default and under ``neighbors_key=key``. A default
      graph from elsewhere moves to ``neighbors_key="before_" + key``. On a MuData it is in muon's
      form, for ``mu.tl.umap``, and the largest modality gets a copy of the representation.

    Samples that the model was not fitted on get missing values. But if they already have a cluster
    under `key`, this fit is taken to split the others further: cluster "2" becomes "2,0", "2,1" and
    so on, and the other samples keep what they have. The whole set's embedding and graph then
    stay, and this fit's go under ``key + "_sub"``.

    Parameters
    ----------
    mdata : AnnData or MuData
        Changed in place. Samples are matched by ID, or by position if the model has no IDs.
    model : fitted estimator, or the result of its `assign` for these samples
    key : str, default="mvtensor"

    Returns
    -------
    None

    Examples
    --------
    >>> import anndata
    >>> import mvtensor as mvt
    >>> cells = anndata.AnnData(mvt.datasets.make_views(90, n_clusters=3, random_state=0).views[0])
    >>> mvt.explain.annotate(cells, mvt.MultiViewClustering(3, random_state=0).fit(cells))
    >>> cells.obs["mvtensor"].cat.categories.tolist()
    ['0', '1', '2']
    """
    fit = Clustering.of(model)
    rows = _fitted_rows(mdata.obs_names, fit)
    fitted = rows >= 0
    is_split = key in mdata.obs and bool(mdata.obs[key][~fitted].notna().any())
    names = pd.Index([fit.names.get(cluster, str(cluster)) for cluster in fit.groups])
    clusters = pd.Categorical(np.where(fitted, names[fit.codes[rows]], None), names.unique())
    mdata.obs[key] = _split(mdata.obs[key], clusters) if is_split else clusters

    numbers = {"confidence": fit.confidence_, "novelty": fit.novelty_}
    if (weights := getattr(model, "sample_view_weights_", None)) is not None:
        numbers |= {f"weight_{view}": weights[:, j] for j, view in enumerate(fit.view_names_)}
    for name, values in numbers.items():
        if values is not None:
            # HDF5 takes a slash for a folder.
            column = f"{key}_{name}".replace("/", "_")
            others = mdata.obs.get(column, np.nan) if is_split else np.nan
            mdata.obs[column] = np.where(fitted, values[rows], others)

    own = f"{key}_sub" if is_split else key
    spaces = {f"X_{own}": fit.embedding_}
    spaces[f"X_{own}_representation"] = getattr(model, "representation_", None)
    written = [name for name, points in spaces.items() if points is not None]
    for name, points in spaces.items():
        if points is not None:
            mdata.obsm[name] = np.where(fitted[:, None], points[rows], np.nan)
    if written and (graph := getattr(model, "graph_", None)) is not None:
        _write_graph(mdata, _for_rows(graph, rows), written[-1], own)
        # In a graph of some of the samples, Leiden would make a cluster of each of the others.
        if fitted.all():
            _make_default(mdata, own)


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


def _split(earlier: pd.Series, clusters: pd.Categorical) -> pd.Categorical:
    """The earlier clusters, with the samples of `clusters` named after where they came from."""
    before, fitted = pd.Categorical(earlier).rename_categories(str), clusters.notna()
    inside, outside = (
        before[rows].remove_unused_categories().categories for rows in (fitted, ~fitted)
    )
    parents = inside.str.rpartition(",", expand=False).str[0].unique() if len(inside) else inside
    # Splitting the same samples once more replaces the last split.
    is_again = len(inside) > 1 and len(parents) == 1 and parents[0] != ""
    is_again = is_again and not outside.str.startswith(f"{parents[0]},").any()
    parent = parents[0] if is_again else "-".join(inside) or "new"
    parts = clusters.rename_categories(lambda name: f"{parent},{name}")
    place = before.categories.get_loc(inside[0]) if len(inside) else len(before.categories)
    order = before.categories[:place].append([parts.categories, before.categories[place:]]).unique()
    values = np.where(fitted, np.asarray(parts, object), np.asarray(before, object))
    return pd.Categorical(values, order).remove_unused_categories()


def _for_rows(graph: sparse.csr_array, rows: np.ndarray) -> sparse.csr_matrix:
    """The graph in the order of `rows`, where -1 has no neighbours. scanpy wants a matrix."""
    padded = sparse.block_diag([graph, sparse.csr_array((1, 1))], "csr", np.float32)
    return sparse.csr_matrix(padded)[rows][:, rows].sorted_indices()


def _write_graph(mdata: Cells, graph: sparse.csr_matrix, space: str, key: str) -> None:
    points, edges, distances = mdata.obsm[space], graph.tocoo(), graph.copy()
    for start in range(0, graph.nnz, _EDGES_AT_ONCE):
        span = slice(start, start + _EDGES_AT_ONCE)
        gaps = points[edges.row[span]] - points[edges.col[span]]
        distances.data[span] = np.linalg.norm(gaps, axis=1)
    degrees = np.diff(graph.indptr)
    n_neighbors = int(np.median(degrees[degrees > 0])) if graph.nnz else 0
    # "umap" tells scanpy that the weights run from 0 to 1, and can be laid out as they are.
    settings = {"n_neighbors": n_neighbors, "method": "umap", "metric": "euclidean"}
    mdata.obsp[f"{key}_connectivities"], mdata.obsp[f"{key}_distances"] = graph, distances
    settings |= {"made_by": "mvtensor", **_where_to_find(mdata, space)}
    mdata.uns[key] = _record(f"{key}_", settings)


def _where_to_find(mdata: Cells, space: str) -> dict[str, object]:
    """muon looks for the points in the modalities, so the one with the most cells gets a copy."""
    if not (modalities := getattr(mdata, "mod", None)):
        return {"use_rep": space}
    name = max(modalities, key=lambda name: modalities[name].n_obs)
    points = pd.DataFrame(mdata.obsm[space], mdata.obs_names)
    modalities[name].obsm[space] = points.reindex(modalities[name].obs_names).to_numpy(copy=True)
    return {"use_rep": {name: space}, "n_pcs": {name: -1}}  # -1 is muon's word for all columns.


def _make_default(mdata: Cells, key: str) -> None:
    settings = mdata.uns.get("neighbors", {}).get("params", {})
    is_ours = isinstance(settings, dict) and settings.get("made_by") == "mvtensor"
    if "connectivities" in mdata.obsp and not is_ours:
        mdata.uns[f"before_{key}"] = _record(f"before_{key}_", settings)
        for name in (name for name in _GRAPHS if name in mdata.obsp):
            mdata.obsp[f"before_{key}_{name}"] = mdata.obsp[name]
    mdata.uns["neighbors"] = _record("", deepcopy(mdata.uns[key]["params"]))
    for name in _GRAPHS:
        mdata.obsp[name] = mdata.obsp[f"{key}_{name}"]


def _record(prefix: str, settings: object) -> dict[str, object]:
    """What scanpy keeps in `uns` about a graph."""
    return {f"{name}_key": prefix + name for name in _GRAPHS} | {"params": settings}
