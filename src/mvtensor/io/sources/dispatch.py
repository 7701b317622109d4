"""What one file holds: its format gives raw tables or arrays, and inference gives them roles."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io.contents import Contents, RawView, TextGrid
from mvtensor.io.formats import biom, hierarchies, market, single_cell
from mvtensor.io.formats.fcs import read_fcs
from mvtensor.io.formats.files import failing_as, find_format, view_name
from mvtensor.io.formats.labelled import read_spss_or_sas, read_stata
from mvtensor.io.formats.matlab import read_matlab
from mvtensor.io.formats.numpy_files import join_compressed, read_npy, read_npz
from mvtensor.io.formats.r import read_r
from mvtensor.io.formats.r_studies import Study
from mvtensor.io.formats.weka import read_arff
from mvtensor.io.infer.arrays.roles import single_array, sort_variables
from mvtensor.io.infer.arrays.variables import flatten
from mvtensor.io.infer.vocabulary import names_features
from mvtensor.io.options import Reading
from mvtensor.io.sources import omics, tables
from mvtensor.io.sources.single_cell import from_anndata, from_mudata, from_study
from mvtensor.io.stored.arrays import Location


def read_file(path: Path, reading: Reading) -> Contents:
    format_name = find_format(path)
    # The libraries read old and odd files well, but loudly.
    with failing_as(path, format_name), warnings.catch_warnings(action="ignore"):
        contents = _READERS[format_name](path, reading)
    if reading.is_truth:
        contents.grids += [TextGrid.of_facts(m) for m in contents.matrices if m.format]
    matrices = [omics.without_pedigree(omics.without_counters(m)) for m in contents.matrices]
    return replace(contents, matrices=matrices)


def _variables(path: Path, arrays: Mapping[str, object], reading: Reading) -> Contents:
    arrays = join_compressed(arrays, str(path))
    variables = [variable for name in arrays for variable in flatten(name, arrays[name])]
    return sort_variables(variables, str(path), reading)


def _npz(path: Path, reading: Reading) -> Contents:
    if isinstance(found := read_npz(path, reading), dict):
        return _variables(path, found, reading)
    return single_array(path, found, reading)


def _market(path: Path, reading: Reading) -> Contents:
    contents = Contents()
    for each in market.matrices_in(path) if path.is_dir() else [path]:
        found = market.read_matrix_market(each, reading)
        contents.extend(
            Contents(found) if isinstance(found, list) else single_array(each, found, reading)
        )
    return contents


def _r(path: Path, reading: Reading) -> Contents:
    """What has names is a table of its own, like a sheet. Bare arrays are sorted by shape."""
    members, contents, bare = read_r(path, reading), Contents(), dict[str, object]()
    reading.offer(members, "labels")
    studies = {name: member for name, member in members.items() if isinstance(member, Study)}
    inside = [name for name, study in studies.items() if {*study.assays} & {*reading.views}]
    chosen = [*inside, *reading.chosen(members, inside or None), reading.labels]
    for name, member in members.items():
        place = f"{path}, object {name!r}" if len(members) > 1 else str(path)
        if name not in chosen:
            continue
        if isinstance(member, Study):
            contents.extend(from_study(member, place, reading))
        elif isinstance(member, RawView):
            contents.matrices.append(replace(member, name=name, place=place))
        elif isinstance(member, pd.DataFrame):
            contents.extend(tables.from_frame(name, place, member, reading))
        else:
            bare[name] = member
    for grid in contents.grids:  # A workspace holds all sorts of text.
        grid.may_be_notes = bool(contents.matrices or bare) and grid.name != reading.labels
    contents.extend(_variables(path, bare, reading))
    return contents


def _frame(path: Path, frame: pd.DataFrame, reading: Reading) -> Contents:
    """A statistics package has its cases in rows, unless it calls them genes or the like."""
    contents = tables.from_frame(view_name(path), str(path), frame, reading)
    for matrix in contents.matrices:
        matrix.is_settled |= not names_features(matrix.corner)
    return contents


def _hierarchy(path: Path, reading: Reading) -> Contents:
    location = Location("Zarr" if path.is_dir() else "HDF5", str(path.absolute()))
    name = view_name(path)
    with location.open() as root:
        if location.format == "HDF5":
            hierarchies.check_size(root, path)
        whole = single_cell.AnnotatedMatrix(root, location, str(path), reading)
        if hierarchies.is_array(root) or hierarchies.is_sparse_group(root):
            return single_array(path, whole.read(), reading)
        if "mod" in root:
            return from_mudata(whole, reading)
        if "obs" in root and "var" in root:
            return from_anndata(whole, name, reading)
        if all(part in root for part in ("matrix", "row_attrs", "col_attrs")):
            return Contents([single_cell.read_loom(whole, name)])
        if "sample/matrix" in root and "observation/ids" in root:
            return Contents([biom.read_biom_hdf5(whole, path)])
        if any(single_cell.is_10x(root[key]) for key in root):
            return Contents(single_cell.read_10x(whole, name))
        if path.suffix.lower() in (".h5ad", ".h5mu", ".loom"):
            raise InputError(f"{path} is HDF5, but no AnnData, MuData or Loom. Rename it to .h5.")
        arrays = dict(whole.walk())
    contents = _variables(path, arrays, reading)
    if len(contents.matrices) == 1 and contents.matrices[0].name not in reading.views:
        contents.matrices[0].name = name
    return contents


_READERS: dict[str, Callable[[Path, Reading], Contents]] = {
    "text": tables.from_text,
    "Excel": tables.from_workbook,
    "Parquet": tables.from_parquet,
    "MATLAB": lambda path, reading: _variables(path, read_matlab(path, reading), reading),
    ".npy": lambda path, reading: single_array(path, read_npy(path, reading), reading),
    ".npz": _npz,
    "R": _r,
    "Stata": lambda path, reading: _frame(path, read_stata(path), reading),
    **dict.fromkeys(("SPSS", "SAS"), lambda path, r: _frame(path, read_spss_or_sas(path), r)),
    "ARFF": lambda path, reading: _frame(path, read_arff(path, reading), reading),
    "FCS": lambda path, reading: Contents([read_fcs(path, reading)]),
    "BIOM": lambda path, _: Contents([biom.read_biom_json(path)]),
    **dict.fromkeys(("Matrix Market", "10x"), _market),
    **dict.fromkeys(("HDF5", "Zarr"), _hierarchy),
}
