"""The process in which estimators are imported and fitted. It never sees a true class."""

import ctypes
import gc
import hashlib
import inspect
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
import time
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np
import psutil


def describe(path: str) -> dict[str, Any]:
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


def fit(path: str, arguments: dict[str, Any], views: list[Any]) -> dict[str, Any]:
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


def _numbered(labels: Any) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.dtype.kind == "f" and not np.array_equal(labels, labels.round()):
        raise ValueError("The labels hold fractions or NaN.")
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


def release_memory() -> None:
    """Hand freed memory back, or the next fit would reuse it and seem to need none."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has the call
        ctypes.CDLL(None).malloc_trim(0)


def main() -> None:
    requests_in, replies_out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # An estimator that prints or reads must not reach the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = pickle.load(requests_in)

    def reply(kind: str, content: Any = None) -> None:
        replies_out.write(pickle.dumps((kind, content)))
        replies_out.flush()

    tasks: dict[str, Any] = {"describe": describe, "fit": fit}
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests_in, requests), daemon=True).start()
    while True:
        task, arguments = requests.get()
        release_memory()
        reply("started", psutil.Process().memory_info().rss)
        try:
            reply("ok", tasks[task](*arguments))
        except MemoryError as error:
            reply("out of memory", str(error))
        except (Exception, SystemExit) as error:
            reply("error", f"{type(error).__name__}: {error}")
        del arguments


def _receive(stream: BinaryIO, requests: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        # The benchmark is gone, perhaps killed: do not fit on for nobody.
        with suppress(AttributeError, OSError):  # Windows has no groups
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


if __name__ == "__main__":
    main()
