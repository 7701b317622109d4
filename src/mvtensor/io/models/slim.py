"""A slim model: summaries of the clusters, and nothing that tells of one sample or one folder."""

import copy
import json
from dataclasses import replace
from pathlib import PurePath, PureWindowsPath

import numpy as np

from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.marker_means import FEWEST_MEMBERS
from mvtensor.methods.state import NotSlimError

# The guesses about a file's layout. Others may name samples, and new files are judged afresh.
_LAYOUT_FLAGS = "--decimal", "--header-row", "--id-column", "--layer", "--long", "--samples-in"
# It holds marginal quantiles, and no directions.
_QUANTILES = "quantiles"


def slimmed(model: MultiViewEstimator) -> MultiViewEstimator:
    """A copy without what the readers noted of the files. Writing it drops the rows of samples."""
    if (sizes := model._fitted_sizes()) is None:
        raise NotSlimError("it was saved before slim models were anonymous", "Fit it again")
    if (smallest := sizes[sizes > 0].min()) < FEWEST_MEMBERS:
        raise NotSlimError(
            f"a cluster has only {smallest} of the {FEWEST_MEMBERS} samples that hide each other "
            "in a mean",
            "Ask for fewer clusters",
        )
    ids = set() if model.sample_ids_ is None else set(map(str, model.sample_ids_[:100_000]))
    over_samples = model._relations_.over_samples(model.view_names_) if model._relations_ else ()
    for view, features in zip(model.view_names_, model.feature_names_, strict=True):
        named = (name for name in features or () if name in ids and not name.isdigit())
        if view in over_samples or any(named):
            raise NotSlimError(f"the columns of view {view!r} are the fitted samples")
    model._check_slim()

    slim = copy.copy(model)
    if model._profiles_:
        slim._profiles_ = [profile and profile.anonymous() for profile in model._profiles_]
    slim.reading_options_ = {k: v for k, v in model.reading_options_.items() if k != "ignore"}
    slim.guesses_ = [
        replace(guess, place=_own_file(guess.place, model.view_names_), reason="")
        for guess in model.guesses_
        if guess.flag in _LAYOUT_FLAGS and ids.isdisjoint(guess.value.split(","))
    ]
    slim.guesses_ = list(dict.fromkeys(slim.guesses_))
    return slim


def check_directions(model: MultiViewEstimator, arrays: dict[str, np.ndarray]) -> None:
    """In a view that is wider than the samples are many, enough directions span those samples."""
    n_samples = int(np.asarray(model._fitted_sizes()).sum())
    widths = {width for width in model.n_features_ if width >= n_samples}
    for name, array in arrays.items():
        is_per_feature = array.ndim == 2 and max(array.shape) in widths and _QUANTILES not in name
        if is_per_feature and min(array.shape) > max(n_samples / FEWEST_MEMBERS, 2):
            raise NotSlimError(
                f"it keeps {min(array.shape)} directions of a wide view, from which its "
                f"{n_samples:,} samples could be worked out"
            )


def without_paths(header: str, view_names: list[str]) -> str:
    """Views from files of one name are named by their paths. They get numbers instead."""
    files = [PureWindowsPath(name).name for name in view_names]
    for number, name in sorted(enumerate(view_names, 1), key=lambda pair: -len(pair[1])):
        if (path := PureWindowsPath(name)).anchor or files.count(path.name) > 1:
            header = header.replace(
                json.dumps(name)[1:-1], json.dumps(f"{path.name}{number}")[1:-1]
            )
    return header


def _own_file(place: str, view_names: list[str]) -> str:
    """A file's name, if a view has it already. Another may be named after a sample."""
    name = PurePath(place).name
    return name if name.partition(".")[0] in view_names else ""
