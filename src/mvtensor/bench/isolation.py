"""Fits in another process, which is stopped when it goes over its time or memory."""

import math
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import psutil
from loky.backend import get_context

from mvtensor.bench import worker
from mvtensor.core.types import Matrix

_POLL_SECONDS = 0.005
# Listing a process's children reads the whole process table, so it is done less often.
_POLLS_PER_CENSUS = 50
_IMPORT_SECONDS = 600
# A fit that hangs uses no CPU time, so it is stopped at this many times its limit on the clock.
_SLOWEST_SHARE = 30


@dataclass(frozen=True)
class Outcome:
    """How a task ended: ``ok``, ``error``, ``crash``, ``timeout`` or ``out of memory``."""

    status: str
    content: Any
    peak_bytes: int = 0


class Worker:
    """One process for many fits, so that libraries are imported once. A dead one is replaced."""

    def __init__(self, time_limit: float, memory_limit: int, clock: str = "wall") -> None:
        self.time_limit, self.memory_limit, self.clock = time_limit, memory_limit, clock
        self._process: _Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def describe(self, path: str) -> Outcome:
        outcome = self._ask(partial(worker.describe, path), _IMPORT_SECONDS, sys.maxsize)
        if self._process and outcome.status == "ok":
            self._process.imported.add(path)
        return outcome

    def fit(
        self,
        path: str,
        arguments: Mapping[str, object],
        views: list[Matrix],
        rehearsal: list[Matrix],
    ) -> Outcome:
        """Fit an estimator to `views`, after paying what is paid only once on `rehearsal`."""
        if not (self._process and path in self._process.imported):
            outcome = self.describe(path)
            if outcome.status != "ok":
                return outcome
        assert self._process
        limits = self.time_limit, self.memory_limit
        # Compiled code is loaded for each kind of array and each named variant of a method.
        variant = [value for value in arguments.values() if isinstance(value, str)]
        kinds = {(type(view).__name__, str(view.dtype)) for view in views}
        code_path = (path, *variant, frozenset(kinds))
        if code_path not in self._process.rehearsed:
            self._process.rehearsed.add(code_path)
            outcome = self._ask(partial(worker.fit, path, arguments, rehearsal), *limits)
            # An error on so few rows says nothing of the whole; a stopped process does.
            if self._process is None:
                when = "That was in the warm-up fit, which includes imports and compilation."
                return replace(outcome, content=f"{outcome.content} {when}")
        return self._ask(partial(worker.fit, path, arguments, views), *limits)

    def _ask(self, task: Callable[[], object], seconds: float, memory: int) -> Outcome:
        self._process = self._process or _Process()
        try:
            outcome = self._process.run(task, seconds, memory, self.clock)
        except (EOFError, OSError):
            outcome = Outcome("crash", self._process.cause_of_death())
        if outcome.status not in ("ok", "error"):
            self._stop()
        return outcome

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None


class _Process:
    def __init__(self) -> None:
        self.imported: set[str] = set()
        self.rehearsed: set[tuple[object, ...]] = set()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._output = Path(self._folder.name, "output")
        self._output.touch()
        # Unlike multiprocessing, loky does not run the caller's script again. Its pool is of no
        # use here, since it replaces a worker that has grown and does not say when a task starts.
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        self._child = context.Process(
            target=worker.serve, args=(far_end, self._output), env={"PYTHONSAFEPATH": "1"}
        )
        self._child.start()
        far_end.close()

    def run(self, task: Callable[[], object], seconds: float, memory: int, clock: str) -> Outcome:
        """Time and memory count from the task's start, when its input is already held."""
        self._pipe.send(task)
        baseline, family, peak, n_polls = self._pipe.recv(), self._family(), 0, 0
        deadline = time.monotonic() + seconds * (_SLOWEST_SHARE if clock == "cpu" else 1)
        cpu_deadline = _cpu_seconds(family) + seconds if clock == "cpu" else math.inf
        while not self._pipe.poll(_POLL_SECONDS):
            # Processes that it forked hold its pipe open, which would hide its death.
            if not self._child.is_alive() and not self._pipe.poll():
                return Outcome("crash", self.cause_of_death(), peak)
            if (n_polls := n_polls + 1) % _POLLS_PER_CENSUS == 0:
                family = self._family()
                if _cpu_seconds(family) > cpu_deadline:
                    return Outcome("timeout", f"Stopped after {seconds:g} s of CPU time.", peak)
            peak = max(peak, _resident_bytes(family) - baseline)
            if peak > memory:
                return Outcome("out of memory", f"Stopped at over {memory / 1e6:,.0f} MB.", peak)
            if time.monotonic() > deadline:
                return Outcome("timeout", f"Stopped after {seconds:g} s.", peak)
        status, content = self._pipe.recv()
        return Outcome(status, content, peak)

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            child = psutil.Process(self._child.pid)
            return [child, *child.children(recursive=True)]
        return []

    def cause_of_death(self) -> str:
        self._child.join(timeout=5)
        code = self._child.exitcode or 0
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        last_words = self._output.read_text(errors="replace")[-300:].strip().splitlines()[-1:]
        return " ".join([f"The process died: {cause}.", *last_words])

    def kill(self) -> None:
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()
        # The children of a dead process are no longer listed, but are still in its group.
        with suppress(AttributeError, OSError):  # Windows has no groups
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.join()
        self._pipe.close()
        self._folder.cleanup()


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])  # Its own, and that of children that have ended.
    return total


def _resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total
