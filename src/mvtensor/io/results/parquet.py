"""Parquet files, which take a third of a CSV file's room and keep their columns' types."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mvtensor.core.errors import import_extra
from mvtensor.core.progress import report
from mvtensor.io.results.csv import Column

_GROUP_CELLS = 4_000_000


def write_parquet(path: str | os.PathLike[str], columns: Mapping[str, Column]) -> None:
    """Write equally long columns, a group of rows at a time. Anything but numbers becomes text."""
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    texts = [name for name, values in arrays.items() if values.dtype.kind not in "biuf"]
    schema = arrow.schema(
        (name, arrow.string() if name in texts else arrow.from_numpy_dtype(values.dtype))
        for name, values in arrays.items()
    )
    n_rows, step = len(next(iter(arrays.values()))), max(1, _GROUP_CELLS // len(arrays))
    with parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, n_rows, step):
            group = {name: values[start : start + step] for name, values in arrays.items()}
            as_text = {name: [v if v is None else str(v) for v in group[name]] for name in texts}
            writer.write_table(arrow.table(group | as_text, schema=schema))
            report(f"Writing {Path(path).name}", min(start + step, n_rows), n_rows)
