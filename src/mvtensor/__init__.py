"""Multi-view clustering: one grouping from several feature tables of the same samples."""

from importlib import import_module

__version__ = "0.3.0"

# Not typing's: its import would treble the time in which the command cannot catch Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mvtensor import datasets, evaluation, explain, methods, metrics, plots
    from mvtensor.core.blocks import Compute
    from mvtensor.core.data import MultiViewData, as_data
    from mvtensor.core.errors import InputError, MvtensorError, MvtensorWarning
    from mvtensor.core.progress import progress_bar
    from mvtensor.explain.report import write_report
    from mvtensor.io import read_views
    from mvtensor.io.models import load, save
    from mvtensor.methods.default.estimator import MultiViewClustering
    from mvtensor.methods.dtcmvsc.estimator import DTCMVSC
    from mvtensor.methods.slrmvtc.estimator import SLRMVTC

__all__ = [
    "DTCMVSC",
    "SLRMVTC",
    "Compute",
    "InputError",
    "MultiViewClustering",
    "MultiViewData",
    "MvtensorError",
    "MvtensorWarning",
    "as_data",
    "datasets",
    "evaluation",
    "explain",
    "load",
    "methods",
    "metrics",
    "plots",
    "progress_bar",
    "read_views",
    "save",
    "write_report",
]

# Names load on first use: scikit-learn takes seconds to import, and `--help` must not wait.
_MODULE_OF = {
    "DTCMVSC": "methods.dtcmvsc.estimator",
    "SLRMVTC": "methods.slrmvtc.estimator",
    "Compute": "core.blocks",
    "InputError": "core.errors",
    "MultiViewClustering": "methods.default.estimator",
    "MultiViewData": "core.data",
    "MvtensorError": "core.errors",
    "MvtensorWarning": "core.errors",
    "as_data": "core.data",
    "load": "io.models",
    "progress_bar": "core.progress",
    "read_views": "io",
    "save": "io.models",
    "write_report": "explain.report",
}


def __getattr__(name: str) -> "Any":
    if name in _MODULE_OF:
        return getattr(import_module(f"mvtensor.{_MODULE_OF[name]}"), name)
    if name in __all__:
        return import_module(f"mvtensor.{name}")
    raise AttributeError(f"module 'mvtensor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
