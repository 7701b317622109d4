"""What a reader needs to repeat a fit, and to know when not to trust it."""

import platform
from importlib.metadata import version

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")


def versions() -> dict[str, str]:
    own = {"mvtensor": version("mvtensor"), "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def row_order_notices(model: object) -> list[str]:
    if getattr(model, "basis", None) != "fourier":
        return []
    return [
        "With the Fourier basis, SLR-MVTC's result depends on the row order: it makes neighbouring "
        "rows alike. That is sound where the order has a meaning, such as time or position. On a "
        "file sorted by class it finds the sorting, and its scores mislead. For rows in no "
        'meaningful order, use the default method, or basis="graph" (--set basis=graph).'
    ]
