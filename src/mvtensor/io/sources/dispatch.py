"""What one file holds: its format gives raw tables or arrays, and inference gives them roles."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mvtensor.core.errors import InputError, name_some
from mvtensor.io import limits
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats import biom, files, hierarchies, numpy_files, packages, r, single_cell
from mvtensor.io.formats.fcs import read_fcs
from mvtensor.io.formats.matlab import read_matlab
from mvtensor.io.infer.arrays.roles import single_array, sort_variables
from mvtensor.io.infer.arrays.variables import flatten
from mvtensor.io.infer.vocabulary import names_features
from mvtensor.io.options import Reading
from mvtensor.io.sources import omics, tables
from mvtensor.io.sources.single_cell import from_anndata, from_mudata, from_study
from mvtensor.io.stored import Location

_MISTAKEN = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with git lfs pull",
    rb"<!DOCTYPE|<!doctype|<html": "a web page, not data. Download the raw file again",
    rb"\^HEADER|!Checksum": "a SomaScan ADAT file. Save its table of samples by aptamers as CSV",
    rb"#METABOLOMICS WORKBENCH": "in mwTab. Save its first block from DATA_START to DATA_END alone",
    rb"%PDF|\x89PNG|\xff\xd8\xff": "a document or picture, not a table of numbers",
    rb"\x80[\2-\5]": (
        "a pickle, which is never loaded since it can run code. Save it as .npz or Parquet"
    ),
}
_MISNAMED = {
    rb"\x1f\x8b": "compressed twice. Unpack it once",
    rb"PK\x03\x04": "an archive or a workbook. Unpack it, or end its name with .zip, .xlsx or .npz",
    rb"\$FL2@": "an SPSS file. End its name with .sav",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. End its name with .xls",
}
_FOREIGN_SUFFIXES = {".pkl", ".pickle", ".pt", ".json", ".tar"}
_MOST_VIEW_FILES = 32


def read_file(path: Path, reading: Reading) -> Contents:
    contents = _read(path, reading)
    matrices = [omics.without_pedigree(omics.settled_by_tallies(m)) for m in contents.matrices]
    facts = [TextGrid.of_facts(matrix) for matrix in matrices if matrix.format and reading.is_truth]
    return replace(contents, matrices=matrices, grids=contents.grids + facts)


def _read(path: Path, reading: Reading) -> Contents:
    name = _folder_format(path) if path.is_dir() else _file_format(path)
    # The libraries read old and odd files well, but loudly.
    with files.failing_as(path, name), warnings.catch_warnings(action="ignore"):
        if path.is_file():
            files.check_packing(path, limits.UNPACKED_R if name == "R" else limits.UNPACKED)
        return _with_roles(_FORMATS[name].read(path, reading), path, reading)


def _with_roles(found: Any, path: Path, reading: Reading) -> Contents:
    """`found` is a view, a table, some variables or one array, or a list of those."""
    match found:
        case Contents():
            return found
        case RawView():
            return Contents([found])
        case list():
            return Contents.joined(_with_roles(each, path, reading) for each in found)
        case pd.DataFrame():
            contents = tables.from_frame(files.view_name(path), str(path), found, reading)
            # A statistics package has its cases in rows, unless it calls them genes or the like.
            for matrix in contents.matrices:
                matrix.is_settled |= not names_features(matrix.corner)
            return contents
        case dict():
            arrays = numpy_files.join_compressed(found, str(path))
            variables = [variable for name in arrays for variable in flatten(name, arrays[name])]
            return sort_variables(variables, str(path), reading)
    return single_array(path, found, reading)


def _read_10x_folder(folder: Path, reading: Reading) -> list[Contents]:
    paths = files.one_of_each(folder)
    return [_read(path, reading) for name, path in paths.items() if name.lower().endswith(".mtx")]


def _read_r(path: Path, reading: Reading) -> list[object]:
    """What has names is a table of its own, like a sheet. Bare arrays are sorted by shape."""
    members, parts, bare = r.read_r(path, reading), [], dict[str, object]()
    reading.offer(members, "labels")
    studies = {name: member for name, member in members.items() if isinstance(member, r.Study)}
    inside = [name for name, study in studies.items() if {*study.assays} & {*reading.views}]
    chosen = [*inside, *reading.chosen(members, inside or None), reading.labels]
    for name in filter(chosen.__contains__, members):
        place = f"{path}, object {name!r}" if len(members) > 1 else str(path)
        match members[name]:
            case r.Study() as study:
                parts.append(from_study(study, place, reading))
            case RawView() as matrix:
                parts.append(Contents([replace(matrix, name=name, place=place)]))
            case pd.DataFrame() as frame:
                parts.append(tables.from_frame(name, place, frame, reading))
            case array:
                bare[name] = array
    for grid in (contents := Contents.joined(parts)).grids:  # A workspace holds all sorts of text.
        grid.may_be_notes = bool(contents.matrices or bare) and grid.name != reading.labels
    return [contents, bare]


def _read_hierarchy(path: Path, reading: Reading) -> object:
    location = Location("Zarr" if path.is_dir() else "HDF5", str(path.absolute()))
    name = files.view_name(path)
    with location.open() as root:
        if location.format == "HDF5":
            hierarchies.check_size(root, path)
        whole = single_cell.AnnotatedMatrix(root, location, str(path), reading)
        if hierarchies.is_array(root) or hierarchies.is_sparse_group(root):
            return whole.read()
        if "mod" in root:
            return from_mudata(whole, reading)
        if "obs" in root and "var" in root:
            return from_anndata(whole, name, reading)
        if all(part in root for part in ("matrix", "row_attrs", "col_attrs")):
            return single_cell.read_loom(whole, name)
        if "sample/matrix" in root and "observation/ids" in root:
            return biom.read_biom_hdf5(whole, path)
        if any(single_cell.is_10x(root[key]) for key in root):
            return single_cell.read_10x(whole, name)
        if path.suffix.lower() in (".h5ad", ".h5mu", ".loom"):
            raise InputError(f"{path} is HDF5, but no AnnData, MuData or Loom. Rename it to .h5.")
        contents = _with_roles(dict(whole.walk()), path, reading)
    if len(contents.matrices) == 1 and contents.matrices[0].name not in reading.views:
        contents.matrices[0].name = name
    return contents


class _Format(NamedTuple):
    """`read` gives what `_with_roles` takes, and `signature` matches a file's first bytes.

    A format that `packs` is also read from .gz, .bz2, .xz and .zip files.
    """

    read: Callable[[Path, Reading], object]
    suffixes: str = ""
    signature: bytes = b""
    packs: bool = False


_FORMATS = {
    "text": _Format(tables.from_text, ".csv .tsv .txt .tab", packs=True),
    "Excel": _Format(tables.from_workbook, ".xlsx .xlsm .xlsb .xls .ods"),
    "Parquet": _Format(tables.from_parquet, ".parquet .pq", rb"PAR1\x15"),
    ".npy": _Format(numpy_files.read_npy, ".npy", rb"\x93NUMPY"),
    ".npz": _Format(numpy_files.read_npz, ".npz"),
    "Matrix Market": _Format(single_cell.read_mtx, ".mtx .mm", b"%%MatrixMarket", packs=True),
    "MATLAB": _Format(read_matlab, ".mat", rb"MATLAB (5\.0|7\.3) MAT"),
    "HDF5": _Format(_read_hierarchy, ".h5 .hdf5 .hdf .h5ad .h5mu .loom", rb"\x89HDF"),
    "R": _Format(_read_r, ".rds .rda .rdata", rb"X\n\0\0\0|RDX[23]\n", packs=True),
    "Stata": _Format(packages.read_stata, ".dta", b"<stata_dta>"),
    "SPSS": _Format(packages.read_spss_or_sas, ".sav .zsav .por"),
    "SAS": _Format(packages.read_spss_or_sas, ".sas7bdat .xpt"),
    "ARFF": _Format(packages.read_arff, ".arff", packs=True),
    "FCS": _Format(read_fcs, ".fcs .lmd", rb"FCS(2\.0|3\.[012])  "),
    "BIOM": _Format(biom.read_biom_json, packs=True),
    "10x": _Format(_read_10x_folder),
    "Zarr": _Format(_read_hierarchy),
}


def _file_format(path: Path) -> str:
    """The format by the file's name, checked against its first bytes."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    suffix = Path(files.plain_name(path)).suffix.lower()
    with files.failing_as(path, "compressed"), files.open_bytes(path) as file:
        start = file.read(32)
    # Under .biom go JSON, HDF5 and plain tables.
    is_json = suffix in (".biom", ".json") and start.lstrip().startswith(b"{")
    if suffix in _FOREIGN_SUFFIXES and not is_json:
        raise InputError(
            f"{path}: {suffix} files are not read. Save it as CSV, Parquet, .npz, .mat or .h5ad."
        )
    if not start:
        raise InputError(f"{path} is empty. Export or download it again.")
    by_suffix = (name for name, f in _FORMATS.items() if suffix in f.suffixes.split())
    by_start = (n for n, f in _FORMATS.items() if f.signature and re.match(f.signature, start))
    named, found = "BIOM" if is_json else next(by_suffix, None), next(by_start, None)
    for signature, fault in (_MISTAKEN | (_MISNAMED if named in (None, "text") else {})).items():
        if re.match(signature, start):
            raise InputError(f"{path} is {fault}.")
    if named and found and named != found:
        ending = _FORMATS[found].suffixes.split()[0]
        raise InputError(f"{path} holds {found} data, not {named}. End its name with {ending}.")
    name = named or found or "text"
    if files.plain_name(path) != path.name and not _FORMATS[name].packs:
        raise InputError(f"{path} is a compressed {name} file. Unpack it first.")
    return name


def _folder_format(folder: Path) -> str:
    names = sorted(child.name for child in folder.iterdir())
    if {"zarr.json", ".zarray", ".zgroup"} & set(names):
        return "Zarr"
    if any(".mtx" in name.lower() for name in names):
        return "10x"
    parts = [name for name in names if not name.startswith((".", "_"))]
    # A few files under other names may as well be a view each.
    are_many = len(parts) > _MOST_VIEW_FILES
    is_in_parts = parts and all(
        ".parquet" in n and (are_many or n.startswith("part")) for n in parts
    )
    if is_in_parts or folder.suffix.lower() == ".parquet":
        return "Parquet"
    raise InputError(
        f"{folder} is a folder, and not a 10x, Zarr or Parquet one. Name the files to read"
        + (f": it holds {name_some(names)}." if names else ".")
    )
