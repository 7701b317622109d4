"""BIOM tables of taxa or genes by samples: version 1 is JSON, and version 2 is HDF5."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from mvtensor.core.errors import InputError
from mvtensor.core.types import View
from mvtensor.io.contents import RawView
from mvtensor.io.formats.files import open_bytes, view_name
from mvtensor.io.formats.hierarchies import Part
from mvtensor.io.names import as_index, as_texts
from mvtensor.io.options import Reading


def read_biom_json(path: Path, _: Reading) -> RawView:
    with open_bytes(path) as file:
        table = json.load(file)
    if not {"rows", "columns", "matrix_type", "data"} <= {*table}:
        raise InputError(f"{path} is JSON, but no BIOM table. Save it as CSV or Parquet.")
    if table.get("matrix_element_type") in ("unicode", "str"):
        raise InputError(f"{path} is a BIOM table of text, and features must be numbers.")
    features, samples = (as_index([e["id"] for e in table[side]]) for side in ("rows", "columns"))
    values = np.array(table["data"], dtype=np.float64)
    if table["matrix_type"] == "sparse":
        cells = values[:, 2], tuple(values[:, :2].T.astype(np.int64))
        values = sparse.csc_array(cells, shape=(len(features), len(samples)))
    facts = pd.DataFrame([sample.get("metadata") or {} for sample in table["columns"]])
    return _view(path, values.reshape(len(features), len(samples)).T, samples, features, facts)


def read_biom_hdf5(root: Part, path: Path) -> RawView:
    samples, features = (as_index(root.node[f"{s}/ids"][:]) for s in ("sample", "observation"))
    values = root.child("sample/matrix").read_sparse((len(samples), len(features)), "csr")
    facts = root.node["sample"].get("metadata", {})
    if hasattr(facts, "dtype"):  # Version 2.0 has one text of JSON.
        facts = pd.DataFrame([each or {} for each in json.loads(facts[0])])
    return _view(path, values, samples, features, facts)


def _view(path: Path, values: View, ids: pd.Index, features: pd.Index, facts: Mapping) -> RawView:
    text = {k.replace("@@SLASH@@", "/"): as_texts(v[:]) for k, v in facts.items() if v.ndim == 1}
    return RawView(
        view_name(path), str(path), values, ids, features, format="BIOM", text_columns=text
    )
