"""What a reader finds in one file, before the files are lined up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain

import numpy as np
import pandas as pd

from mvtensor.core.data.annotations import Facts
from mvtensor.core.data.rows import loaded, select_columns, to_dense
from mvtensor.core.types import Matrix, View
from mvtensor.io.names import as_index, as_texts, made_unique
from mvtensor.io.options import Axis


@dataclass(eq=False)
class RawView:
    """A block of numbers the way round that it was saved, with the names beside it.

    `place` says where it is, for messages. `corner` heads the column of row names, and
    `locate` tells where in the file a row is. The text columns have a cell for each row, and
    the text rows one for each column. `samples_in` is a guess until `is_settled`, and `present`
    marks the samples that have this view. `format` names the specification, if any, that says
    which side has the samples and what is no feature. If `is_pairwise`, the columns are the
    samples too, in the order of the rows.
    """

    name: str
    place: str
    values: Matrix
    row_names: pd.Index | None = None
    column_names: pd.Index | None = None
    samples_in: Axis = "rows"
    is_settled: bool = False
    present: np.ndarray | None = None
    is_table: bool = False
    is_pairwise: bool = False
    format: str = ""
    corner: str = ""
    text_columns: dict[str, np.ndarray] = field(default_factory=dict)
    text_rows: dict[str, np.ndarray] = field(default_factory=dict)
    locate: Callable[[int], str] = lambda row: f"row {row + 1:,}"

    def __post_init__(self) -> None:
        self.is_settled |= bool(self.format)

    def names_along(self, axis: Axis) -> pd.Index | None:
        return self.row_names if axis == "rows" else self.column_names

    def length_along(self, axis: Axis) -> int:
        return int(self.values.shape[axis == "columns"])

    def heading(self, column: int) -> str:
        """A column without a header goes by its number in the file."""
        if self.column_names is not None:
            return self.column_names[column]
        others = sorted(map(int, filter(str.isdecimal, [self.corner, *self.text_columns])))
        return str(reduce(lambda number, other: number + (other <= number), others, column + 1))

    def column(self, position: int) -> np.ndarray:
        return to_dense(select_columns(self.values, np.array([position]))).ravel()

    def features_aside(self, marks: np.ndarray) -> "RawView":
        """The view with the marked columns among its text columns, under their headings."""
        columns = np.flatnonzero(marks).tolist()
        return self.setting_aside({self.heading(c): self.column(c) for c in columns}, marks)

    def transposed(self) -> "RawView":
        return replace(
            self,
            values=transpose(self.values),
            row_names=self.column_names,
            column_names=self.row_names,
            text_columns=self.text_rows,
            text_rows=self.text_columns,
            locate=lambda column: f"column {column + 1:,} of the numbers",
        )

    def keeping_rows(self, keep: np.ndarray) -> "RawView":
        if keep.all():
            return self
        rows, locate = np.flatnonzero(keep), self.locate
        return replace(
            self,
            values=self.values[rows],
            row_names=None if self.row_names is None else self.row_names[rows],
            text_columns={name: cells[rows] for name, cells in self.text_columns.items()},
            locate=lambda row: locate(int(rows[row])),
        )

    def setting_aside(self, cells: dict[str, np.ndarray], columns: np.ndarray) -> "RawView":
        """The view without the marked columns, and with `cells` among its text columns."""
        return replace(self, text_columns=self.text_columns | cells).keeping_columns(~columns)

    def keeping_columns(self, keep: np.ndarray) -> "RawView":
        if keep.all():
            return self
        return replace(
            self,
            values=select_columns(self.values, np.flatnonzero(keep)),
            column_names=None if self.column_names is None else self.column_names[keep],
            text_rows={name: cells[keep] for name, cells in self.text_rows.items()},
        )


@dataclass
class Labels:
    """True classes, for the samples `ids` or else by position. The highest `rank` is taken."""

    name: str
    place: str
    values: np.ndarray
    ids: pd.Index | None = None
    rank: int = 0


@dataclass
class TextGrid:
    """A table as bare text, whose header and IDs show only beside the views' samples."""

    name: str
    place: str
    cells: np.ndarray
    may_be_notes: bool = False
    factors: dict[str, pd.CategoricalDtype] = field(default_factory=dict)

    def columns(self, header: list[str], body: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of some of the rows, with the levels that the file declares for them."""
        columns = dict(zip(made_unique(header), body.T, strict=True))
        for name in columns.keys() & self.factors.keys():
            levels, cells = pd.unique(as_texts(self.factors[name].categories)), columns[name]
            cells = np.where(cells == "", None, cells)
            columns[name] = pd.Categorical(cells, levels[levels != ""], self.factors[name].ordered)
        return columns

    @classmethod
    def of_facts(cls, matrix: RawView) -> "TextGrid":
        """The IDs of a view whose format is known, with what the file says about each."""
        matrix = matrix.transposed() if matrix.samples_in == "columns" else matrix
        ids = {} if matrix.row_names is None else {matrix.corner or "id": matrix.row_names}
        columns = [as_texts([name, *cells]) for name, cells in (ids | matrix.text_columns).items()]
        return cls(matrix.name, matrix.place, np.column_stack(columns))


@dataclass
class Contents:
    matrices: list[RawView] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    grids: list[TextGrid] = field(default_factory=list)
    facts: list[Facts] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Iterable["Contents"]) -> "Contents":
        lists = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(list(chain(*each)) for each in lists))

    def listed_samples(self) -> list[pd.Index]:
        """The lists among the labels that could be sample IDs."""
        listed = [labels.ids for labels in self.labels if labels.ids is not None]
        for grid in (grid for grid in self.grids if not (grid.may_be_notes and self.labels)):
            lines = grid.cells.T if len(grid.cells) >= grid.cells.shape[1] else grid.cells
            listed += [as_index(line) for line in lines[: min(2, len(lines) - 1)]]
        return listed


def transpose(values: View) -> View:
    """Most views on disk can be read either way round."""
    return values.T if hasattr(values, "T") else loaded(values).T
