"""`read_views`: from paths to views that line up."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.errors import InputError
from mvtensor.io.assembly import assemble, no_views
from mvtensor.io.contents import Contents
from mvtensor.io.formats.files import view_name
from mvtensor.io.infer.grids import has_classes, with_questionnaires
from mvtensor.io.options import KEPT_OPTIONS, Reading, as_names
from mvtensor.io.sources import read_file

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

FilePath = str | os.PathLike[str]
Names = str | Iterable[str] | None
_LAYOUT_OPTIONS = {"samples_in", "header_row", "separator", "decimal", "encoding"}


def read_views(
    *paths: FilePath,
    truth: FilePath | None = None,
    annotations: FilePath | pd.DataFrame | None = None,
    views: Names = None,
    labels: str | None = None,
    id_column: str | None = None,
    ignore: Names = None,
    samples_in: Names = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Names = None,
    encoding: str = "utf-8",
    mask: str | None = None,
    layer: str | None = None,
    min_overlap: float = 0.25,
    id_pattern: str | None = None,
    long: Names = None,
    keep: Names = None,
    facts: Names = None,
    kinds: Mapping[str, str] | None = None,
    lazy: bool | Literal["auto"] = False,
    model: "BaseEstimator | None" = None,
) -> MultiViewData:
    """Read a file for each view, or one that holds several, and line the samples up.

    Formats are delimited text, Excel, Parquet, .npy, .npz, Matrix Market, 10x, MATLAB, HDF5,
    Zarr, .h5ad, .h5mu, Loom, R, Stata, SPSS, SAS, ARFF, BIOM, FCS, and the reports of omics tools
    such as MaxQuant, Olink, STAR and GEO. Whatever was guessed is in the result's `guesses`, and
    what to check in its `notices`. An argument overrides each guess. Messages name the arguments
    as the command's flags, so ``--id-column`` is `id_column`.

    Parameters
    ----------
    *paths : str or path
    truth : str or path, optional
        A file of true classes: by default its first column after the IDs.
    annotations : str, path or DataFrame, optional
        A table of facts about the samples, matched by ID. They never become features.
    views : str or list of str, optional
        The variables, sheets or modalities that are views.
    labels : str, optional
        The column or variable with the true classes, or "none". It is never a feature.
    id_column : str, optional
        The column or variable with the sample IDs, or "none".
    ignore : str or list of str, optional
        Columns, variables or sheets to leave out.
    samples_in : "rows" or "columns", or a list with one for each view, optional
    header_row : int, optional
        The line with the column names, counted from 1; 0 when there is none.
    separator, decimal : str, optional
        The character between the cells of a text table, and its decimal mark.
    missing : str or list of str, optional
        More spellings of a missing value.
    encoding : str, default="utf-8"
    mask : str, optional
        The samples × views variable that marks which views each sample has, or "none".
    layer : str, optional
        The layer or assay of an .h5ad, .h5mu, Loom or R file, or a report's quantity, as "iBAQ".
    min_overlap : float, default=0.25
        The share of its IDs that the smaller of two tables must have in the other.
    id_pattern : str, optional
        A regular expression for the part of an ID that the tables share, or "none" to match IDs
        only as they are spelt.
    long : list of str, optional
        The columns of a long table: sample, feature, value and perhaps view. Or "none".
    keep : str or list of str, optional
        Rows, columns or views that are data, whatever they look like, such as outcomes.
    facts : str or list of str, optional
        Columns of the views' tables that are annotations, such as a batch or a covariate.
    kinds : dict, optional
        The kind of some views, by name, as for the estimators. "mixed" makes features of a table's
        categories, and any other kind does not.
    lazy : bool or "auto", default=False
        Leave views in .npy, HDF5, Zarr, Parquet, .h5ad and .h5mu files on disk, to be read in
        row blocks. "auto" does so for views of 64 MiB or more.
    model : fitted estimator, optional
        The model that the samples are for. Its features settle the orientation, and the options
        and guesses of its own files apply where these leave something open.

    Returns
    -------
    MultiViewData

    Raises
    ------
    InputError
        With the file, the place and the fix.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("rna.csv").write_text("gene,a1,a2,a3\\nTP53,5,1,4\\nMYC,0,2,7\\n")
    >>> data = read_views("rna.csv")
    >>> data
    <MultiViewData of 3 samples; features in rna: 2>
    >>> [(guess.flag, guess.value) for guess in data.guesses][-2:]
    [('--id-column', 'gene'), ('--samples-in', 'columns')]
    """
    given = locals()
    reading = Reading(**{name: given[name] for name in KEPT_OPTIONS}, lazy=lazy, kinds=kinds or {})
    files = _as_files(paths)
    if model is None:
        return _read(files, truth, annotations, reading)
    if not hasattr(model, "view_names_"):
        raise InputError("model must be a fitted mvtensor estimator.")
    reading.model = model
    saved, changed = getattr(model, "reading_options_", {}), reading.options()
    kept = {name: saved[name] for name in KEPT_OPTIONS if name in saved and name not in changed}
    # New files may be laid out in another way. Those options that change values always apply.
    for names in (list(kept), [name for name in kept if name not in _LAYOUT_OPTIONS]):
        used = {name: kept[name] for name in names}
        again = replace(reading, **used, inherited=names, notices=[], guesses=[], spellings={})
        shown = {name.replace("_", "-"): value for name, value in used.items() if name != "facts"}
        if flags := [f"--{name}={','.join(as_names(value))}" for name, value in shown.items()]:
            again.note(f"The fit read its files with {' '.join(flags)}, and so did this run.")
        if not _LAYOUT_OPTIONS.intersection(names):
            break
        with suppress(InputError):
            data = _read(files, truth, annotations, again)
            known = reading.fitted_features
            if not known or all(known.intersection(own) for own in data.feature_names if own):
                return data
    return _read(files, truth, annotations, again)


def _read(
    files: list[Path], truth: FilePath | None, annotations: object, reading: Reading
) -> MultiViewData:
    contents, known, facts = _read_files(files, reading), None, Contents()
    if truth is not None:
        known = read_file(Path(truth).expanduser(), reading.for_truth())
        if not known.labels and not known.grids:
            raise InputError(f"{truth} holds no classes. Name their variable with --labels.")
    if isinstance(annotations, str | os.PathLike):
        facts = read_file(Path(annotations).expanduser(), reading.for_truth())
        if not facts.grids and not facts.facts:
            raise InputError(f"{annotations} holds no table of annotations.")
    elif annotations is not None:
        facts.facts.append(("annotations", pd.DataFrame(annotations)))
    return assemble(contents, known, facts, reading)


def _as_files(paths: Sequence[FilePath]) -> list[Path]:
    if len(paths) == 1 and isinstance(paths[0], list | tuple):
        paths = paths[0]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Name at least one file to read, by its path.")
    files = [Path(path).expanduser() for path in paths]
    for path, count in Counter(file.resolve() for file in files).items():
        if count > 1:
            raise InputError(f"{path} is given twice. Name each file once.")
    return files


def _read_files(files: list[Path], reading: Reading) -> Contents:
    found = {path: read_file(path, reading) for path in files}
    is_alone = len(files) == 1 and not found[files[0]].matrices
    found = {path: with_questionnaires(each, is_alone, reading) for path, each in found.items()}
    counts = Counter(matrix.name for each in found.values() for matrix in each.matrices)
    lone = {path: each.matrices[0] for path, each in found.items() if len(each.matrices) == 1}
    chosen = reading.chosen([matrix.name for matrix in lone.values()])
    found = {path: e for path, e in found.items() if path not in lone or lone[path].name in chosen}
    for path, each in found.items():
        if not each.matrices:
            _check_holds_classes(path, each, reading)
        for matrix in (matrix for matrix in each.matrices if counts[matrix.name] > 1):
            matrix.name = _longer_name(matrix.name, path, files)
    if not (contents := Contents.joined(found.values())).matrices:
        reading.check_names_found("views", "ignore")
        raise no_views(", ".join(map(str, files)))
    # The view of xy.npz is named after its array, but a user knows it as xy.
    names = {view_name(path): matrix.name for path, matrix in lone.items()}
    names |= {matrix.name: matrix.name for matrix in contents.matrices}
    reading.kinds = {names.get(name, name): kind for name, kind in reading.kinds.items()}
    return contents


def _check_holds_classes(path: Path, contents: Contents, reading: Reading) -> None:
    """A file without numbers is a label file, or else a view that failed to read."""
    if contents.grids and all(len(grid.cells) == 1 for grid in contents.grids):
        raise InputError(f"{path} has a header but no rows of data, or is not a table.")
    if not contents.labels and not any(map(has_classes, contents.grids)):
        raise no_views(str(path))
    reading.note(f"{path} holds no features, so it is not a view.")


def _longer_name(name: str, path: Path, files: list[Path]) -> str:
    """Tell views of one name apart by their files, or else by their folders."""
    stems = [view_name(file) for file in files]
    names = [file.name for file in files]
    file = view_name(path)
    if stems.count(file) > 1:
        file = path.name if names.count(path.name) == 1 else str(path.with_name(file))
    return file if name == view_name(path) else f"{file}:{name}"
