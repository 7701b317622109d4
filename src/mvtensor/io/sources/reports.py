"""A known tool's report as a view of one quantity, from a table of any kind."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import RawView
from mvtensor.io.formats.tools import TOOLS, Tool, positions
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.cells import Body, to_matrix
from mvtensor.io.infer.long import spread
from mvtensor.io.infer.outline import Outline
from mvtensor.io.infer.single_samples import sample_name
from mvtensor.io.names import as_index, tidied
from mvtensor.io.options import Reading

# The lines that may stand above a header.
MOST_TITLES = 4
_NO_MATRIX = {
    r"^Hugo_Symbol\t.*\tTumor_Sample_Barcode": "mutations one to a line (MAF)",
    r"(?i)\tchrom.*\t(seg\.mean|Segment_Mean)\b": "segments that differ between samples (SEG)",
}


@dataclass
class Report:
    """`read` gives the cells below the header, and leaves the columns that it is given as text."""

    name: str
    place: str
    header: list[str]
    read: Callable[[list[int]], pd.DataFrame]
    locate: Callable[[int], str] = RawView.locate

    def view(
        self, tool: str, frame: pd.DataFrame, names: pd.Series | None, reading: Reading
    ) -> RawView:
        """The columns of `frame` as samples, and its rows as features with these `names`."""
        ids = None if names is None else names.to_numpy(object)
        outline, lines = Outline(0, len(self.header), self.header, None), frame.index
        body = Body(self.name, self.place, outline, frame, ids, lambda r: self.locate(lines[r]))
        return replace(to_matrix(body, reading), samples_in="columns", format=tool, is_table=False)


def from_report(report: Report, reading: Reading) -> list[RawView]:
    """No view, unless the header has a tool's signature."""
    header, line = report.header, "\t".join(report.header[:300])
    for lines in (lines for signature, lines in _NO_MATRIX.items() if re.search(signature, line)):
        raise InputError(
            f"{report.place} lists {lines}, and is no table of samples. Make a table of genes by "
            "samples from it."
        )
    has_roles = reading.long or reading.at_fit(report.place, "--long")
    for tool in (tool for tool in TOOLS if re.search(tool.signature, line, re.IGNORECASE)):
        is_open = not tool.samples or (positions(tool.samples, header) and not has_roles)
        if is_open and positions(tool.features, header) and tool.values_in(header):
            return _read(tool, report, reading)
    return []


def _read(tool: Tool, report: Report, reading: Reading) -> list[RawView]:
    header, quantities = report.header, tool.values_in(report.header)
    keys, sample = positions(tool.features, header), positions(tool.samples, header)[:1]
    frame = _without_marked(tool, report, report.read([*keys, *sample]), reading)
    # A feature without the usual name goes by the next.
    names = pd.DataFrame({key: tidied(frame[key].to_numpy(object)) for key in keys}, dtype=object)
    for key, following in zip(keys[-2::-1], keys[::-1], strict=False):
        names[key] = names[key].where(names[key] != "", names[following])
    filled = (
        q for q, own in quantities.items() if frame[list(own)][:5000].fillna(0).any(axis=None)
    )
    quantity = reading.chosen_layer(report.place, quantities) or next(
        filled, next(iter(quantities))
    )
    if quantity:
        reason = f"the quantity {quantity!r} was read"
        reading.guess(report.place, "--layer", quantity, reason)
        others = name_some([other for other in quantities if other != quantity])
        reading.note(f"{tool.name}: {reason}." + f" --layer can name {others}." * bool(others))
    headings = [quantities[quantity].get(column) or name for column, name in enumerate(header)]
    columns = [c for c in quantities[quantity] if c not in keys]
    ids = None if sample else names[keys[0]]
    matrix = replace(report, header=headings).view(tool.name, frame[columns], ids, reading)
    # Other tables borrow a tool's headings.
    if not matrix.values.size or (ids is not None and 2 * len(set(ids)) <= len(ids)):
        return []
    if sample:
        features = max(keys, key=lambda key: names[key].nunique())
        table = frame.drop(columns=[*keys, *(c for own in quantities.values() for c in own)])
        table = table.rename(columns=header.__getitem__).loc[:, lambda t: ~t.columns.duplicated()]
        roles = [header[sample[0]], header[features], quantity]
        cells = tidied(frame[sample[0]].to_numpy(object)), names[features].array, matrix.column(0)
        table = table.assign(**dict(zip(roles, cells, strict=True)))
        return _spread(tool, table, roles, replace(matrix, locate=report.locate), reading)
    if not any(quantities[quantity].values()):
        matrix.column_names = as_index([sample_name(Path(report.place))])
    return [replace(matrix, is_table=tool.is_often_edited)]


def _without_marked(
    tool: Tool, report: Report, frame: pd.DataFrame, reading: Reading
) -> pd.DataFrame:
    for heading, mark in tool.drop.items():
        for column in positions([heading], report.header):
            cells = pd.Series(tidied(frame[column].to_numpy(object)), frame.index, object)
            is_marked = cells.isin([cell for cell in cells.unique() if re.fullmatch(mark, cell)])
            if (name := report.header[column]) not in reading.keep and is_marked.any():
                reason = f"{is_marked.sum():,} lines marked in {name!r} were left out"
                reading.tell(report.place, reason, f"--keep {name!r}", is_weak=False)
                frame = frame[~is_marked]
    return frame


def _spread(
    tool: Tool, table: pd.DataFrame, roles: list[str], raw: RawView, reading: Reading
) -> list[RawView]:
    """Each of a protein's peptides repeats its value, and each plate has the same controls."""
    table = table.drop_duplicates(roles)
    table = table[table[roles[2]].notna() | ~table.duplicated(roles[:2], keep=False)]
    repeated = table[roles[0]][table.duplicated(roles[:2])].unique()
    if controls := list(filter(vocabulary.names_control, repeated)):
        reading.note(f"{raw.place}: the repeated controls {name_some(controls)} were left out.")
    table = table[~table[roles[0]].isin([*controls, "", *reading.ignore])]
    reading.offer(repeated, "ignore")
    are_calls = tool.omits_zeros and table[roles[2]].dropna().isin([-2, -1.5, -1, 1, 2]).all()
    return spread(table, roles, raw, reading, absent=0.0 if are_calls else float("nan"))
