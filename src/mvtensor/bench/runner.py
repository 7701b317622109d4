"""Running a benchmark: every method on every set, under limits, resuming where it stopped."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import psutil

from mvtensor.bench import publish
from mvtensor.bench.criterion import Neighborhoods
from mvtensor.bench.isolation import Outcome, Worker
from mvtensor.bench.journal import Journal
from mvtensor.bench.labelled import LabelledSet, SetLike, load_sets, rehearsal_of
from mvtensor.bench.methods import EACH_VIEW, Method, as_methods
from mvtensor.bench.plan import Run, candidates_of, plan_runs
from mvtensor.bench.summary import SCORES
from mvtensor.core.blocks import parse_memory
from mvtensor.core.errors import InputError
from mvtensor.core.progress import listening, report
from mvtensor.core.validation import check_choice, check_integer
from mvtensor.ops import metrics

_COLUMNS = [
    *("dataset", "method", "order", "run", "status", "seconds", "cpu_seconds", "peak_memory_mb"),
    *(*SCORES, "criterion", "chosen_with_labels", "message", "seed", "n_clusters", "estimator"),
    *("settings", "versions", "file_sha256", "data_sha256"),
]
_NUMBERS = ["seconds", "cpu_seconds", "peak_memory_mb", *SCORES, "criterion"]
_LONGEST_MESSAGE = 400
DEFAULT_METHODS = ("auto", "kmeans", "spectral")


def benchmark(
    datasets: Iterable[SetLike | LabelledSet] | Mapping[str, SetLike],
    methods: Iterable[str | Method] = DEFAULT_METHODS,
    *,
    order: Literal["shuffled", "filed", "both"] = "shuffled",
    runs: int = 3,
    seed: int = 0,
    time_limit: float = 600,
    clock: Literal["wall", "cpu"] = "wall",
    on_noise: bool = True,
    memory_limit: str | int | None = None,
    skip_larger: bool = False,
    retry: bool = False,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Score methods against the true classes of data sets, with k the number of classes.

    Each fit takes place in another process and gets only the views, as a list of arrays.

    Parameters
    ----------
    datasets : list, or dict by name, of names, files or MultiViewData with labels
    methods : list of str or Method
        Text is a built-in method or an import path; see `Method`.
    order : "shuffled", "filed" or "both"
        Rows as filed also bring the two controls.
    runs, seed : int
        Run i, counted from 0, shuffles and fits with the seed ``seed + i``.
    time_limit : float
        Seconds for one fit.
    clock : "wall" or "cpu"
        What the limit counts. CPU time, summed over threads, does not depend on a machine's load.
    on_noise : bool
        False leaves out the controls that fit noise, a third of the fits for both orders.
    memory_limit : str or int, optional
        What one fit may take beyond its input, such as "4GB". By default, 80% of what is free.
    skip_larger : bool
        After a time-out, skip the same method and settings in the other order, and on later sets
        with more samples.
    retry : bool
        Make again the runs that `output` records as failed.
    output : path, optional
        A folder for ``results.csv``, the tables and the page. Runs that it already records are
        not made again.
    overwrite : bool
        Replace files in `output` even if no benchmark wrote them, or they were changed since.

    Returns
    -------
    DataFrame
        A row a run, as in ``results.csv``. `summarize` averages it.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> planted = mvt.datasets.make_views(90, n_clusters=3, separation=3, random_state=0)
    >>> benchmark({"planted": planted}, ["kmeans"], runs=2)[["dataset", "method", "acc"]]
       dataset  method  acc
    0  planted  kmeans  1.0
    1  planted  kmeans  1.0
    """
    _check(order, runs, seed, time_limit)
    check_choice("clock", clock, ("wall", "cpu"))
    free = psutil.virtual_memory().available
    memory = int(0.8 * free) if memory_limit is None else parse_memory(memory_limit)
    methods = as_methods(methods)
    folder = None if output is None else Path(output).expanduser()
    orders: list[str] = ["shuffled", "filed"] if order == "both" else [order]

    rows = []
    with publish.destination(folder, (), overwrite) if folder else nullcontext() as staging:
        sets = load_sets(datasets)
        with Worker(time_limit, memory, clock) as worker:
            candidates = [each for method in methods for each in candidates_of(method, worker)]
            plan = list(plan_runs(sets, candidates, orders, int(runs), int(seed)))
            plan = [run for run in plan if on_noise or not run.candidate.on_noise]
            runner = _Runner(worker, Journal(folder, forget_failures=retry), skip_larger)
            for done, run in enumerate(plan):
                report(f"{run.dataset.name}: {run.candidate.method}", done, len(plan))
                with listening(lambda *_: None):
                    rows.append(_row(run, runner.outcome(run)))
        results = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_NUMBERS, float))
        if staging:
            publish.write(staging.path, results, sets)
    return results


def _check(order: str, runs: int, seed: int, time_limit: float) -> None:
    check_choice("order", order, ("shuffled", "filed", "both"))
    if check_integer("seed", seed, 0) + check_integer("runs", runs, 1) > 2**32:
        raise InputError(f"Seeds must stay below 2³², and {seed} with {runs} runs does not.")
    if not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"The time limit must be a positive number of seconds: {time_limit!r}.")


class _Runner:
    """Finds each run's outcome: in the journal, or by fitting and scoring."""

    def __init__(self, worker: Worker, journal: Journal, skip_larger: bool) -> None:
        self._worker, self._journal, self._skip_larger = worker, journal, skip_larger
        self._timed_out: list[Run] = []
        self._graph_of = lru_cache(1)(lambda dataset: Neighborhoods.of(dataset.data))

    def outcome(self, run: Run) -> dict[str, Any]:
        outcome = self._journal.find(run.identity())
        if outcome is None or self._is_outdated(outcome, run):
            if reason := self._reason_to_skip(run):
                return {"status": "skipped", "message": f"Not run: it timed out {reason}."}
            outcome = self._measure(run)
            self._journal.add(run.identity(), outcome)
        if outcome["status"] == "timeout":
            self._timed_out.append(run)
        return outcome

    def _is_outdated(self, outcome: dict[str, Any], run: Run) -> bool:
        """A failure stands unless it might now end otherwise."""
        if outcome["status"] == "timeout":
            same_clock = self._worker.clock == outcome.get("clock", "wall")
            return not same_clock or bool(self._worker.time_limit > outcome["time_limit"])
        if outcome["status"] == "out of memory":
            return bool(self._worker.memory_limit > 1.1 * outcome["memory_limit"])
        return outcome["status"] == "ok" and run.needs_criterion and "criterion" not in outcome

    def _reason_to_skip(self, run: Run) -> str:
        for earlier in self._timed_out if self._skip_larger else ():
            if earlier.candidate != run.candidate:
                continue
            if earlier.dataset.data.n_samples < run.dataset.data.n_samples:
                return f"on {earlier.dataset.name}, which is smaller"
            if earlier.dataset is run.dataset and earlier.order != run.order:
                return f"with these rows {earlier.order}"
        return ""

    def _measure(self, run: Run) -> dict[str, Any]:
        rows = run.dataset.row_order(run.order, run.seed)
        views = run.dataset.noise(run.seed) if run.candidate.on_noise else run.dataset.views(rows)
        rehearsal = rehearsal_of(views, run.dataset.n_classes)
        fitted = self._worker.fit(run.candidate.path, run.arguments, views, rehearsal)
        outcome: dict[str, Any] = {
            "status": fitted.status,
            "peak_memory_mb": round(fitted.peak_bytes / 1e6, 1),
            "time_limit": self._worker.time_limit,
            "clock": self._worker.clock,
            "memory_limit": self._worker.memory_limit,
        }
        outcome |= self._score(run, rows, fitted) if fitted.status == "ok" else {}
        message = outcome.get("message", fitted.content)
        return outcome | {"message": " ".join(message.split())[:_LONGEST_MESSAGE]}

    def _score(self, run: Run, rows: np.ndarray, fitted: Outcome) -> dict[str, Any]:
        labels, message = fitted.content["labels"], fitted.content["message"]
        truth = run.dataset.classes[rows]
        if run.candidate.path == EACH_VIEW:
            best = int(np.argmax([metrics.score(truth, each)["acc"] for each in labels]))
            labels, message = labels[best], f"Best view: {run.dataset.data.view_names[best]}."
        if labels.shape not in (truth.shape, (*truth.shape, 1)):
            problem = f"It gave labels of shape {labels.shape} for {len(truth):,} samples."
            return {"status": "error", "message": problem}
        scored = {**fitted.content["times"], "message": message}
        if run.needs_criterion:
            as_filed = labels.ravel()[np.argsort(rows)]
            scored["criterion"] = self._graph_of(run.dataset).agreement(as_filed)
        return scored | metrics.score(truth, labels)


def _row(run: Run, outcome: Mapping[str, object]) -> dict[str, object]:
    return {
        **run.identity(),
        **outcome,
        "dataset": run.dataset.name,
        "method": run.candidate.method,
        "run": run.number,
        "criterion": outcome.get("criterion") if run.needs_criterion else math.nan,
        "chosen_with_labels": run.candidate.path == EACH_VIEW,
        "n_clusters": run.dataset.n_classes,
        "settings": json.dumps(run.candidate.settings, ensure_ascii=False),
        "file_sha256": run.dataset.file_sha256,
    }
