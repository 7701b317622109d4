"""The text files of omics tools. Each is known by its first lines, whatever it is called."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import islice, permutations, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.data.vocabulary import tallies_in
from mvtensor.core.errors import InputError
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats.files import open_text, view_name
from mvtensor.io.formats.text import Lines, records
from mvtensor.io.infer.cells import Body, to_matrix
from mvtensor.io.names import as_index, as_text
from mvtensor.io.options import AXES, Reading
from mvtensor.io.sources.reports import MOST_TITLES, from_report

_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_UNKNOWN = {"PAT": "0", "MAT": "0", "SEX": "0", "PHENOTYPE": "-9"}
_KRAKEN = re.compile(r" *[\d.]+(\t\d+){2,4}\t[UR-]\t[01]\t(unclassified|root)\s*")
_STAR = ["gene", "unstranded", "stranded_first", "stranded_second"]


def read_omics(path: Path, head: list[str], reading: Reading) -> Contents | None:
    """What the file holds, if its first lines have the signature of a format or a tool."""
    specified = replace(reading, decimal=reading.decimal or ".")
    if re.fullmatch(r'"?#1\.[23][",;\s]*', head[0]) and len(head) > 2:
        return Contents([_read_gct(path, head, specified)])
    if head[0].startswith("!Series_") and (series := _read_series(path, specified)):
        return series
    if _KRAKEN.fullmatch(head[0]):
        cells, lines = _table_below(path, head[0], 0, reading)
        header = ["percent", "clade_reads", *[""] * (len(cells) - 5), "rank", "taxid", "taxon"]
        return Contents(from_report(header, str(path), partial(_body, header, lines), reading))
    n_comments = len(list(takewhile(lambda line: re.match('"?#', line), head[:-1])))
    header, lines = _table_below(path, head[n_comments], n_comments + 1, reading)
    if types := _attribute_types(head[:n_comments], header):
        return _read_clinical(header, lines, types, specified)
    if header[:6] == _PEDIGREE:
        body = _body(header, lines, range(len(_PEDIGREE)))
        return Contents([to_matrix(body, None, replace(specified, facts=_PEDIGREE))])
    # A tool's header may be its last comment, or stand below a title.
    for n in range(max(0, n_comments - 1), min(n_comments + MOST_TITLES, len(head) - 1)):
        if not re.search("[A-Za-z]{3}.*[\t,;]", head[n][:200]):
            continue
        header, lines = _table_below(path, head[n], n + 1, reading)
        if not n and header[0] == "N_unmapped" and len(header) == len(_STAR):
            header, lines.n_above = _STAR, 0
        elif header[0].endswith(" REF") and len(set(header)) < len(header):
            units, lines = _table_below(path, head[n + 1], n + 2, reading)  # Firehose's quantities.
            header = [header[0], *map(" ".join, zip(header[1:], units[1:], strict=False))]
        # R's write.table starts each line with its number, which has no heading.
        elif re.match(r'"?\d+"?\W', head[n + 1]) and _is_one_wider(head[n : n + 2], lines):
            header, lines.width = ["", *header], len(header) + 1
        if views := from_report(header, str(path), partial(_body, header, lines), reading):
            return Contents(views)
    return None


def _table_below(path: Path, line: str, n_lines: int, reading: Reading) -> tuple[list[str], Lines]:
    """The table whose header is `line`, which is the last of the file's first `n_lines`."""
    separator = "\t" if "\t" in line else max(",;", key=line.count)
    separator = separator if separator in line else " "
    header = next(records([line.rstrip("\t,;\r\n")], separator, path), (0, []))[1]
    return header, Lines(path, reading, separator, n_lines, len(header), is_width_sure=True)


def _is_one_wider(pair: list[str], lines: Lines) -> bool:
    widths = [len(row) for _, row in records(pair, lines.separator, lines.path)]
    return widths == [lines.width, lines.width + 1]


def _body(header: list[str], lines: Lines, text: Iterable[int]) -> Body:
    converters = dict.fromkeys(text, str.strip)
    frame = lines.parse(converters=converters, decimal=lines.reading.decimal or ".")
    unnamed = frame[frame[0].isna() | (frame[0] == "")]
    blank = unnamed.index[unnamed.map(as_text).eq("").all(axis=1)]
    frame = frame.drop(index=blank) if len(blank) else frame
    return Body(view_name(lines.path), str(lines.path), header, frame, lines.locate)


def _read_gct(path: Path, head: list[str], reading: Reading) -> RawView:
    """Line 2 counts the rows and the samples, and from version 1.3 the facts about each."""
    version, sizes = head[0].lstrip('"')[1:4], re.findall(r'[^",;\s]+', head[1])
    if len(sizes) != (2 if version == "1.2" else 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{path}, line 2 does not give the sizes that GCT {version} requires.")
    n_rows, n_samples, n_about_rows, n_about_samples = [*map(int, sizes), 1, 0][:4]
    header, lines = _table_below(path, head[2], 3, reading)
    about = [row for _, row in islice(lines.records(), n_about_samples)]
    lines.n_above += len(about)
    body, first = _body(header, lines, [0]), 1 + n_about_rows
    if (found := (len(body.frame), len(header) - first)) != (n_rows, n_samples):
        raise InputError(
            f"{path} declares {n_rows:,} rows and {n_samples:,} samples in line 2, but holds "
            f"{found[0]:,} and {found[1]:,}. It is truncated or was edited: download it again, "
            "or correct that line."
        )
    body = replace(body, frame=body.frame.drop(columns=range(1, first)))
    facts = {row[0]: ["" if cell == "-666" else cell for cell in row[first:]] for row in about}
    return _with_facts(to_matrix(body, 0, reading, f"GCT {version}"), header[first:], facts)


def _with_facts(view: RawView, samples: list[str], facts: dict[str, list[str]]) -> RawView:
    kept = np.flatnonzero(pd.Index(samples).isin(view.column_names))
    cells = {name: np.array(row + [""] * len(samples), object)[kept] for name, row in facts.items()}
    return replace(view, text_rows=cells)


def _read_series(path: Path, reading: Reading) -> Contents | None:
    """A GEO series matrix: lines about the series, lines about the samples, then the table."""
    facts: dict[str, list[str]] = {}
    with open_text(path, reading.codec) as text:
        for n_above, line in enumerate(text, 2):
            if line.startswith("!series_matrix_table_begin"):
                header, lines = _table_below(path, next(text, ""), n_above, reading)
                break
            if line.startswith("!Sample_"):
                _add_field(facts, *next(records([line], "\t", path))[1])
        else:
            return None
        is_empty = next(text, "!").startswith("!")
    if reading.is_truth:
        rows = [header, *([name, *cells][: len(header)] for name, cells in facts.items())]
        return Contents(grids=[TextGrid(view_name(path), str(path), np.array(rows, object).T)])
    if is_empty:
        raise InputError(
            f"{path} describes {len(header) - 1:,} samples but holds no values, as is usual for "
            "sequencing. Read the series' supplementary table, and give this to --annotations."
        )
    body = _body(header, lines, [0])
    is_end = body.frame[0] == "!series_matrix_table_end"
    if not lines.remarks and not is_end.any():
        raise InputError(f"{path} is truncated: its table has no end marker. Download it again.")
    view = to_matrix(replace(body, frame=body.frame[~is_end]), 0, reading, "GEO series matrix")
    return Contents([_with_facts(view, header[1:], facts)])


def _add_field(facts: dict[str, list[str]], field: str, *cells: str) -> None:
    """Characteristics are ``tag: value``, in an order that may differ between the samples."""
    field = field.removeprefix("!Sample_")
    is_tagged = field.startswith("characteristics")
    if is_tagged or field == "title" or (len(set(cells)) > 1 and field != "geo_accession"):
        for position, cell in enumerate(cells):
            tag, colon, value = cell.partition(":")
            name = tag + ":ch2" * field.endswith("ch2") if is_tagged and colon else field
            if cell:
                row = facts.setdefault(name, [""] * len(cells))
                value = value.strip() if is_tagged and colon else cell
                row[position] = f"{row[position]}; {value}" if row[position] else value


def _attribute_types(comments: list[str], header: list[str]) -> list[str] | None:
    """In a cBioPortal clinical file, the third line gives each column's type."""
    types = re.findall(r"\w+", comments[2]) if len(comments) > 2 else []
    is_typed = len(types) == len(header) and {*types} <= {"STRING", "NUMBER", "BOOLEAN"}
    return types if is_typed and {"PATIENT_ID", "SAMPLE_ID"} & {*header} else None


def _read_clinical(header: list[str], lines: Lines, types: list[str], reading: Reading) -> Contents:
    frame = pd.DataFrame(lines.texts(), dtype=object)
    frame = frame.replace(r"(?i)^\s*(\[.*\]|not available)\s*$", "", regex=True).astype(object)
    body = Body(view_name(lines.path), str(lines.path), header, frame, lines.locate)
    ids = "SAMPLE_ID" if "SAMPLE_ID" in header else "PATIENT_ID"
    text = [name for name, kind in zip(header, types, strict=True) if kind != "NUMBER"]
    text += [name for name in header if name in (ids, "PATIENT_ID", *reading.no_features)]
    if reading.is_truth or {*text} == {*header}:
        return Contents(grids=[body.as_grid()])
    typed = replace(reading, facts=text, missing=[*reading.missing, "UNKNOWN", "Unknown"])
    view = to_matrix(body, header.index(ids), typed, "cBioPortal clinical")
    return Contents([replace(view, samples_in="rows", corner=ids)])


def without_pedigree(matrix: RawView) -> RawView:
    """PLINK's columns stay what they are after a trip through R or a spreadsheet."""
    start = [] if matrix.column_names is None else list(matrix.column_names[: len(_PEDIGREE)])
    beside = {} if matrix.row_names is None else {matrix.corner: matrix.row_names.to_numpy()}
    beside |= matrix.text_columns
    fields = {name: name.lstrip("#").upper() for name in (*start, *beside)}
    fields = {name: field for name, field in fields.items() if field in _PEDIGREE}
    if matrix.format or "IID" not in fields.values() or not {"FID", "PAT"} & {*fields.values()}:
        return matrix
    numeric = [column for column, name in enumerate(start) if name in fields]
    beside |= {start[column]: matrix.column(column) for column in numeric}
    rest = matrix.keeping_columns(~np.isin(range(matrix.values.shape[1]), numeric))
    texts = {fields.get(name, name): as_index(cells) for name, cells in beside.items() if name}
    # An IID need only be unique within its family.
    ids = texts.pop("IID")
    ids = texts["FID"] + "_" + ids if "FID" in texts and not ids.is_unique else ids
    facts = {name: np.where(text == _UNKNOWN.get(name), "", text) for name, text in texts.items()}
    rest = replace(rest, samples_in="rows", format="PLINK .raw")
    return replace(rest, row_names=ids, corner="IID", text_columns=facts)


def settled_by_tallies(matrix: RawView) -> RawView:
    """A table with HTSeq's tallies of unassigned reads has its genes on that side."""
    for samples, genes in permutations(AXES) if matrix.is_table else ():
        if (names := matrix.names_along(genes)) is not None and tallies_in(names).any():
            return replace(matrix, samples_in=samples, format=matrix.format or "HTSeq")
    return matrix
