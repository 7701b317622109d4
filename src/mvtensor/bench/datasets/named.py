"""Public data sets by name: downloaded once, checked and cached."""

import os
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from mvtensor.bench.datasets import cohort, registry
from mvtensor.bench.datasets.registry import Source
from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError, MvtensorError, import_extra

_FOLDER_VARIABLE = "MVTENSOR_DATA"
_HOST = "https://raw.githubusercontent.com"


def names() -> list[str]:
    """The names of the benchmark sets that `load` knows. `cohorts` has the rest.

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


def cohorts() -> list[str]:
    """The names of the patient cohorts that `load` knows, which come with clinical annotations.

    Returns
    -------
    list of str

    Examples
    --------
    >>> import mvtensor as mvt
    >>> mvt.datasets.cohorts()
    ['ACC']
    """
    return [cohort.NAME]


def load(name: str) -> MultiViewData:
    """Read a public data set, with its true classes.

    The file is downloaded from a pinned version on first use and kept in the user's cache folder.
    When the environment variable ``MVTENSOR_DATA`` names a folder, ``<name>.mat`` (for "ACC",
    ``miniACC.RData``) is read from that folder or one directly inside it, and nothing is
    downloaded. Either way its SHA-256 must match.

    Parameters
    ----------
    name : str
        One of `names()` or `cohorts()`, in any case. A cohort needs the extra "r".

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

    if str(name).upper() == cohort.NAME:
        import_extra("rdata", "r")
        path = _file(cohort.NAME, cohort.FILE, cohort.SHA256, cohort.ARCHIVE, _from_archive)
        return cohort.read_cohort(path)
    source = find_source(name)
    if source is None:
        known = ", ".join(names() + cohorts())
        raise InputError(f"There is no data set {name!r}. The names are {known}.")
    url = f"{_HOST}/{source.repository}/{source.commit}/{source.path}"
    data = read_views(_file(source.name, f"{source.name}.mat", source.sha256, url))
    data.notices.insert(0, source.credit)
    return data


def find_source(name: str) -> Source | None:
    return next((s for s in registry.SOURCES if s.name.lower() == str(name).lower()), None)


def _file(
    name: str, file_name: str, sha256: str, url: str, downloader: Callable[..., None] | None = None
) -> Path:
    import pooch
    from requests import RequestException

    if folder := os.environ.get(_FOLDER_VARIABLE):
        return _local_copy(name, file_name, sha256, Path(folder).expanduser())
    cache = pooch.create(
        pooch.os_cache("mvtensor"),
        base_url="",
        registry={file_name: sha256},
        urls={file_name: url},
        retry_if_failed=2,
    )
    try:
        return Path(cache.fetch(file_name, downloader=downloader))
    except RequestException as error:
        raise MvtensorError(
            f"Could not download {name} from {url} ({type(error).__name__}). Try again, "
            f"or set {_FOLDER_VARIABLE} to a folder that holds it as {file_name}."
        ) from error
    except (ValueError, KeyError, EOFError, tarfile.TarError) as error:
        raise MvtensorError(
            f"The file at {url} does not have the SHA-256 checksum of {name}, so it was not kept."
        ) from error


def _local_copy(name: str, file_name: str, sha256: str, folder: Path) -> Path:
    import pooch

    found = [*folder.glob(file_name), *sorted(folder.glob(f"*/{file_name}"))]
    if not found:
        raise InputError(
            f"{_FOLDER_VARIABLE} points at {folder}, which has no {file_name}. "
            f"Put the file there, or unset {_FOLDER_VARIABLE} to download it."
        )
    if pooch.file_hash(str(found[0])) != sha256:
        raise InputError(
            f"{found[0]} is not the data set {name}: its SHA-256 checksum differs. "
            "To use the file as it is, give its path in place of the name."
        )
    return found[0]


def _from_archive(url: str, destination: str, cache: object) -> None:
    """A downloader for pooch that keeps only the cohort's file of a source package."""
    import pooch

    with tempfile.TemporaryFile() as download:
        pooch.HTTPDownloader()(url, download, cache)
        download.seek(0)
        with tarfile.open(fileobj=download) as archive:
            member = archive.extractfile(cohort.MEMBER)
            Path(destination).write_bytes(member.read() if member else b"")
