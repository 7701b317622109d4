"""Which methods exist: ours, and those of installed packages. Each is imported on first use."""

import pkgutil
import sys
from contextlib import suppress
from importlib import metadata

from mvtensor.core.errors import InputError, MvtensorError

ENTRY_POINT_GROUP = "mvtensor.methods"
_COMPARISON = "mvtensor.methods.comparison"
BUILT_IN = {
    "auto": "mvtensor:MultiViewClustering",
    "dtcmvsc": "mvtensor:DTCMVSC",
    "slrmvtc": "mvtensor:SLRMVTC",
    "mvscge": f"{_COMPARISON}.mvscge:MvSCGE",
    "tpch": f"{_COMPARISON}.tpch:TPCH",
    "csmsc": f"{_COMPARISON}.csmsc:CSMSC",
    "mvc-wa": f"{_COMPARISON}.mvc_wa:MVCWA",
    "3amvc": f"{_COMPARISON}.three_amvc:ThreeAMVC",
    "bmvc": f"{_COMPARISON}.bmvc:BMVC",
    "awmvc": f"{_COMPARISON}.awmvc:AWMVC",
    "fpmvs-cag": f"{_COMPARISON}.fpmvs_cag:FPMVSCAG",
    "s2mvtc": f"{_COMPARISON}.s2mvtc:S2MVTC",
    "ebmgc-gnf": f"{_COMPARISON}.ebmgc_gnf:EBMGCGNF",
    "smera-mvc": f"{_COMPARISON}.smera_mvc:SMERAMVC",
    "cfmvc-etr": f"{_COMPARISON}.cfmvc_etr:CFMVCETR",
    "orth-ntf": f"{_COMPARISON}.orth_ntf:OrthNTF",
    "gmc": f"{_COMPARISON}.gmc:GMC",
    "fastmice": f"{_COMPARISON}.fastmice:FastMICE",
}


def import_paths() -> dict[str, str]:
    """Each method's ``module:Class``. No package can take over a built-in name."""
    points = sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)
    return BUILT_IN | {p.name: f"{p.module}:{p.attr}" for p in points if p.name not in BUILT_IN}


def names() -> list[str]:
    """The built-in methods' names, then those that installed packages add.

    Returns
    -------
    list of str

    Examples
    --------
    >>> names()[:3]
    ['auto', 'dtcmvsc', 'slrmvtc']
    """
    return list(import_paths())


def get(name: str) -> type:
    """The estimator class that is registered under a name.

    Parameters
    ----------
    name : str
        One of `names`.

    Returns
    -------
    type

    Raises
    ------
    InputError
        If no method has that name.
    MvtensorError
        If its package fails to import.

    Examples
    --------
    >>> get("dtcmvsc")(n_clusters=7)
    DTCMVSC(n_clusters=7)
    """
    if not (path := BUILT_IN.get(name) or import_paths().get(name)):
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(names())}.")
    try:
        return pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise MvtensorError(f"The method {name!r} ({path}) cannot be loaded. {cause}") from error


def name_of(estimator: type) -> str | None:
    """The name under which this very class is registered."""
    paths = import_paths()
    # Modules that are already imported come first, so that the others seldom need to be.
    for name in sorted(paths, key=lambda name: paths[name].partition(":")[0] not in sys.modules):
        with suppress(MvtensorError):
            if get(name) is estimator:
                return name
    return None
