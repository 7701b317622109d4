"""Workbooks, with a sheet for each view."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, import_extra
from mvtensor.io import limits
from mvtensor.io.contents import Contents, TextGrid
from mvtensor.io.files import view_name
from mvtensor.io.options import Reading
from mvtensor.io.tables.cells import Body, to_matrix
from mvtensor.io.tables.outline import find_outline
from mvtensor.io.vocabulary import as_text

_HEAD_CELLS = 50_000
_BYTES_PER_CELL = 32
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_DEFAULT_NAME = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", re.IGNORECASE)

Cells = list[list[object]]


def read_excel(path: Path, reading: Reading) -> Contents:
    contents = Contents()
    for name, place, rows in _sheets(path, reading):
        if name == reading.labels:
            contents.grids.insert(0, _grid(name, place, rows))
        else:
            contents.extend(_read_sheet(name, place, rows, reading))
    if not contents.matrices and not contents.grids:
        raise InputError(f"{path} has no sheet with data.")
    if len(contents.matrices) == 1 and _DEFAULT_NAME.fullmatch(contents.matrices[0].name):
        contents.matrices[0].name = view_name(path)
    return contents


def read_excel_grid(path: Path, reading: Reading) -> TextGrid:
    sheets = list(_sheets(path, Reading()))
    if not sheets:
        raise InputError(f"{path} has no sheet with data.")
    name, place, rows = max(sheets, key=lambda sheet: (sheet[0] == reading.labels, len(sheet[2])))
    return _grid(name, place, rows)


def _sheets(path: Path, reading: Reading) -> Iterator[tuple[str, str, Cells]]:
    calamine = import_extra("python_calamine", "excel")
    _check_size(path)
    with calamine.CalamineWorkbook.from_path(str(path)) as workbook:
        reading.offer(workbook.sheet_names, "views", "labels", "ignore")
        chosen = [name for name in workbook.sheet_names if name in reading.views]
        for sheet in workbook.sheets_metadata:
            name, place = sheet.name, f"{path}, sheet {sheet.name!r}"
            if name not in (*chosen, reading.labels):
                if chosen or name in reading.ignore:
                    continue
                if sheet.visible != calamine.SheetVisibleEnum.Visible:
                    reading.note(f"{place} is hidden, and was left out. --views can name it.")
                    continue
            cells = workbook.get_sheet_by_name(name)
            if cells.start is not None:
                rows = cells.to_python()
                above = [[""] * len(rows[0])] * cells.start[0]
                yield name, place, above + rows


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(str(path), sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    corner = _DIMENSION.search(sheet.read(4096))
                if corner:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    limits.check_dense(str(path), (int(corner[2]), width), _BYTES_PER_CELL)


def _read_sheet(name: str, place: str, rows: Cells, reading: Reading) -> Contents:
    n_head = max(8, min(300, _HEAD_CELLS // len(rows[0]))) + (reading.header_row or 0)
    head = [_head_row(row) for row in rows[:n_head]]
    n_notices = len(reading.notices)
    outline = find_outline(head, place, reading)
    if outline is None or (name not in reading.views and _is_notes(rows, outline.first_row)):
        del reading.notices[n_notices:]
        return Contents(grids=[_grid(name, place, rows, may_be_notes=True)])
    frame = pd.DataFrame(_without_footnotes(rows[outline.first_row :], place, reading))
    ids = None
    if outline.id_column is not None:
        ids = np.array(list(map(as_text, frame.pop(outline.id_column).tolist())), dtype=object)
    first = outline.first_row + 1
    body = Body(name, place, outline, frame, ids, lambda row: f"row {first + row}")
    return Contents([to_matrix(body, reading)])


def _head_row(row: list[object]) -> list[str]:
    return list(map(as_text, row)) if any(cell != "" for cell in row) else []


def _is_notes(rows: Cells, first_row: int) -> bool:
    """A few lines of remarks, with the odd number among them."""
    cells = [cell for row in rows[first_row : first_row + 30] for cell in row[1:30] if cell != ""]
    n_numbers = sum(isinstance(cell, float | int) for cell in cells)
    return len(rows) < 30 and len(rows[0]) == 2 and 0 < n_numbers < 0.7 * len(cells)


def _without_footnotes(rows: Cells, place: str, reading: Reading) -> Cells:
    """Drop lone cells of text that follow the table after an empty row."""
    end = len(rows)
    for position in range(len(rows) - 1, 0, -1):
        filled = [cell for cell in rows[position] if cell != ""]
        if not filled:
            end = position
        elif len(filled) > 1 or not isinstance(filled[0], str):
            break
    if notes := [cell for row in rows[end:] for cell in row if cell != ""]:
        reading.note(f"{place}: the text below the table ({str(notes[0])[:40]!r}) was skipped.")
        return rows[:end]
    return rows


def _grid(name: str, place: str, rows: Cells, *, may_be_notes: bool = False) -> TextGrid:
    cells = np.array([list(map(as_text, row)) for row in rows], dtype=object)
    return TextGrid(name, place, cells, may_be_notes)
