"""Weka's ARFF files. SciPy's reader is not used, as it refuses text attributes and sparse rows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError
from mvtensor.io import limits
from mvtensor.io.formats.files import open_text
from mvtensor.io.options import Reading

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*?)\s*(%[^'"}]*)?$""")
# Weka takes an integer for any number, and the library has no dates.
_TYPES = {"inte": "numeric", "date": "string", "nume": "numeric", "real": "numeric"}


def read_arff(path: Path, reading: Reading) -> pd.DataFrame:
    import arff

    with open_text(path, reading.codec) as text:
        lines = list(map(_as_declared, text))
    if any(line.lower().endswith(" relational") for line in lines):
        raise InputError(f"{path} has bags of instances, and is no table. Flatten it in Weka.")
    is_sparse = any(line.lstrip().startswith("{") for line in lines)
    found = arff.load(lines, encode_nominal=True, return_type=arff.LOD if is_sparse else arff.DENSE)
    shape = len(found["data"]), len(found["attributes"])
    limits.check_dense(str(path), shape, 16)
    cells, columns = np.zeros(shape, dtype=object), {}
    for row, values in zip(cells, found["data"], strict=True):
        row[list(values) if is_sparse else ...] = list(values.values()) if is_sparse else values
    for (name, kind), values in zip(found["attributes"], cells.T, strict=True):
        columns[name] = values if kind == "STRING" else values.astype(np.float64)
        # Words and tags are declared as {0,1}. The last attribute is the class by custom.
        if isinstance(kind, list) and (kind != ["0", "1"] or len(columns) == shape[1]):
            codes = np.nan_to_num(columns[name], nan=-1).astype(int)
            columns[name] = pd.Categorical.from_codes(codes, kind)
    return pd.DataFrame(columns)


def _as_declared(line: str) -> str:
    """The library is stricter than Weka about the spaces in a declaration."""
    if found := _ATTRIBUTE.match(line):
        return f"@attribute {found[1]} {_TYPES.get(found[2][:4].lower(), found[2])}"
    return "@relation data" if line.lstrip()[:9].lower() == "@relation" else line
