"""A text file, a workbook, a Parquet table or a data frame as views, or else as bare text."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats.excel import Sheet, read_sheets
from mvtensor.io.formats.files import view_name
from mvtensor.io.formats.numbers import is_missing
from mvtensor.io.formats.parquet import ParquetTable
from mvtensor.io.formats.text import Lines, first_lines
from mvtensor.io.infer import cells, vocabulary
from mvtensor.io.infer import outline as outlines
from mvtensor.io.infer.cells import Body, to_matrix
from mvtensor.io.infer.dialect import check_points, decimal_mark, find_decimal, split_head
from mvtensor.io.infer.orientation import looks_of
from mvtensor.io.infer.outline import edges, find_id_column, find_outline, usual_width
from mvtensor.io.names import as_index, as_text, as_texts
from mvtensor.io.options import NONE, Reading
from mvtensor.io.sources.omics import read_omics
from mvtensor.io.sources.reports import MOST_TITLES, from_report

_HEAD_CELLS, _MOST_FACTS, _CLEAR = 50_000, 60, 3
_DEFAULT_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", re.IGNORECASE)


def from_text(path: Path, reading: Reading) -> Contents:
    name, place = view_name(path), str(path)
    limits.check_memory(place, path.stat().st_size)
    top = first_lines(path, reading.codec, reading.header_row or 0)
    if known := read_omics(path, top, reading):
        return known
    separator, head = split_head(top, path, reading)
    rows, ends = [row for _, row in head], [0, *(line for line, _ in head)]
    if not (width := usual_width(rows)):
        raise InputError(f"{path} is empty. Export or download it again.")
    if reading.is_truth or not (outline := find_outline(rows, place, reading)):
        # Most lines may have lost their empty last cells.
        lengths = [len(row) for row in rows if any(row)]
        width = next(n for n in lengths if n == width or (n > width and lengths.count(n) > 1))
        start = next(i for i, row in enumerate(rows) if len(row) == width and any(row))
        texts = Lines(path, reading, separator, ends[start], width).texts()
        if start and width > 1 and len(rows[start - 1]) == width - 1:
            texts = np.vstack([np.array(["", *rows[start - 1]], dtype=object), texts])
        return Contents(grids=[TextGrid(name, place, texts)])

    lines = Lines(path, reading, separator, ends[outline.first_row], outline.width)
    columns = [column for column in edges(outline.width) if column != outline.id_column]
    starts = [[row[c] for row in rows[outline.first_row :][:50] if c < len(row)] for c in columns]
    sample = [cell for start in starts for cell in start]
    missing = sorted({*filter(is_missing, sample), *reading.missing})
    first_mark = reading.decimal or find_decimal(sample)
    frame = lines.cells(outline.id_column, first_mark or ".", missing)
    later = [] if first_mark else cells.unparsed_texts(frame, but=outline.id_column)
    decimal = decimal_mark([*later, *sample], place, separator, reading)
    if decimal == "," and not first_mark:
        frame = lines.cells(outline.id_column, decimal, missing)
    elif not (first_mark or reading.at_fit(place, "--decimal") or _has_fractions(frame)):
        check_points(starts, place)
    for line, row in [*lines.remarks.values()][:1]:
        reading.note(f"{path}: the text in line {line} ({row[0][:40]!r}) was skipped.")
    body = Body(name, place, outline.header, frame, lines.locate, decimal)
    return Contents([to_matrix(body, outline.id_column, reading)])


def _has_fractions(frame: pd.DataFrame) -> bool:
    """Whether a number further down has decimals that could not be a group of thousands."""
    values = abs(frame.select_dtypes("float").to_numpy())
    return bool(((values > 0) & (values < 1)).any() or (abs(values - values.round(3)) > 1e-9).any())


def from_workbook(path: Path, reading: Reading) -> Contents:
    if not (sheets := list(read_sheets(path, Reading() if reading.is_truth else reading))):
        raise InputError(f"{path} has no sheet with data.")
    if reading.is_truth:
        sheets = [max(sheets, key=lambda sheet: (sheet.name == reading.labels, len(sheet.rows)))]
    contents, found = Contents(), dict[str, RawView | InputError | None]()
    for sheet in () if reading.is_truth else (s for s in sheets if s.name != reading.labels):
        try:
            found[sheet.name] = _from_sheet(sheet, reading)
        except InputError as error:
            found[sheet.name] = error
    views = [view for view in found.values() if isinstance(view, RawView)]
    for sheet in sheets:
        is_classes, matrix = sheet.name not in found, found.get(sheet.name)
        is_open = not is_classes and sheet.name not in reading.views
        if is_open and any(_describes(sheet, view) for view in views if _is_lesser(matrix, view)):
            reading.note(f"{sheet.place} describes the features, and was left out.")
        elif isinstance(matrix, InputError):
            raise matrix
        elif matrix:
            contents.matrices.append(matrix)
        else:
            texts = np.array([as_texts(row) for row in sheet.rows])
            contents.grids.append(TextGrid(sheet.name, sheet.place, texts, not is_classes))
    contents.grids.sort(key=lambda grid: grid.may_be_notes)
    if len(contents.matrices) == 1 and _DEFAULT_SHEET.fullmatch(contents.matrices[0].name):
        contents.matrices[0].name = view_name(path)
    return contents


def _is_lesser(table: RawView | InputError | None, view: RawView) -> bool:
    """Of two sheets with a row for each feature, the data has a series of samples, or is wider."""
    if not isinstance(table, RawView):
        return True
    own, other = (vocabulary.sample_likeness(one.column_names) > 0 for one in (table, view))
    return not own and (other or table.values.size < view.values.size)


def _describes(sheet: Sheet, view: RawView) -> bool:
    """Whether a sheet has a row for each of the view's features, and no column for its samples."""
    known = _CLEAR if view.samples_in == "columns" else -_CLEAR
    leaning = known if view.is_settled else looks_of(view).leaning
    top = [cell for row in sheet.rows[:MOST_TITLES] for cell in row if cell != ""]
    columns = zip(*(row[:MOST_TITLES] for row in sheet.rows), strict=True)
    headings, *keys = (as_index(as_texts(line)).str.lower() for line in (top, *columns))
    sides = [n if n is None else n.str.lower() for n in (view.row_names, view.column_names)]
    for sign, (features, samples) in ((1, sides), (-1, sides[::-1])):
        is_clear = sign * leaning + _CLEAR * vocabulary.names_feature_sheet(sheet.name) >= _CLEAR
        has_samples = samples is not None and any(samples.isin(o).any() for o in (headings, *keys))
        has_features = features is not None and any(features.isin(k).mean() > 0.5 for k in keys)
        if is_clear and has_features and not has_samples and len(sheet.rows[0]) < _MOST_FACTS:
            return True
    return False


def _from_sheet(sheet: Sheet, reading: Reading) -> RawView | None:
    name, place, rows = sheet

    def body(start: int, end: int, header: list[str] | None, _: object = None) -> Body:
        return Body(name, place, header, pd.DataFrame(rows[start:end], range(start, end)))

    for n, header in enumerate(([*as_texts(row)] for row in rows[:MOST_TITLES]), 1):
        for view in from_report(header, place, partial(body, n, len(rows), header), reading):
            return view
    if outlines.is_notes(rows) and name not in reading.views:
        return None
    n_head = max(8, min(300, _HEAD_CELLS // len(rows[0]))) + (reading.header_row or 0)
    head = [list(as_texts(row)) if any(c != "" for c in row) else [] for row in rows[:n_head]]
    if not (outline := find_outline(head, place, reading)):
        return None
    end = outlines.end_of_table(rows, outline.first_row)
    for note in [cell for row in rows[end:] for cell in row if cell != ""][:1]:
        reading.note(f"{place}: the text below the table ({str(note)[:40]!r}) was skipped.")
    return to_matrix(body(outline.first_row, end, outline.header), outline.id_column, reading)


def from_frame(name: str, place: str, frame: pd.DataFrame, reading: Reading) -> Contents:
    """Row names, if the frame has any, are a first column without a heading."""
    reading = replace(reading, facts=[*reading.facts, *frame.attrs.get("outcomes", ())])
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names="", allow_duplicates=True)
    header = list(as_texts(frame.columns))
    body = Body(name, place, header, frame.set_axis(range(len(header)), axis=1))
    if views := from_report(header, place, lambda _: body, reading):
        return Contents(views)
    is_classes = reading.is_truth or name == reading.labels
    if is_classes or frame.select_dtypes(["number", "bool"]).columns.empty:
        return Contents(grids=[body.as_grid()])
    head = [list(as_texts(row)) for row in frame[:100].to_numpy(dtype=object)]
    return Contents([to_matrix(body, find_id_column(header, head, place, reading), reading)])


def from_parquet(path: Path, reading: Reading) -> Contents:
    table = ParquetTable(path)
    name, place, header, kinds = view_name(path), str(path), table.names, table.kinds
    flat = [column for column, kind in enumerate(kinds) if kind not in "vn"]

    def body(columns: list[int], id_column: int | None = None) -> Body:
        return Body(name, place, header, table.cells(columns, id_column))

    is_flat = len(flat) == len(header)
    if is_flat and (views := from_report(header, place, lambda _: body(flat), reading)):
        return Contents(views)
    if reading.is_truth:
        return Contents(grids=[body(flat).as_grid()])
    id_column = _parquet_ids(table, reading)
    aside = {id_column, *cells.columns_set_aside(header, reading)}
    numeric = [c for c in flat if kinds[c] != "O" and c not in aside]
    vectors = [c for c, kind in enumerate(kinds) if kind == "v" and c not in aside]
    for column in [c for c, kind in enumerate(kinds) if kind == "n"]:
        reading.note(f"{place}: the nested column {header[column]!r} was left out.")
    matrix = to_matrix(body(sorted({*flat} - {*numeric}), id_column), id_column, reading)
    if numeric:
        ends = [c for c in (numeric[0], numeric[-1]) if kinds[c] == "i"]
        labels = [c for c in ends if vocabulary.label_rank(header[c]) == 2]
        values = cells.without_missing_codes(table.numbers(numeric, labels, reading), reading)
        names = as_index(header[column] for column in numeric)
        if matrix.values.shape[1]:  # Numbers that were saved as text.
            values, names = np.hstack([values[:], matrix.values]), names.append(matrix.column_names)
        matrix = replace(matrix, values=values, column_names=names)
    matrices = [matrix] if matrix.values.shape[1] else []
    for column in vectors:
        own = header[column] if numeric or len(vectors) > 1 else name
        view = RawView(own, place, table.numbers([column], [], reading), matrix.row_names)
        text = {} if matrices else matrix.text_columns
        matrices.append(replace(view, is_settled=True, text_columns=text))
    return Contents(matrices, grids=[] if matrices else [body(flat).as_grid()])


def _parquet_ids(table: ParquetTable, reading: Reading) -> int | None:
    header, kinds = table.names, table.kinds
    if (index := table.saved_index()) is not None and reading.id_column not in (NONE, *header):
        return index
    named = [c for c in edges(len(header)) if kinds[c] == "f" and vocabulary.names_ids(header[c])]
    head = table.head([c for c in edges(len(header)) if kinds[c] in "iO" or c in named])
    rows = [[as_text(row[name]) if name in row else "" for name in header] for row in head]
    return find_id_column(header, rows, str(table.path), reading)
