"""Which runs a benchmark consists of."""

import json
import platform
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

import mvtensor
from mvtensor.bench.isolation import Worker
from mvtensor.bench.labelled import LabelledSet
from mvtensor.bench.methods import CONTROL, ROW_NUMBER, Method, import_path, settings_to_try
from mvtensor.core.errors import InputError, name_some

ROW_NUMBER_CONTROL = f"{CONTROL}row-number"
NOISE_CONTROL = f"{CONTROL}noise:"
_GIVEN_BY_THE_RUN = ("n_clusters", "random_state")


@dataclass(frozen=True)
class Candidate:
    """A method with one choice of settings, which include the estimator's defaults."""

    method: str
    path: str
    settings: dict[str, object]
    accepts: tuple[str, ...]
    versions: str
    in_grid: bool
    on_noise: bool = False


@dataclass(frozen=True)
class Run:
    dataset: LabelledSet
    candidate: Candidate
    order: str
    number: int
    seed: int

    @property
    def arguments(self) -> dict[str, object]:
        given = {"n_clusters": self.dataset.n_classes, "random_state": self.seed}
        return {**self.candidate.settings, **{n: given[n] for n in self.candidate.accepts}}

    @property
    def needs_criterion(self) -> bool:
        return self.candidate.in_grid and not self.candidate.on_noise

    def identity(self) -> dict[str, object]:
        """Everything that decides the outcome, and nothing else."""
        return {
            "data_sha256": self.dataset.data_sha256,
            "estimator": self.candidate.path,
            "settings": self.candidate.settings,
            "on_noise": self.candidate.on_noise,
            "order": self.order,
            "seed": self.seed,
            "versions": self.candidate.versions,
        }


def candidates_of(method: Method, worker: Worker) -> list[Candidate]:
    """Check that the method imports and takes its settings, and expand its grid."""
    path = import_path(method)
    outcome = worker.describe(path)
    if outcome.status != "ok":
        raise InputError(
            f"Cannot import the method {path!r}. {outcome.content}\n"
            "Name it as module:Class, with the module installed or in the current folder."
        )
    found = outcome.content
    accepts = tuple(n for n in _GIVEN_BY_THE_RUN if n in found["arguments"] or found["takes_any"])
    allowed = [name for name in found["arguments"] if name not in _GIVEN_BY_THE_RUN]
    defaults = {name: value for name, value in found["defaults"].items() if name in allowed}
    points = settings_to_try(method)
    names = {name for point in points for name in point}
    if fixed := names.intersection(_GIVEN_BY_THE_RUN):
        raise InputError(
            f"{name_some(sorted(fixed))} cannot be set: a run takes the number of true classes "
            "and its own seed."
        )
    if (unknown := names.difference(allowed)) and not found["takes_any"]:
        raise InputError(
            f"{method.name} has no setting {name_some(sorted(unknown))}. "
            f"It has {', '.join(allowed) or 'none'}."
        )
    versions = _versions(found["versions"])
    return [
        Candidate(method.name, path, _plain(defaults | point), accepts, versions, len(points) > 1)
        for point in points
    ]


def _plain(settings: dict[str, object]) -> dict[str, object]:
    """Settings as they will be recorded, so that the record is what ran."""

    def from_numpy(value: object) -> object:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise InputError(
            f"The setting {value!r} cannot be recorded. Use numbers, text, booleans, None and "
            "lists, or build the estimator in a function of your own."
        )

    return dict(json.loads(json.dumps(settings, default=from_numpy)))


def _versions(of_estimator: dict[str, str]) -> str:
    common = {"mvtensor": mvtensor.__version__, "python": platform.python_version()}
    common |= {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    own = {name: number for name, number in sorted(of_estimator.items()) if name != "sklearn"}
    return " ".join(f"{name}={number}" for name, number in (common | own).items())


def plan_runs(
    sets: list[LabelledSet], candidates: list[Candidate], orders: list[str], runs: int, seed: int
) -> Iterator[Run]:
    """Set by set: each method in each order, then the controls if rows are used as filed."""
    trials = [(candidate, order) for candidate in candidates for order in orders]
    if "filed" in orders:
        row_number = Candidate(
            ROW_NUMBER_CONTROL, ROW_NUMBER, {}, ("n_clusters",), _versions({}), in_grid=False
        )
        on_noise = [replace(c, method=NOISE_CONTROL + c.method, on_noise=True) for c in candidates]
        trials += [(control, "filed") for control in (row_number, *on_noise)]
    for dataset in sets:
        for candidate, order in trials:
            for number in range(runs):
                yield Run(dataset, candidate, order, number, seed + number)
