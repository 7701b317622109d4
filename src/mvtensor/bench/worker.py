"""The process in which estimators are imported and fitted. It never sees a true class."""

import ctypes
import gc
import hashlib
import inspect
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import psutil
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from mvtensor.core.types import Matrix


def describe(path: str) -> dict[str, object]:
    """Import an estimator, and say which arguments it takes and which code it stands on."""
    factory = pkgutil.resolve_name(path)
    parameters = inspect.signature(factory).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    plain = (bool, int, float, str, type(None))
    return {
        "arguments": [p.name for p in named],
        "takes_any": any(p.kind == p.VAR_KEYWORD for p in parameters),
        "defaults": {p.name: p.default for p in named if isinstance(p.default, plain)},
        "versions": _versions(inspect.getmodule(factory)),
    }


def _versions(module: ModuleType | None) -> dict[str, str]:
    """The versions of what a module imports, and a checksum of its own file if it has none."""
    if module is None or module.__name__.startswith("mvtensor."):
        return {}
    used = {inspect.getmodule(value) for value in vars(module).values()} | {module}
    packages = {m.__name__.partition(".")[0] for m in used if m} - sys.stdlib_module_names
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in packages}
    versions = {name: str(version) for name, version in found.items() if version}
    if module.__file__ and Path(module.__file__).is_file():
        digest = hashlib.sha256(Path(module.__file__).read_bytes()).hexdigest()
        versions[module.__name__] = f"sha256:{digest[:12]}"
    return versions


def fit(path: str, arguments: Mapping[str, object], views: "list[Matrix]") -> dict[str, object]:
    factory = pkgutil.resolve_name(path)
    with warnings.catch_warnings(record=True) as caught:
        start, cpu_start = time.perf_counter(), time.process_time()
        estimator = factory(**arguments)
        if hasattr(estimator, "fit_predict"):
            labels = estimator.fit_predict(views)
        else:
            estimator.fit(views)
            labels = estimator.labels_
        times = {
            "seconds": time.perf_counter() - start,
            "cpu_seconds": time.process_time() - cpu_start,
        }
    notices = dict.fromkeys(str(warning.message) for warning in caught)
    return {"labels": _numbered(labels), "times": times, "message": " ".join(notices)}


def _numbered(labels: ArrayLike) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.dtype.kind == "f" and not np.array_equal(labels, labels.round()):
        raise ValueError("The labels hold fractions or NaN.")
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


def release_memory() -> None:
    """Hand freed memory back, or the next fit would reuse it and seem to need none."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has the call
        ctypes.CDLL(None).malloc_trim(0)


def serve(pipe: Connection, output: Path) -> None:
    """Run each task that comes through the pipe. What a task prints goes to the file `output`."""
    # A session of its own, so that Ctrl-C reaches only the benchmark and is no crash here.
    with suppress(AttributeError):  # Windows has none
        os.setsid()
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    sys.path.append(str(Path.cwd()))
    tasks: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(pipe, tasks.put), daemon=True).start()
    while True:
        task = tasks.get()
        release_memory()
        pipe.send(psutil.Process().memory_info().rss)
        try:
            pipe.send(("ok", task()))
        except MemoryError as error:
            pipe.send(("out of memory", str(error)))
        except (Exception, SystemExit) as error:
            pipe.send(("error", f"{type(error).__name__}: {error}"))
        del task


def _receive(pipe: Connection, put: Callable[[Callable[[], object]], None]) -> None:
    try:
        while True:
            put(pipe.recv())
    finally:
        # The benchmark is gone, perhaps killed: do not fit on for nobody.
        with suppress(AttributeError, OSError):  # Windows has no groups
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)
