"""Workbooks: the cells of each sheet."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mvtensor.core.errors import import_extra
from mvtensor.io import limits
from mvtensor.io.options import Reading

_BYTES_PER_CELL = 32
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class Sheet(NamedTuple):
    name: str
    place: str
    rows: list[list[object]]


def read_sheets(path: Path, reading: Reading) -> Iterator[Sheet]:
    """The sheets that the flags name, or else the visible ones that hold anything."""
    calamine = import_extra("python_calamine", "excel")
    if zipfile.is_zipfile(path):
        _check_corners(path)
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
            limits.DECLARED.check(place, 8 * cells.height * cells.width, path.stat().st_size)
            if cells.start is not None:
                rows = cells.to_python()
                yield Sheet(name, place, [[""] * len(rows[0])] * cells.start[0] + rows)


def _check_corners(path: Path) -> None:
    """The library holds every cell up to a sheet's last one, however few are filled."""
    with zipfile.ZipFile(path) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                if corner := _DIMENSION.search(sheet.read(4096)):
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                    limits.check_memory(str(path), int(corner[2]), width, _BYTES_PER_CELL)
