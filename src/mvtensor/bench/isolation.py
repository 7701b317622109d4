"""Fits in another process, which is stopped when it goes over its time or memory."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import psutil

_POLL_SECONDS = 0.005
# Listing a process's children reads the whole process table, so it is done less often.
_POLLS_PER_CENSUS = 50
_IMPORT_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    """How a task ended: ``ok``, ``error``, ``crash``, ``timeout`` or ``out of memory``."""

    status: str
    content: Any
    peak_bytes: int = 0


class Worker:
    """One process for many fits, so that libraries are imported once. A dead one is replaced."""

    def __init__(self, time_limit: float, memory_limit: int) -> None:
        self.time_limit, self.memory_limit = time_limit, memory_limit
        self._process: _Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def describe(self, path: str) -> Outcome:
        outcome = self._ask("describe", (path,), _IMPORT_SECONDS, sys.maxsize)
        if self._process and outcome.status == "ok":
            self._process.imported.add(path)
        return outcome

    def fit(
        self, path: str, arguments: dict[str, Any], views: list[Any], rehearsal: list[Any]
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
            outcome = self._ask("fit", (path, arguments, rehearsal), *limits)
            # An error on so few rows says nothing of the whole; a stopped process does.
            if self._process is None:
                when = "That was in the warm-up fit, which includes imports and compilation."
                return replace(outcome, content=f"{outcome.content} {when}")
        return self._ask("fit", (path, arguments, views), *limits)

    def _ask(self, task: str, arguments: tuple[Any, ...], seconds: float, memory: int) -> Outcome:
        self._process = self._process or _Process()
        self._process.send((task, arguments))
        outcome = self._process.watch(seconds, memory)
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
        self.rehearsed: set[tuple[Any, ...]] = set()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        # Not multiprocessing, which would run the caller's script again. In a session of its
        # own, so that Ctrl-C reaches only the benchmark and is not recorded as a crash.
        self._child = psutil.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            start_new_session=True,
        )
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._receive, args=(self._child.stdout,), daemon=True).start()
        self.send([*sys.path, str(Path.cwd())])

    def send(self, message: Any) -> None:
        # If the process has died, `watch` will say so.
        with suppress(OSError):
            pickle.dump(message, self._child.stdin, pickle.HIGHEST_PROTOCOL)
            self._child.stdin.flush()

    def _receive(self, stream: IO[bytes]) -> None:
        with stream, suppress(Exception):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(("crash", None))

    def watch(self, seconds: float, memory: int) -> Outcome:
        """Wait for a task's end. Memory counts from its start, when the input is already held."""
        status, baseline = self._replies.get()
        if status == "crash":
            return Outcome(status, self._cause_of_death())
        deadline, peak, n_polls = time.monotonic() + seconds, 0, 0
        family = [self._child]
        while True:
            try:
                status, content = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                n_polls += 1
            else:
                return Outcome(
                    status, self._cause_of_death() if status == "crash" else content, peak
                )
            if n_polls % _POLLS_PER_CENSUS == 0:
                family = self._family()
                # Processes that it forked hold its pipe open, which would hide its death.
                if self._child.poll() is not None:
                    return Outcome("crash", self._cause_of_death(), peak)
            peak = max(peak, _resident_bytes(family) - baseline)
            if peak > memory:
                return Outcome("out of memory", f"Stopped at over {memory / 1e6:,.0f} MB.", peak)
            if time.monotonic() > deadline:
                return Outcome("timeout", f"Stopped after {seconds:g} s.", peak)

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._child, *self._child.children(recursive=True)]
        except psutil.Error:
            return [self._child]

    def _cause_of_death(self) -> str:
        try:
            code = int(self._child.wait(timeout=5))
        except psutil.TimeoutExpired:
            return "The process sent a result that could not be read."
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        size = self._output.seek(0, 2)
        self._output.seek(max(0, size - 300))
        last_words = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        return " ".join([f"The process died: {cause}.", *last_words])

    def kill(self) -> None:
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()
        # The children of a dead process are no longer listed, but are still in its group.
        with suppress(AttributeError, OSError):  # Windows has no groups
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        with suppress(OSError):
            self._child.stdin.close()
        self._output.close()


def _resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total
