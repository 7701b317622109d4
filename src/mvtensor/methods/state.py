"""The kinds of value that a model file holds. Each writes itself, and checks what it reads.

An estimator lists its fitted attributes with these in `saved_state`. Those names are the format:
a new or changed field needs a new `FORMAT_VERSION` that still reads tests/results/models.
"""

import copy
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from mvtensor.ops.partition import Prototypes

FORMAT_VERSION = 3
T = TypeVar("T")


class FormatError(Exception):
    """A stored value is not what the format says."""


class NotSlimError(Exception):
    """A model cannot place new samples without telling of the fitted ones."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.reason, self.remedy = reason, remedy


@dataclass(frozen=True)
class Cursor:
    """A position in the stored model, with the file's arrays and the sizes that were met so far.

    Sizes have names, and all uses of a name must agree. A name that ends in ``[]`` has a size
    of its own for each position in a list, such as the width of each view. A slim file cuts the
    size "samples" to 0, and refuses "landmarks" and "members", the samples that placing needs.
    """

    arrays: dict[str, np.ndarray]
    version: int = FORMAT_VERSION
    sizes: dict[str, int] = field(default_factory=dict)
    path: str = ""
    item: int | None = None
    is_slim: bool = False

    def kept(self, size: str | None) -> slice:
        if self.is_slim and size in ("landmarks", "landmarks[]", "members"):
            raise NotSlimError("it places a new sample by the fitted ones that are nearest to it")
        return slice(0 if self.is_slim and size == "samples" else None)

    def at(self, key: str | int) -> "Cursor":
        item = key if isinstance(key, int) else self.item
        return replace(self, path=f"{self.path}.{key}" if self.path else str(key), item=item)

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise FormatError(f"{self.path or 'the model'} should {what}")

    def typed(self, stored: object, expected: type[T], what: str) -> T:
        self.require(type(stored) is expected, f"be {what}")
        assert isinstance(stored, expected)
        return stored

    def require_size(self, name: str | None, size: int) -> None:
        if name is not None:
            name = name.replace("[]", f"[{self.item}]")
            expected = self.sizes.setdefault(name, size)
            self.require(size == expected, f"have {expected:,} {name}, not {size:,}")


class Kind(Protocol):
    def write(self, value: Any, place: Cursor) -> object:
        """The value's JSON form. Its arrays go into ``place.arrays``."""

    def read(self, stored: object, place: Cursor) -> object:
        """The value, or a FormatError."""


@dataclass(frozen=True)
class Scalar:
    """A str, bool, int, float or JSON dict. An int may give a named size, and text `choices`."""

    type: type
    size: str | None = None
    choices: tuple[str, ...] = ()

    def write(self, value: object, place: Cursor) -> object:
        plain = self.type(value)
        return str(plain) if self.type is float and not np.isfinite(plain) else plain

    def read(self, stored: object, place: Cursor) -> object:
        if self.type is float and (type(stored) is int or stored in ("nan", "inf", "-inf")):
            return float(str(stored))
        place.require(type(stored) is self.type, f"be of type {self.type.__name__}")
        place.require(not self.choices or stored in self.choices, f"be one of {self.choices}")
        if isinstance(stored, int):
            place.require_size(self.size, stored)
        return stored


@dataclass(frozen=True)
class Maybe:
    kind: Kind

    def write(self, value: object, place: Cursor) -> object:
        return None if value is None else self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> object:
        return None if stored is None else self.kind.read(stored, place)


@dataclass(frozen=True)
class Since:
    """A record's field that was added in `version`. Older files give `default` for it."""

    version: int
    kind: Kind
    default: object

    def write(self, value: object, place: Cursor) -> object:
        return self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> object:
        is_older = place.version < self.version
        return copy.deepcopy(self.default) if is_older else self.kind.read(stored, place)


@dataclass(frozen=True)
class Changed:
    """A field that had the form `before` until `version`."""

    version: int
    before: Kind
    kind: Kind

    def write(self, value: object, place: Cursor) -> object:
        return self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> object:
        return (self.before if place.version < self.version else self.kind).read(stored, place)


@dataclass(frozen=True)
class Private:
    """A field that may tell of single samples. A slim file holds `blank`, in JSON form, instead."""

    kind: Kind
    blank: object = None

    def write(self, value: object, place: Cursor) -> object:
        return self.blank if place.is_slim else self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> object:
        return self.kind.read(stored, place)


@dataclass(frozen=True)
class ListOf:
    kind: Kind
    length: str | None = None

    def write(self, value: Any, place: Cursor) -> object:
        items = list(value)[place.kept(self.length)]
        return [self.kind.write(item, place.at(i)) for i, item in enumerate(items)]

    def read(self, stored: object, place: Cursor) -> object:
        stored = place.typed(stored, list, "a list")
        place.require_size(self.length, len(stored))
        return [self.kind.read(item, place.at(i)) for i, item in enumerate(stored)]


@dataclass(frozen=True)
class MapOf:
    """A dict whose keys are text, or whole numbers written as text."""

    key: type
    kind: Kind

    def write(self, value: Any, place: Cursor) -> object:
        return {str(key): self.kind.write(item, place.at(str(key))) for key, item in value.items()}

    def read(self, stored: object, place: Cursor) -> object:
        stored = place.typed(stored, dict, "an object")
        return {self.key(key): self.kind.read(item, place.at(key)) for key, item in stored.items()}


@dataclass(frozen=True)
class ArrayOf:
    """An array of one of NumPy's `dtypes` kinds. Whole numbers may count up to a named size.

    Floats must be finite, unless the array `has_gaps`.
    """

    dtypes: str
    shape: tuple[str | None, ...]
    below: str | None = None
    has_gaps: bool = False

    def write(self, value: object, place: Cursor) -> object:
        place.arrays[place.path] = np.asarray(value)[tuple(map(place.kept, self.shape))]
        return place.path

    def read(self, stored: object, place: Cursor) -> np.ndarray:
        place.require(isinstance(stored, str) and stored in place.arrays, "be an array in the file")
        array = place.arrays[str(stored)]
        place.require(array.dtype.kind in self.dtypes, f"not hold {array.dtype} values")
        place.require(array.ndim == len(self.shape), f"have {len(self.shape)} dimensions")
        for name, size in zip(self.shape, array.shape, strict=True):
            place.require_size(name, size)
        if array.dtype.kind == "f" and not self.has_gaps:
            place.require(np.isfinite(array).all(), "hold no NaN or infinity")
        if self.below is not None and array.size:
            limit = place.sizes[self.below.replace("[]", f"[{place.item}]")]
            place.require(array.min() >= 0 and array.max() < limit, f"lie in 0 to {limit - 1}")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


@dataclass(frozen=True)
class SampleIds:
    """IDs as a NumPy array or, where they are Python objects such as text, as a JSON list."""

    length: str

    def write(self, value: Any, place: Cursor) -> object:
        value = value[place.kept(self.length)]
        if value.dtype.kind not in "OT":
            return {"array": ArrayOf("", ()).write(value, place)}
        text = json.dumps(value.tolist(), separators=(",", ":"), default=_plain_id)
        return {"json": ArrayOf("", ()).write(np.frombuffer(text.encode(), np.uint8), place)}

    def read(self, stored: object, place: Cursor) -> object:
        stored = place.typed(stored, dict, "an object")
        if "array" in stored:
            return ArrayOf("biufmMSU", (self.length,)).read(stored["array"], place)
        ids = json.loads(ArrayOf("u", (None,)).read(stored.get("json"), place).tobytes())
        place.require(isinstance(ids, list), "be a list")
        place.require_size(self.length, len(ids))
        return np.fromiter((tuple(i) if type(i) is list else i for i in ids), object, len(ids))


def _plain_id(value: object) -> object:
    return value.item() if isinstance(value, np.number) else str(value)


@dataclass(frozen=True)
class Record:
    """Attributes, stored without the underscores at their ends. `make` takes them as keywords."""

    make: Callable[..., object]
    fields: Mapping[str, Kind]

    def write(self, value: object, place: Cursor) -> object:
        fields = [(name.strip("_"), kind, name) for name, kind in self.fields.items()]
        return {key: kind.write(getattr(value, name), place.at(key)) for key, kind, name in fields}

    def read(self, stored: object, place: Cursor) -> object:
        stored = place.typed(stored, dict, "an object")
        kinds = {name.strip("_"): kind for name, kind in self.fields.items()}
        keys = {n for n, k in kinds.items() if type(k) is not Since or k.version <= place.version}
        for key in sorted(stored.keys() ^ keys):
            place.at(key).require(False, "not exist" if key in stored else "be present")
        values = (kind.read(stored.get(key), place.at(key)) for key, kind in kinds.items())
        return self.make(**dict(zip(self.fields, values, strict=True)))


@dataclass(frozen=True)
class OneOf:
    """One of several records, stored as ``{name: fields}``. Each record's `make` is a class."""

    records: Mapping[str, Record]

    def write(self, value: object, place: Cursor) -> object:
        name = {record.make: name for name, record in self.records.items()}[type(value)]
        return {name: self.records[name].write(value, place)}

    def read(self, stored: object, place: Cursor) -> object:
        stored = place.typed(stored, dict, "an object")
        is_known = len(stored) == 1 and stored.keys() <= {*self.records}
        place.require(is_known, f"be one of {tuple(self.records)}")
        ((name, fields),) = stored.items()
        return self.records[name].read(fields, place)


def floats(*shape: str | None) -> ArrayOf:
    return ArrayOf("f", shape)


def clusters_of(rows: str) -> ArrayOf:
    return ArrayOf("iu", (rows,), below="clusters")


def for_each_view(kind: Kind) -> ListOf:
    return ListOf(kind, "views")


def prototypes(rows: str) -> Record:
    return Record(Prototypes, {"points": floats(rows, "dimensions"), "labels": clusters_of(rows)})
