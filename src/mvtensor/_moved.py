"""Import paths of earlier releases, which programs and pickles may still name."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

# The longest old path that starts a name decides.
_MOVED = {
    **{name: f"core.{name}" for name in ("arrays", "blocks", "data", "errors", "progress")},
    **{name: f"ops.{name}" for name in ("graph", "linalg", "partition")},
    **{f"estimators.{m}": f"methods.{m}.estimator" for m in ("default", "dtcmvsc", "slrmvtc")},
    **{"estimators": "methods", "solvers": "methods", "report": "explain.report"},
    **{"persistence": "io.models", "outputs": "io.results", "explain.layout": "explain.maps"},
    **{"preprocessing": "ops.scaling", "preprocessing.scaling": "ops.scaling.scalers"},
    # These three are files that re-export, so only the modules below them come here.
    **{"datasets.": "bench.datasets.", "evaluation.": "bench.", "plots.": "explain.plots."},
}


class _Aliases:
    """Imports a module by its old path, as the very module that has taken its place."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        for old in sorted(_MOVED, key=len, reverse=True):
            if f"{name}.".startswith(f"mvtensor.{old.rstrip('.')}.") and old in name:
                new = name.replace(old, _MOVED[old], 1)
                return find_spec(new) and ModuleSpec(name, self, loader_state=new)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None: ...

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


sys.meta_path.insert(0, _Aliases())
