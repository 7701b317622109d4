"""What a reader needs to repeat a fit."""

import platform
from importlib.metadata import version

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")


def versions() -> dict[str, str]:
    own = {"mvtensor": version("mvtensor"), "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
