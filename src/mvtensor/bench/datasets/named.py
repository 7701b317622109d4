"""Public data sets by name: downloaded once, checked and cached."""

import os
from pathlib import Path

from mvtensor.bench.datasets import registry
from mvtensor.bench.datasets.registry import Source
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorError

_FOLDER_VARIABLE = "MVTENSOR_DATA"
_HOST = "https://raw.githubusercontent.com"


def names() -> list[str]:
    """The names that `load` knows.

    Returns
    -------
    list of str

    Examples
    --------
    >>> import mvtensor as mvt
    >>> "MSRCV1" in mvt.datasets.names()
    True
    """
    return [source.name for source in registry.SOURCES]


def load(name: str) -> MultiViewData:
    """Read a public data set, with its true classes.

    The file is downloaded from a pinned commit on first use and kept in the user's cache folder.
    When the environment variable ``MVTENSOR_DATA`` names a folder, ``<name>.mat`` is read from
    that folder or one directly inside it, and nothing is downloaded. Either way its SHA-256 must
    match.

    Parameters
    ----------
    name : str
        One of `names()`, in any case.

    Returns
    -------
    MultiViewData
        Rows are as filed, which for most sets means sorted by class. The first of its
        ``notices`` credits the source.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> data = mvt.datasets.load("MSRCV1")
    >>> data.n_samples, [view.shape[1] for view in data.views]
    (210, [1302, 48, 512, 100, 256, 210])
    """
    from mvtensor.io import read_views

    source = find_source(name)
    if source is None:
        raise InputError(f"There is no data set {name!r}. The names are {', '.join(names())}.")
    folder = os.environ.get(_FOLDER_VARIABLE)
    data = read_views(_local_copy(source, Path(folder)) if folder else _download(source))
    data.notices.insert(0, source.credit)
    return data


def find_source(name: str) -> Source | None:
    return next((s for s in registry.SOURCES if s.name.lower() == str(name).lower()), None)


def _local_copy(source: Source, folder: Path) -> Path:
    import pooch

    folder, file_name = folder.expanduser(), f"{source.name}.mat"
    found = [*folder.glob(file_name), *sorted(folder.glob(f"*/{file_name}"))]
    if not found:
        raise InputError(
            f"{_FOLDER_VARIABLE} points at {folder}, which has no {file_name}. "
            f"Put the file there, or unset {_FOLDER_VARIABLE} to download it."
        )
    if pooch.file_hash(str(found[0])) != source.sha256:
        raise InputError(
            f"{found[0]} is not the data set {source.name}: its SHA-256 checksum differs. "
            "To use the file as it is, give its path in place of the name."
        )
    return found[0]


def _download(source: Source) -> Path:
    import pooch
    from requests import RequestException

    file_name = f"{source.name}.mat"
    url = f"{_HOST}/{source.repository}/{source.commit}/{source.path}"
    cache = pooch.create(
        pooch.os_cache("mvtensor"),
        base_url="",
        registry={file_name: source.sha256},
        urls={file_name: url},
        retry_if_failed=2,
    )
    try:
        return Path(cache.fetch(file_name))
    except RequestException as error:
        raise MvtensorError(
            f"Could not download {source.name} from {url} ({type(error).__name__}). Try again, "
            f"or set {_FOLDER_VARIABLE} to a folder that holds it as {file_name}."
        ) from error
    except ValueError as error:
        raise MvtensorError(
            f"The file at {url} does not have the SHA-256 checksum of {source.name}, "
            "so it was not kept."
        ) from error
