"""A known tool's report as a view of one quantity, from a table of any kind."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import RawView
from mvtensor.io.formats.tools import TOOLS, Tool, positions
from mvtensor.io.infer import vocabulary
from mvtensor.io.infer.cells import Body, to_matrix
from mvtensor.io.infer.long import spread
from mvtensor.io.infer.single_samples import sample_name
from mvtensor.io.names import as_index, tidied
from mvtensor.io.options import Reading

# The lines that may stand above a header.
MOST_TITLES = 5


class _Columns(NamedTuple):
    """Where a tool's parts stand in a `header`. Only a long report has a `sample` column."""

    header: list[str]
    keys: list[int]
    sample: list[int]
    quantities: dict[str, dict[int, str]]


def from_report(
    header: list[str], place: str, read: Callable[[list[int]], Body], reading: Reading
) -> list[RawView]:
    """No view, unless the header has a tool's signature. `read` keeps some columns as text."""
    line = "\t".join(header[:300] + header[300:][-5:]).removeprefix("\t")
    has_roles = reading.long or reading.at_fit(place, "--long")
    for tool in (tool for tool in TOOLS if re.search(tool.signature, line, re.IGNORECASE)):
        if tool.refusal and not has_roles:
            raise InputError(f"{place} lists {tool.refusal}.")
        keys, sample = positions(tool.features, header), positions(tool.samples, header)[:1]
        is_open = keys and (not tool.samples or (sample and not has_roles))
        if is_open and (quantities := tool.values_in(header)):
            columns = _Columns(header, keys, sample, quantities)
            return _read(tool, columns, read([*keys, *sample]), reading)
    return []


def _read(tool: Tool, columns: _Columns, body: Body, reading: Reading) -> list[RawView]:
    header, keys, sample, quantities = columns
    frame = _without_marked(tool, columns, body, reading)
    # A feature without the usual name goes by the next.
    names = pd.DataFrame(
        {k: tidied(frame[k].to_numpy(object)) for k in keys}, frame.index, dtype=object
    )
    for key, following in zip(keys[-2::-1], keys[::-1], strict=False):
        names[key] = names[key].where(names[key] != "", names[following])
    if len(frame) and not names.iloc[-1, 0] and vocabulary.names_total(str(frame.iloc[-1, 0])):
        names.iloc[-1, 0] = frame.iloc[-1, 0]  # A spreadsheet puts that word in the first column.
    filled = (q for q, own in quantities.items() if frame[[*own]][:5000].fillna(0).any(axis=None))
    if quantity := reading.chosen_layer(body.place, quantities) or next(chain(filled, quantities)):
        reason = f"the quantity {quantity!r} was read"
        reading.guess(body.place, "--layer", quantity, reason)
        others = name_some([other for other in quantities if other != quantity])
        reading.note(f"{tool.name}: {reason}." + f" --layer can name {others}." * bool(others))
    headings = [quantities[quantity].get(column) or name for column, name in enumerate(header)]
    asked = {*reading.keep, *reading.no_features, *reading.fitted_features}
    more = [c for c, name in enumerate(header) if tool.samples_in == "rows" and name in asked]
    cells, ids = frame[sorted({*quantities[quantity], *more} - {*keys})], keys[0]
    values = replace(body, header=headings, frame=cells if sample else cells.join(names[ids]))
    matrix = to_matrix(values, None if sample else ids, reading, tool.name)
    # Other tables borrow a tool's headings.
    may_be_other = not sample and (tool.is_often_edited or not any(quantities[quantity].values()))
    if not matrix.values.size or (may_be_other and 2 * names[ids].nunique() <= len(names)):
        return []
    if sample:
        features = max(keys, key=lambda key: names[key].nunique())
        used = chain(keys, positions(tool.drop, header), *quantities.values())
        table = frame.drop(columns=list(used))
        table = table.rename(columns=header.__getitem__).loc[:, lambda t: ~t.columns.duplicated()]
        roles = [header[sample[0]], header[features], quantity]
        parts = tidied(frame[sample[0]].to_numpy(object)), names[features], matrix.column(0)
        table = table.assign(**dict(zip(roles, parts, strict=True)))
        return _spread(tool, table, roles, replace(matrix, locate=body.locate), reading)
    if not any(quantities[quantity].values()):
        matrix.column_names = as_index([sample_name(Path(body.place))])
    return [replace(matrix, is_table=tool.is_often_edited, samples_in=tool.samples_in)]


def _without_marked(tool: Tool, columns: _Columns, body: Body, reading: Reading) -> pd.DataFrame:
    frame, header, fitted = body.frame, columns.header, reading.fitted_features
    for heading, mark in tool.drop.items():
        for column in positions([heading], header):
            cells = pd.Series(tidied(frame[column].to_numpy(object)), frame.index, object)
            is_marked = cells.isin([cell for cell in cells.unique() if re.fullmatch(mark, cell)])
            is_marked &= ~frame[columns.keys[0]].isin(fitted)
            if (name := header[column]) not in reading.keep and 0 < is_marked.mean() < 1:
                reason = f"{is_marked.sum():,} lines marked in {name!r} were left out"
                reading.tell(body.place, reason, f"--keep {name!r}")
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
