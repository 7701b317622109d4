"""The text files of omics tools. Each is known by its first lines, whatever it is called."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mvtensor.core.errors import InputError, name_some
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats import numbers
from mvtensor.io.formats.files import open_text, view_name
from mvtensor.io.formats.text import Lines, records
from mvtensor.io.names import as_index, as_text, text_index
from mvtensor.io.options import Reading

_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_PORTAL_NAMES = ("Hugo_Symbol", "Entrez_Gene_Id", "Composite.Element.REF", "ENTITY_STABLE_ID")
_PROTEIN_NAMES = ("Protein IDs", "Majority protein IDs")
# In the order of preference: normalised between runs, corrected for impurities, raw.
_INTENSITIES = (
    *("LFQ intensity", "Reporter intensity corrected", "Reporter intensity", "Intensity", "iBAQ"),
)
_FALSE_PROTEINS = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")
# HTSeq's, which had no underscores at first and get an X in R, and those of STAR.
_COUNTERS = re.compile(
    r"(X?__|N_)?(no_?[fF]eature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping)"
)


@dataclass
class _Table:
    """A header, and the lines below it."""

    path: Path
    header: list[str]
    lines: Lines
    reading: Reading

    def read(self, text: Iterable[int]) -> pd.DataFrame:
        """The cells, of which the `text` columns stay as they are written."""
        frame = self.lines.parse(converters=dict.fromkeys(text, str.strip))
        unnamed = frame[frame[0].isna() | (frame[0] == "")]
        blank = unnamed.index[unnamed.map(as_text).eq("").all(axis=1)]
        return frame.drop(index=blank) if len(blank) else frame

    def to_numbers(self, frame: pd.DataFrame) -> np.ndarray:
        parsed = numbers.parse_cells(frame, self.reading.decimal or ".", self.reading)
        faulty = np.isinf(parsed.values)
        faulty[:, parsed.worded] |= parsed.is_word
        for row, column in np.argwhere(faulty)[:1]:
            raise InputError(
                f"{self.path}, {self.lines.locate(frame.index[row])}, column "
                f"{self.header[frame.columns[column]]!r}: {str(frame.iat[row, column])[:60]!r} is "
                "not a finite number. Correct it, pass it to --missing, or check --decimal."
            )
        return parsed.values

    def view(
        self, format_name: str, frame: pd.DataFrame, names: pd.Series, columns: Sequence[int]
    ) -> RawView:
        """The `columns` as samples, and the rows as features with these `names`."""
        self.reading.offer([self.header[column] for column in columns], "ignore")
        columns = [column for column in columns if self.header[column] not in self.reading.ignore]
        return RawView(
            view_name(self.path),
            str(self.path),
            self.to_numbers(frame[columns]),
            text_index(names),
            as_index(self.header[column] for column in columns),
            samples_in="columns",
            is_settled=True,
            format=format_name,
            locate=self.lines.locate,
        )


def _table(path: Path, line: str, n_lines: int, reading: Reading) -> _Table:
    """The table whose header is `line`, which is the last of the file's first `n_lines`."""
    separator = "\t" if "\t" in line else max(",;", key=line.count)
    separator = separator if separator in line else " "
    header = next(records([line.rstrip("\t,;\r\n")], separator, path), (0, []))[1]
    return _Table(
        path, header, Lines(path, reading.codec, separator, n_lines, len(header)), reading
    )


def read_named(path: Path, head: list[str], reading: Reading) -> Contents | None:
    """What the file holds, if its first lines have the signature of a named format."""
    if re.fullmatch(r'"?#1\.[23][",;\s]*', head[0]) and len(head) > 2:
        return Contents([_read_gct(path, head, reading)])
    if head[0].startswith("!Series_") and (series := _read_series(path, reading)):
        return series
    comments = list(takewhile(lambda line: re.match('"?#', line), head[:-1]))
    table = _table(path, head[len(comments)], len(comments) + 1, reading)
    if "Protein.IDs" in table.header:  # MaxQuant's, after a trip through R.
        table.header = [name.replace(".", " ") for name in table.header]
    header = table.header
    if types := _attribute_types(comments, header):
        return _read_clinical(table, types)
    is_maxquant = {*header} & {*_PROTEIN_NAMES} and any(_intensities(header).values())
    readers: list[tuple[object, Callable[[_Table], RawView]]] = [
        (header[:6] == _PEDIGREE, _read_plink),
        (header[:6] == _FEATURE_COUNTS, _read_feature_counts),
        (_is_portal_data(table, head[len(comments) + 1 :]), _read_portal_data),
        (is_maxquant, _read_protein_groups),
    ]
    return next((Contents([read(table)]) for is_signed, read in readers if is_signed), None)


def _read_gct(path: Path, head: list[str], reading: Reading) -> RawView:
    """Line 2 counts the rows and the samples, and from version 1.3 the facts about each."""
    version, sizes = head[0].lstrip('"')[1:4], re.findall(r'[^",;\s]+', head[1])
    if len(sizes) != (2 if version == "1.2" else 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{path}, line 2 does not give the sizes that GCT {version} requires.")
    n_rows, n_samples, n_about_rows, n_about_samples = [*map(int, sizes), 1, 0][:4]
    table = _table(path, head[2], 3, reading)
    with open_text(path, reading.codec) as text:
        rows = (row for line, row in records(text, table.lines.separator, path) if line > 3)
        about = [row for _, row in zip(range(n_about_samples), rows, strict=False)]
    table.lines.n_above += len(about)
    frame, first = table.read([0]), 1 + n_about_rows
    if (len(frame), len(table.header) - first) != (n_rows, n_samples):
        raise InputError(
            f"{path} declares {n_rows:,} rows and {n_samples:,} samples in line 2, but holds "
            f"{len(frame):,} and {len(table.header) - first:,}. It is truncated or was edited: "
            "download it again, or correct that line."
        )
    view = table.view(f"GCT {version}", frame, frame[0], range(first, first + n_samples))
    facts = {row[0]: ["" if cell == "-666" else cell for cell in row[first:]] for row in about}
    return _with_facts(view, table.header[first:], facts)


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
                table = _table(path, next(text, ""), n_above, reading)
                break
            if line.startswith("!Sample_"):
                _add_field(facts, *next(records([line], "\t", path))[1])
        else:
            return None
        is_empty = next(text, "!").startswith("!")
    samples = table.header[1:]
    if reading.is_truth:
        rows = [[name, *cells[: len(samples)]] for name, cells in facts.items()]
        return Contents(grids=[_grid(path, np.array([table.header, *rows], dtype=object).T)])
    if is_empty:
        raise InputError(
            f"{path} describes {len(samples):,} samples but holds no values, as is usual for "
            "sequencing. Read the series' supplementary table, and give this to --annotations."
        )
    frame = table.read([0])
    is_end = frame[0] == "!series_matrix_table_end"
    if not table.lines.remarks and not is_end.any():
        raise InputError(f"{path} is truncated: its table has no end marker. Download it again.")
    view = table.view("GEO series matrix", frame[~is_end], frame[0][~is_end], frame.columns[1:])
    return Contents([_with_facts(view, samples, facts)])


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


def _grid(path: Path, cells: np.ndarray) -> TextGrid:
    return TextGrid(view_name(path), str(path), cells)


def _attribute_types(comments: list[str], header: list[str]) -> list[str] | None:
    """In a cBioPortal clinical file, the third line gives each column's type."""
    types = re.findall(r"\w+", comments[2]) if len(comments) > 2 else []
    is_typed = len(types) == len(header) and {*types} <= {"STRING", "NUMBER", "BOOLEAN"}
    return types if is_typed and {"PATIENT_ID", "SAMPLE_ID"} & {*header} else None


def _read_clinical(table: _Table, types: list[str]) -> Contents:
    header, reading = table.header, table.reading
    frame = pd.DataFrame(table.lines.texts(), dtype=object)
    frame = frame.replace(r"(?i)^\s*(\[.*\]|not available)\s*$", "", regex=True).astype(object)
    ids = "SAMPLE_ID" if "SAMPLE_ID" in header else "PATIENT_ID"
    aside = (ids, "PATIENT_ID", reading.labels, *reading.ignore)
    numeric = [i for i, kind in enumerate(types) if kind == "NUMBER" and header[i] not in aside]
    if reading.is_truth or not numeric:
        return Contents(grids=[_grid(table.path, np.vstack([np.array(header, object), frame]))])
    view = table.view("cBioPortal clinical", frame, frame[header.index(ids)], numeric)
    text = {name: frame[i].to_numpy() for i, name in enumerate(header) if i not in numeric}
    del text[ids]
    return Contents([replace(view, samples_in="rows", corner=ids, text_columns=text)])


def _is_portal_data(table: _Table, below: list[str]) -> bool:
    """Other tables borrow these headings, so the first gene's line is part of the signature."""
    if len(table.header) < 2 or table.header[0] not in _PORTAL_NAMES:
        return False
    cells = next(records(below[:1], table.lines.separator, table.path), (0, []))[1]
    last = cells[len(table.header) - 1 :][:1]
    is_value = all(numbers.is_missing(c) or numbers.parse_number(c, ".") is not None for c in last)
    return "Tumor_Sample_Barcode" in table.header or (any(cells[:2]) and is_value)


def _read_portal_data(table: _Table) -> RawView:
    """Genes by samples. A gene without a symbol goes by its Entrez number."""
    header = table.header
    if "Tumor_Sample_Barcode" in header:
        raise InputError(
            f"{table.path} lists mutations one to a line (MAF), and is no table of samples. "
            "Make a table of genes by samples from it."
        )
    named = [i for i, name in enumerate(header) if name in _PORTAL_NAMES]
    frame = table.read(named)
    names = frame[named].replace("", None).bfill(axis=1)[0]
    # A generic assay may describe each row in further columns of text.
    rest = frame.drop(columns=named)
    words = takewhile(lambda i: not any(map(numbers.is_number, rest[i].map(str))), rest)
    described = [i for i in words if rest[i].notna().any() or header[i].isalpha()]
    about = {*named, *described, *(i for i, name in enumerate(header) if name == "Cytoband")}
    view = table.view("cBioPortal data", frame, names, [i for i in frame if i not in about])
    return replace(view, is_table=True)


def _read_feature_counts(table: _Table) -> RawView:
    """--extraAttributes puts columns of text between a gene's length and its counts."""
    frame = table.read([0])
    extra = list(takewhile(lambda i: frame[i].dtype.kind == "O", frame.columns[6:-1]))
    extra = [i for i in extra if not frame[i].map(str).str.isdecimal().mean() > 0.5]
    return table.view("featureCounts", frame, frame[0], frame.columns[6:].drop(extra))


def _read_plink(table: _Table) -> RawView:
    frame = table.read(range(6))
    view = table.view("PLINK .raw", frame, frame[1], frame.columns[6:])
    return _with_pedigree(view, {name: frame[i] for i, name in enumerate(_PEDIGREE)})


def _with_pedigree(view: RawView, columns: Mapping[str, ArrayLike]) -> RawView:
    """An IID need only be unique within its family. A sex of 0 or a phenotype of -9 is unknown."""
    unknown = {"PAT": "0", "MAT": "0", "SEX": "0", "PHENOTYPE": "-9"}
    texts = {name: text_index(cells) for name, cells in columns.items()}
    ids = texts.pop("IID")
    ids = texts["FID"] + "_" + ids if "FID" in texts and not ids.is_unique else ids
    facts = {name: np.where(text == unknown.get(name), "", text) for name, text in texts.items()}
    settled = replace(view, samples_in="rows", is_settled=True, format="PLINK .raw")
    return replace(settled, row_names=ids, corner="IID", text_columns=facts)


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
    return _with_pedigree(rest, {fields.get(name, name): c for name, c in beside.items() if name})


def _intensities(header: list[str]) -> dict[str, list[int]]:
    """The columns of each quantity. Totals, counts and the labels' sums name no sample."""
    patterns = {q: re.compile(rf"{q} (?!peptides$|count |corrected |[LMH]$)") for q in _INTENSITIES}
    return {q: [i for i, name in enumerate(header) if p.match(name)] for q, p in patterns.items()}


def _read_protein_groups(table: _Table) -> RawView:
    header, reading = table.header, table.reading
    columns = {quantity: found for quantity, found in _intensities(header).items() if found}
    reading.offer(columns, "layer")
    quantity = reading.layer if reading.layer in columns else next(iter(columns))
    names = next(header.index(name) for name in _PROTEIN_NAMES if name in header)
    frame = table.read([names])
    marks = [name for name in _FALSE_PROTEINS if name in header]
    reading.offer(marks, "keep")
    marks = [name for name in marks if name not in reading.keep]
    is_false = (frame[[header.index(name) for name in marks]] == "+").any(axis=1)
    frame = frame[~is_false]
    table.header = [name.removeprefix(f"{quantity} ") for name in header]
    view = table.view("MaxQuant proteinGroups", frame, frame[names], columns[quantity])
    notices = [f"{table.path}: the samples are the {quantity!r} columns."]
    if others := [other for other in columns if other != quantity]:
        notices.append(f"--layer can name {name_some(others)}.")
    if is_false.any():
        notices.append(
            f"{is_false.sum():,} groups marked {name_some(marks)} were left out; --keep names "
            "the marks to let through."
        )
    if (view.values == 0).any():
        notices.append("Zeros were kept; --missing 0 treats them as not measured.")
    reading.note(" ".join(notices))
    return view


def without_counters(matrix: RawView) -> RawView:
    """HTSeq's tallies of unassigned reads are facts about the samples, in whatever file."""
    for turned in (matrix, matrix.transposed()) if matrix.is_table else ():
        names = turned.column_names
        ends = [] if names is None else {*range(len(names))[:5], *range(len(names))[-5:]}
        found = sorted(end for end in ends if _COUNTERS.fullmatch(turned.heading(end)))
        if any("_" in turned.heading(end) for end in found):
            facts = {turned.heading(end): turned.column(end) for end in found}
            rest = turned.setting_aside(facts, np.isin(range(turned.values.shape[1]), found))
            rest = replace(rest, samples_in="rows", is_settled=True, format="HTSeq")
            if turned is not matrix:
                rest = replace(rest.transposed(), samples_in="columns", locate=matrix.locate)
            return rest
    return matrix


def join_single_counts(matrices: list[RawView]) -> list[RawView]:
    """htseq-count writes a file for each sample, and together they are one view."""
    singles = [m for m in matrices if m.format == "HTSeq" and m.length_along(m.samples_in) == 1]
    if not singles or any(single.samples_in == "rows" for single in singles):
        return matrices
    first = singles[0]
    for other in singles:
        if not np.array_equal(other.row_names, first.row_names):  # type: ignore[arg-type]
            raise InputError(f"{other.place} and {first.place} count different genes.")
    facts = [pd.DataFrame(single.text_rows) for single in singles]
    joined = replace(
        first,
        name="counts" if len(singles) > 1 else first.name,
        values=np.hstack([single.values for single in singles]),
        column_names=as_index(single.name for single in singles),
        text_rows={name: cells.to_numpy() for name, cells in pd.concat(facts).items()},
    )
    return [joined if m is first else m for m in matrices if m not in singles[1:]]
