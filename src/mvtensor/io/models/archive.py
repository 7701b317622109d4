"""A model file: a NumPy .npz archive with a JSON header and plain arrays."""

import json
import os
import secrets
import tokenize
import zipfile
import zlib
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.io.models.schema import ESTIMATORS, read_state, write_state
from mvtensor.methods.state import FORMAT_VERSION, FormatError, Place

_FORMAT = "mvtensor-model"
_HEADER = "header"
# What zipfile, NumPy and json raise for bytes that are not what they should be.
_DAMAGE = (
    FormatError,
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`, usually named ``model.npz``.

    An earlier file there is replaced only once the new one is whole. The file holds the fitted
    samples' IDs, labels and embedding too, so share it only with those who may see them.
    """
    name = type(model).__name__
    if name not in ESTIMATORS or type(model) is not ESTIMATORS[name]:
        raise InputError(f"save takes one of {', '.join(ESTIMATORS)} first, not a {name}.")
    if not hasattr(model, "labels_"):
        raise InputError(f"This {name} is not fitted yet, so there is nothing to save.")
    arrays: dict[str, np.ndarray] = {}
    header = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": metadata.version("mvtensor"),
        "estimator": name,
        "settings": {key: _plain_setting(value) for key, value in model.get_params().items()},
        "state": write_state(model, Place(arrays)),
    }
    arrays[_HEADER] = np.array(json.dumps(header))
    _write_whole(Path(path).expanduser(), arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is ever run or imported.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a newer version of the format.
    """
    path = Path(path).expanduser()
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _not_a_model(path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_model(path, archive)
        except InputError:
            raise
        except _DAMAGE as error:
            cut_short = isinstance(error, EOFError) or "not a zip" in str(error)
            cause = "its end is missing" if cut_short else str(error).rstrip(".")
            raise InputError(
                f"{path} is damaged: {cause}. Copy it again, or fit the model again."
            ) from error


def _read_model(path: Path, archive: zipfile.ZipFile) -> Any:
    if f"{_HEADER}.npy" not in archive.namelist():
        raise _not_a_model(path)
    header = json.loads(_read_array(archive, f"{_HEADER}.npy").item())
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise _not_a_model(path)
    top, version, name = Place({}), header.get("version"), header.get("estimator")
    top.at("version").require(type(version) is int and version > 0, "be a whole number from 1")
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has version {version} of the model format, which is newer than this mvtensor "
            "can read. Upgrade with: pip install --upgrade mvtensor"
        )
    top.at("estimator").require(name in ESTIMATORS, f"be one of {', '.join(ESTIMATORS)}")
    estimator = ESTIMATORS[header["estimator"]]
    arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()}
    return read_state(
        estimator, header.get("settings"), header.get("state"), Place(arrays, header["version"])
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # The stated shape is checked first, so that a wrong one cannot ask for all the memory there is.
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        n_bytes = archive.getinfo(name).file_size - member.tell()
        if dtype.hasobject or np.prod(shape, dtype=object) * dtype.itemsize != n_bytes:
            raise FormatError(f"{name} is not a plain array of the size that it states")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _write_whole(path: Path, arrays: dict[str, Any]) -> None:
    unfinished = path.parent / f".unfinished-{secrets.token_hex(4)}.npz"
    try:
        with unfinished.open("xb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)


def _plain_setting(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain_setting(item) for item in value]
    # Anything else, such as a stage of the fit, is only described: predicting does not need it.
    return value if isinstance(value, str | int | float | dict | None) else repr(value)


def _not_a_model(path: Path) -> InputError:
    return InputError(
        f"{path} is not a saved model. Give the model.npz that `mvtensor cluster` or "
        "`mvtensor.save` wrote."
    )
