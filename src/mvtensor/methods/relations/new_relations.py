"""New samples' links and distances, which may be to the fitted samples or to each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.data import MultiViewData, absent_rows
from mvtensor.core.errors import InputError
from mvtensor.methods.host_rows import dense_rows, host_rows
from mvtensor.methods.relations.distances import PrincipalCoordinates, full_distances
from mvtensor.methods.relations.graphs import GraphTable
from mvtensor.methods.relations.kinds import is_symmetric
from mvtensor.methods.relations.links import strongest_links


def new_distance_table(
    embedding: PrincipalCoordinates, data: MultiViewData, index: int, fitted_ids: np.ndarray | None
) -> np.ndarray:
    name, view, n_fitted = data.view_names[index], data.views[index], embedding.n_samples
    if _is_left_out(data, index):
        return np.full((data.n_samples, len(embedding.offset)), np.nan, np.float32)
    columns = _fitted_columns(data, index, fitted_ids, n_fitted)[embedding.landmarks]
    is_square = name in data.pairwise
    if columns.min() >= 0:
        whole = full_distances(name, view) if is_square else dense_rows(view, _all(data))
        if not is_square or _has_fitted_distances(embedding, whole, columns):
            return embedding.of(name, whole[:, columns])
    raise InputError(
        f"View {name!r} holds distances, and new samples are placed by their distances to the "
        f"{n_fitted:,} fitted samples: give a column for each of those, by ID or in the fitted "
        "order. Distances among the new samples do not tell where they lie. Or leave the view out."
    )


def new_graph_table(
    graph: GraphTable,
    data: MultiViewData,
    index: int,
    fitted_ids: np.ndarray | None,
    scores: Sequence[np.ndarray],
) -> np.ndarray:
    """Zeros for a sample that has no link."""
    name, view, n_fitted = data.view_names[index], data.views[index], len(graph.rows)
    if _is_left_out(data, index):
        return np.zeros((data.n_samples, graph.rows.shape[1]), np.float32)
    columns = _fitted_columns(data, index, fitted_ids, n_fitted)
    is_known, has_columns = columns >= 0, bool(np.any(columns >= 0))
    is_named = has_columns and data.feature_names[index] is not None
    is_among = view.shape[0] == view.shape[1] and (name in data.pairwise or not is_named)
    if is_among and data.n_samples == n_fitted and graph.is_symmetric:
        is_among = is_symmetric(view)  # Links to as many fitted samples are square too.
    if is_among:
        links = strongest_links(name, view, are_distances=graph.of_distances)
        is_whole = is_known.all() and n_fitted == data.n_samples
        if is_whole and np.allclose(links.sum(axis=1)[columns], graph.degrees, rtol=1e-3):
            return graph.again(links, scores, np.argsort(columns))
        if graph.smooths:
            return graph.among(links, scores)
        has_columns &= _are_named(fitted_ids)
    elif has_columns:
        links = strongest_links(name, view, is_square=False, are_distances=graph.of_distances)
    if has_columns:
        cells = columns[is_known], np.flatnonzero(is_known)
        picking = sparse.csr_array((np.ones(is_known.sum()), cells), (view.shape[1], n_fitted))
        return graph.beside(links @ picking).astype(np.float32)
    other = ", or their links to each other, in a square matrix" * graph.smooths
    raise InputError(
        f"View {name!r} is a graph, and its {view.shape[1]:,} columns do not place these samples. "
        f"Give their links to the {n_fitted:,} fitted samples, with a column for each{other}. Or "
        "leave the view out."
    )


def _all(data: MultiViewData) -> np.ndarray:
    return np.arange(data.n_samples)


def _is_left_out(data: MultiViewData, index: int) -> bool:
    view = data.views[index]
    return view.shape[1] == 1 and bool(absent_rows(host_rows(view, _all(data))).all())


def _are_named(ids: np.ndarray | Sequence[str] | None) -> bool:
    """pandas numbers the rows and columns of any table from 0, and those numbers name nobody."""
    return ids is not None and {*map(str, ids)} != {*map(str, range(len(ids)))}


def _fitted_columns(
    data: MultiViewData, index: int, fitted_ids: np.ndarray | None, n_fitted: int
) -> np.ndarray:
    """The column of each fitted sample, or −1: by ID where both have some, else by position."""
    is_square = data.view_names[index] in data.pairwise
    names = data.sample_ids if is_square else data.feature_names[index]
    has_width = data.views[index].shape[1] == n_fitted
    if fitted_ids is not None and names is not None and len(fitted_ids) == n_fitted:
        columns = pd.Index([*map(str, names)], dtype=object)
        if columns.is_unique and (_are_named(names) or (has_width and not _are_named(fitted_ids))):
            return np.asarray(columns.get_indexer([*map(str, fitted_ids)]))
    return np.arange(n_fitted) if has_width else np.full(n_fitted, -1)


def _has_fitted_distances(
    embedding: PrincipalCoordinates, whole: np.ndarray, columns: np.ndarray
) -> bool:
    """A square matrix holds the fitted samples only if the landmarks are as far apart as then."""
    means = whole[np.ix_(columns, columns)].mean(axis=1)
    return np.allclose(means, embedding.mean_distances, rtol=1e-3)
