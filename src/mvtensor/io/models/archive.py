"""A model file: a NumPy .npz archive with a JSON header and plain arrays."""

import inspect
import json
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from mvtensor import __version__
from mvtensor.core.errors import InputError, MvtensorError, MvtensorWarning, name_some
from mvtensor.io.formats.numpy_files import read_header
from mvtensor.io.models.slim import check_directions, slimmed, without_paths
from mvtensor.io.results.destinations import result_file
from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.registry import BUILT_IN, ENTRY_POINT_GROUP, get, name_of, names
from mvtensor.methods.state import FORMAT_VERSION, Cursor, FormatError, NotSlimError, Record

_FORMAT = "mvtensor-model"
_HEADER = "header"
_NAMES_IN_VERSION_1 = {"MultiViewClustering": "auto", "DTCMVSC": "dtcmvsc", "SLRMVTC": "slrmvtc"}


def save(
    model: MultiViewEstimator,
    path: str | os.PathLike[str],
    *,
    slim: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a fitted estimator to `path`, usually named ``model.npz``.

    An earlier model there is replaced only once the new one is whole. The file holds the fitted
    samples' IDs, labels and coordinates too, so share it only with those who may see the data.

    Parameters
    ----------
    model : fitted estimator
    path : str or path
    slim : bool, default=False
        Keep only summaries of the clusters, with no IDs and no paths. The loaded model gives new
        samples the same results, or nearly so where they are aligned, but its `labels_` and other
        results for each sample are empty.
    overwrite : bool, default=False
        Replace a file that is not a model.

    Raises
    ------
    InputError
        With `slim`, if the method needs the fitted samples, or a cluster has fewer than five.

    Examples
    --------
    >>> import numpy as np
    >>> import mvtensor as mvt
    >>> views = [np.random.default_rng(0).normal(size=(40, width)) for width in (5, 8)]
    >>> mvt.save(mvt.DTCMVSC(2, random_state=0).fit(views), "model.npz")
    """
    name = type(model).__name__
    if not isinstance(model, MultiViewEstimator):
        raise InputError(f"save takes a MultiViewEstimator first, not a {name}.")
    if not (registered := name_of(type(model))):
        raise InputError(
            f"{name} is not registered, so its file could not be loaded. Add it to your package's "
            f"entry points, in the group {ENTRY_POINT_GROUP!r}."
        )
    if not hasattr(model, "labels_"):
        raise InputError(f"This {name} is not fitted yet, so there is nothing to save.")
    if left_out := [key for key in vars(model) if key[-1] == "_" and key not in model.saved_state]:
        message = f"{name}.saved_state does not list {name_some(left_out)}, so that is not saved."
        warnings.warn(message, MvtensorWarning, stacklevel=2)
    arrays: dict[str, Any] = {}
    try:
        kept = slimmed(model) if slim else model
        state = Record(dict, model.saved_state).write(kept, Cursor(arrays, is_slim=slim))
        if slim:
            check_directions(model, arrays)
    except NotSlimError as error:
        remedy = f"{error.remedy}, or save" if error.remedy else "Save"
        raise InputError(
            f"This {name} cannot be saved slim: {error.reason}. {remedy} the whole model (leave "
            "out --slim-model or slim=True) and share it only with those who may see the data."
        ) from None
    header = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "estimator": registered,
        "plug_in": registered not in BUILT_IN,
        "settings": json.loads(json.dumps(model.get_params(deep=False), default=_plain_setting)),
        "state": state,
    }
    text = json.dumps(header)
    arrays[_HEADER] = np.array(without_paths(text, model.view_names_) if slim else text)
    target = result_file(Path(path).expanduser(), "a saved model", _is_model, overwrite)
    with target as unfinished, unfinished.open("wb") as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str]) -> MultiViewEstimator:
    """Read an estimator that `save` wrote. Only a registered method is ever imported for it.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and ready to place new samples.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a newer version of the format.

    Examples
    --------
    >>> import numpy as np
    >>> import mvtensor as mvt
    >>> views = [np.random.default_rng(0).normal(size=(40, width)) for width in (5, 8)]
    >>> mvt.save(mvt.DTCMVSC(2, random_state=0).fit(views), "model.npz")
    >>> mvt.load("model.npz").predict(views).shape
    (40,)
    """
    path = Path(path).expanduser()
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _not_a_model(path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_model(path, archive)
        except (MvtensorError, MemoryError):
            raise
        except Exception as error:  # zipfile, NumPy and json each have their own.
            cut_short = isinstance(error, EOFError) or "not a zip" in str(error)
            cause = "its end is missing" if cut_short else str(error).rstrip(".")
            raise InputError(
                f"{path} is damaged: {cause}. Copy it again, or fit the model again."
            ) from error


def _read_model(path: Path, archive: zipfile.ZipFile) -> MultiViewEstimator:
    if f"{_HEADER}.npy" not in archive.namelist():
        raise _not_a_model(path)
    header = json.loads(_read_array(archive, f"{_HEADER}.npy").item())
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise _not_a_model(path)
    top, version, name = Cursor({}), header.get("version"), header.get("estimator")
    top.at("version").require(type(version) is int and version > 0, "be a whole number from 1")
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has version {version} of the model format, which is newer than this mvtensor "
            "can read. Upgrade with: pip install --upgrade mvtensor"
        )
    name = _NAMES_IN_VERSION_1.get(str(name), str(name))
    if name not in names() and header.get("plug_in"):
        raise InputError(f"{path} needs the method {name!r}. Install the package that adds it.")
    top.at("estimator").require(name in names(), f"be one of {', '.join(names())}")
    if not issubclass(estimator := get(name), MultiViewEstimator):
        raise FormatError(f"the method {name!r} has no saved form")
    arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()}
    settings = top.at("settings").typed(header.get("settings"), dict, "an object")
    are_known = settings.keys() <= inspect.signature(estimator).parameters.keys()
    top.at("settings").require(are_known, f"be arguments of {estimator.__name__}")
    model, place = estimator(**settings), Cursor(arrays, header["version"])
    Record(model.__dict__.update, model.saved_state).read(header.get("state"), place)
    return model


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # The stated shape is checked first, so that a wrong one cannot ask for all the memory there is.
    with archive.open(name) as member:
        shape, dtype = read_header(member)
        n_bytes = archive.getinfo(name).file_size - member.tell()
        if dtype.hasobject or np.prod(shape, dtype=object) * dtype.itemsize != n_bytes:
            raise FormatError(f"{name} is not a plain array of the size that it states")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _is_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, f"{_HEADER}.npy").exists()


def _plain_setting(value: object) -> object:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    # Anything else, such as a stage of the fit, is only described: predicting does not need it.
    is_numeric = isinstance(value, np.ndarray | np.generic | range)
    return np.asarray(value).tolist() if is_numeric else repr(value)


def _not_a_model(path: Path) -> InputError:
    return InputError(
        f"{path} is not a saved model. Give the model.npz that `mvtensor cluster` or "
        "`mvtensor.save` wrote."
    )
