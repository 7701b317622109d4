"""The tables of Stata, SPSS, SAS and Weka, whose numbers may be codes with labels."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.data.categories import means_missing
from mvtensor.core.errors import InputError, import_extra
from mvtensor.io import limits
from mvtensor.io.formats.files import open_text
from mvtensor.io.options import Reading

# Below this share of labelled cells, the labels only mark points on a scale of numbers.
_LABELLED_SHARE = 0.95
_READERS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*?)\s*(%[^'"}]*)?$""")
_SPACED = re.compile(r"(?<![^,{])[A-Za-z][\w.-]*( [\w.-]+)+(?=[,}]|$)")
# Weka takes an integer for any number, and the library has no dates.
_ARFF_TYPES = {"inte": "numeric", "date": "string", "nume": "numeric", "real": "numeric"}


def read_stata(path: Path, _: Reading) -> pd.DataFrame:
    with pd.read_stata(path, convert_categoricals=False, iterator=True) as file:
        frame, labels = file.read(), file.value_labels()
        # pandas does not publish which labels a column has, and refuses to apply ones that repeat.
        keys = file._lbllist
    columns = zip(frame.items(), keys, strict=True)
    return pd.DataFrame({n: with_value_labels(c, labels.get(key, {})) for (n, c), key in columns})


def read_spss_or_sas(path: Path, _: Reading) -> pd.DataFrame:
    """Declared missing codes become NaN. SAS keeps its labels in a catalogue beside the table."""
    library = import_extra("pyreadstat", "spss-sas")
    if (suffix := path.suffix.lower()) == ".xpt":
        # It states no number of rows, so the library would take a second table for more of them.
        if path.read_bytes().count(b"HEADER RECORD*******MEMB") > 1:
            raise InputError(f"{path} holds several tables. Export each to a file of its own.")
        if path.stat().st_size % 80:
            raise InputError(f"{path} is truncated: it ends inside a record. Download it again.")
    frame, about = getattr(library, f"read_{_READERS[suffix]}")(str(path))
    labels, columns = about.value_labels, {}
    for catalogue in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if suffix == ".sas7bdat" and catalogue.exists():
            labels = labels | library.read_sas7bcat(str(catalogue))[1].value_labels
    for name, codes in frame.items():
        own = labels.get(about.variable_to_label.get(name), {})
        columns[name] = with_value_labels(codes, own, about.variable_measure.get(name) == "ordinal")
    return pd.DataFrame(columns)


def with_value_labels(codes: pd.Series, labels: Mapping, ordered: bool = False) -> pd.Series:
    """Categories in the order of their codes, or else numbers. A code for no answer is a gap."""
    answers = {code: label for code, label in labels.items() if not means_missing(label)}
    if len(answers) < len(labels):
        codes = codes.mask(codes.isin(labels.keys() - answers.keys()))
    known = codes.dropna()
    if len(answers) < 2 or not known.isin(list(answers)).mean() >= _LABELLED_SHARE:
        return codes
    # Stata also labels its missing values, .a to .z, under the largest codes.
    listed = {code for code in answers if isinstance(code, str) or abs(code) < 2**31 - 28}
    names = {code: answers.get(code) or str(code).removesuffix(".0") for code in {*known, *listed}}
    levels = dict.fromkeys(
        names[code] for code in sorted(names, key=lambda c: (isinstance(c, str), c))
    )
    return codes.map(names).astype(pd.CategoricalDtype(list(levels), ordered))


def read_arff(path: Path, reading: Reading) -> pd.DataFrame:
    """SciPy's reader is not used, as it refuses text attributes and sparse rows."""
    import arff

    with open_text(path, reading.codec) as text:
        lines = list(map(_as_declared, text))
    if any(line.lower().endswith(" relational") for line in lines):
        raise InputError(f"{path} has bags of instances, and is no table. Flatten it in Weka.")
    is_sparse = any(line.lstrip().startswith("{") for line in lines)
    found = arff.load(lines, encode_nominal=True, return_type=arff.LOD if is_sparse else arff.DENSE)
    shape = len(found["data"]), len(found["attributes"])
    limits.check_memory(str(path), *shape, 16)
    cells, columns = np.zeros(shape, dtype=object), {}
    for row, values in zip(cells, found["data"], strict=True):
        row[list(values) if is_sparse else ...] = list(values.values()) if is_sparse else values
    for (name, kind), values in zip(found["attributes"], cells.T, strict=True):
        columns[name] = pd.Categorical(values) if kind == "STRING" else values.astype(np.float64)
        # Words and tags are declared as {0,1}. The last attribute is the class by custom.
        if isinstance(kind, list) and (kind != ["0", "1"] or len(columns) == shape[1]):
            codes = np.nan_to_num(columns[name], nan=-1).astype(int)
            levels = pd.Index([*kind, None], dtype=object)  # Some declare "?" as a level.
            columns[name] = pd.Categorical(levels[codes], levels.dropna())
    return pd.DataFrame(columns)


def _as_declared(line: str) -> str:
    """The library is stricter than Weka about the spaces in a declaration, and in a level."""
    if " " in line and not re.search("['\"]", line):
        line = _SPACED.sub(r"'\g<0>'", line)
    if found := _ATTRIBUTE.match(line):
        return f"@attribute {found[1]} {_ARFF_TYPES.get(found[2][:4].lower(), found[2])}"
    return "@relation data" if line.lstrip()[:9].lower() == "@relation" else line
