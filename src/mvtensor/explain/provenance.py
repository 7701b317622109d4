"""What a reader needs to repeat a fit."""

import platform
from importlib.metadata import version

from mvtensor import __version__

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")


def versions() -> dict[str, str]:
    own = {"mvtensor": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
