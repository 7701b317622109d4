"""One value of R as NumPy or pandas holds it.

rdata parses the file, and runs no R code. Its own conversion is not used, since that keeps one of
two members with the same name, and fails on the functions and environments in many objects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import squareform

from mvtensor.core.errors import InputError
from mvtensor.core.types import Matrix
from mvtensor.io import limits
from mvtensor.io.contents import RawView
from mvtensor.io.formats.packages import with_value_labels
from mvtensor.io.names import as_index
from mvtensor.io.options import Reading

VECTORS = ("LGL", "INT", "REAL", "CPLX", "STR")
_LATIN_1 = 4


@dataclass
class RValue:
    """``value["a"]`` is an attribute or a slot. One that is absent or NULL is false."""

    parsed: Any
    place: str
    reading: Reading

    def __post_init__(self) -> None:
        self.parsed = self.parsed and (self.parsed.referenced_object or self.parsed)
        self.kind: str = self.parsed.info.type.name if self.parsed else "NILVALUE"

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "SYM")  # A slot's NULL is saved as a symbol.

    def __getitem__(self, name: str) -> "RValue":
        return self._attributes.get(name, self._inner(None))

    def _inner(self, parsed: Any) -> "RValue":
        return RValue(parsed, self.place, self.reading)

    @cached_property
    def _attributes(self) -> dict[str, "RValue"]:
        return dict(self._inner(self.parsed and self.parsed.attributes).members())

    def is_a(self, *classes: str) -> bool:
        return any(name in classes for name in self["class"].texts())

    def texts(self) -> list[Any]:
        return list(map(_decoded, self.parsed.value)) if self.kind == "STR" else []

    def members(self) -> list[tuple[str, "RValue"]]:
        """What a list, a pairlist or an environment holds. A name may be empty, or repeat."""
        if self.kind == "VEC":
            values = list(map(self._inner, self.parsed.value))
            return list(zip(self["names"].texts() or [""] * len(values), values, strict=True))
        if self.kind == "ENV":
            frame, table = map(self._inner, (self.parsed.value.frame, self.parsed.value.hash_table))
            return frame.members() + [m for _, each in table.members() for m in each.members()]
        found, rest = [], self
        while rest.kind == "LIST":
            tag = self._inner(rest.parsed.tag).parsed
            member, rest = map(self._inner, rest.parsed.value)
            found.append((_decoded(tag.value) if tag else "", member))
        return found or (self["listData"].members() if self.kind == "S4" else [])

    def names(self) -> pd.Index | None:
        return as_index(self.cells()) if self else None

    def cells(self) -> Any:
        """A vector with NaN or None for NA. Its class may say that its numbers are no amounts."""
        values = self.parsed.value
        if self.kind == "STR":
            return np.array(self.texts(), dtype=object)
        if self.is_a("factor"):
            levels = np.array([*self["levels"].texts(), None], dtype=object)
            known = pd.Series(levels).dropna().unique()
            return pd.Categorical(levels[np.ma.filled(values, 0) - 1], known, self.is_a("ordered"))
        if self.is_a("integer64"):
            whole = values.view(np.int64)
            return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        elif self.kind == "REAL":  # NA is a signalling NaN, at which NumPy warns in every sum.
            values[np.isnan(values)] = np.nan
        if self.is_a("Date", "POSIXct"):
            return pd.to_datetime(values, unit="D" if self.is_a("Date") else "s").to_numpy()
        if self.is_a("haven_labelled") and (labels := self["labels"]):
            unknown = self["na_values"].cells() if self["na_values"] else []
            named = dict(zip(labels.cells(), labels["names"].texts(), strict=True))
            return with_value_labels(pd.Series(values).mask(np.isin(values, unknown)), named).values
        return values

    def array(self) -> np.ndarray:
        cells = np.asarray(self.cells(), np.float64 if self.is_a("integer64") else None)
        if self.is_a("dist"):
            return squareform(cells)
        return cells.reshape(self["dim"].cells(), order="F") if self["dim"] else cells

    def matrix(self, name: str) -> RawView:
        """A matrix of base R or of the Matrix package, with the names along its sides."""
        if self.is_frame:
            values = (frame := self.frame()).to_numpy(np.float64, na_value=np.nan)
            return RawView(name, self.place, values, *map(as_index, frame.axes))
        if not (self["Dim"] or self.kind in VECTORS):
            raise InputError(
                f"{self.place}: {name!r} is a {''.join(self['class'].texts()[:1]) or 'list'}, "
                "not a matrix. Convert it in R, or leave it out with --ignore."
            )
        sides = [side for _, side in (self["dimnames"] or self["Dimnames"]).members()]
        rows, columns = (side.names() for side in sides or [self["Labels"]] * 2)
        values = self._from_slots() if self["Dim"] else self.array()
        return RawView(name, self.place, values, rows, columns)

    def _from_slots(self) -> Matrix:
        """Dense, or sparse by columns, rows or triplets. A pattern matrix has no values."""
        slots: list[Any] = [self[slot].cells() if self[slot] else None for slot in "ijpx"]
        rows, columns, starts, values = slots
        shape, indices = tuple(map(int, self["Dim"].cells())), columns if rows is None else rows
        if self["diag"].texts() == ["U"] or (self["uplo"] and indices is None):
            raise InputError(f'{self.place} has half of a matrix. Save as(x, "generalMatrix").')
        values = np.ones(len(indices), dtype=bool) if values is None else values
        limits.check_sparse(self.place, shape, len(values))
        if indices is None:
            return values.reshape(shape, order="F")
        layout = sparse.csc_array if columns is None else sparse.csr_array
        parts = (values, (rows, columns)) if starts is None else (values, indices, starts)
        half = limits.check_indices(layout(parts, shape), self.place)
        is_symmetric = self["uplo"] and not self["diag"]
        return half + (sparse.triu(half, 1) + sparse.tril(half, -1)).T if is_symmetric else half

    @property
    def is_frame(self) -> bool:
        return self.is_a("data.frame") or bool(self["nrows"] and self["listData"])

    def frame(self) -> pd.DataFrame:
        """A data frame of base R or Bioconductor. ``attrs["outcomes"]`` names a Surv's columns."""
        ids = self["row.names"] or self["rownames"]
        # Row names that only count are saved as NA and their number.
        is_counted = not ids or np.ma.is_masked(ids.parsed.value if ids.kind == "INT" else 0)
        columns = [column for name, member in self.members() for column in member._columns(name)]
        frame = pd.DataFrame(
            dict(enumerate(c for _, c in columns)), None if is_counted else ids.names()
        )
        frame.columns = pd.Index([name for name, _ in columns], dtype=object)
        times = [f"{name}." for name, member in self.members() if member.is_a("Surv")]
        frame.attrs["outcomes"] = [name for name in frame if name.startswith(tuple(times))]
        return frame

    def _columns(self, name: str) -> Iterator[tuple[str, Any]]:
        """A matrix or a frame in a frame gives several columns, named as R prints them."""
        if self.is_frame:
            yield from (c for key, each in self.members() for c in each._columns(f"{name}.{key}"))
        elif self.is_a("Rle"):
            yield name, self["values"].cells().repeat(self["lengths"].cells())
        elif self.kind not in VECTORS:
            self.reading.note(f"{self.place}: the nested column {name!r} was left out.")
        elif self["dim"] and self["dim"].cells()[1:].prod() > 1:
            matrix = self.matrix(name)
            yield from ((f"{name}.{matrix.heading(c)}", v) for c, v in enumerate(matrix.values.T))
        else:
            yield name, self.cells()


def _decoded(text: Any) -> Any:
    codec = "latin-1" if text.info.gp & _LATIN_1 else "utf-8"
    return None if text.value is None else text.value.decode(codec, "replace")
