"""Facts about the samples, lined up with them by ID."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from mvtensor.core.errors import InputError, name_some

# A table of annotations, with the name of its source.
Facts = tuple[str, pd.DataFrame]


def by_sample(facts: pd.DataFrame, samples: pd.Index, name: str) -> pd.DataFrame:
    """A row for each sample, empty where `facts` lacks it. A RangeIndex stands for no IDs."""
    own, rows = facts.index, None
    if own.equals(samples):
        return facts.set_axis(samples)
    if not isinstance(samples, pd.RangeIndex):
        # IDs from files are text, and those of the user's own table may be numbers.
        own, ids = (
            (own, samples) if own.dtype == samples.dtype else (own.map(str), samples.map(str))
        )
        if len(repeated := own[own.duplicated() & own.isin(ids)]):
            raise InputError(
                f"{name} repeats the sample IDs {name_some(repeated.unique())}. Keep one row for "
                "each sample."
            )
        facts, own = facts[~own.duplicated()], own.unique()
        rows = own.get_indexer(ids)
    if rows is None or (isinstance(facts.index, pd.RangeIndex) and (rows < 0).any()):
        if rows is not None and (column := id_column(facts, ids.map(str))) is not None:
            return by_sample(facts.set_index(column), samples, name)
        if len(facts) != len(samples):
            raise InputError(f"{name} has {len(facts):,} rows for {len(samples):,} samples.")
        return facts.set_axis(samples)
    if (rows < 0).all():
        raise InputError(
            f"{name} shares no sample ID with the views: its IDs start {list(own[:3])}, and "
            f"theirs start {list(samples[:3])}. Index it by the views' IDs."
        )
    return facts.reset_index(drop=True).reindex(rows).set_axis(samples)


def id_column(
    facts: pd.DataFrame,
    ids: pd.Index,
    shared: Callable[[pd.Index, pd.Index], float] = lambda own, ids: ids.isin(own).mean(),
) -> str | None:
    """The column that holds the IDs, in a table that `pandas.read_csv` left without an index."""
    if not isinstance(facts.index, pd.RangeIndex) or facts.shape[1] < 2:
        return None
    keys = ((name, cells) for name, cells in facts.items() if cells.dtype.kind in "iuO")
    return next(
        (n for n, cells in keys if shared(pd.Index(cells.map(str), object), ids) > 0.5), None
    )


def merge_annotations(sources: Iterable[Facts], samples: pd.Index) -> pd.DataFrame:
    """All the columns. Those of one name join, unless they disagree: then ``source:name``."""
    merged: dict[str, pd.Series] = {}
    for source, facts in sources:
        for name, column in by_sample(facts, samples, source).items() if facts.size else ():
            if (earlier := merged.get(name)) is None:
                if f"{source}:{name}" not in merged:  # A MuData repeats its modalities' columns.
                    merged[name] = column
                continue
            both = earlier.notna() & column.notna()
            if not np.array_equal(earlier[both].astype(object), column[both].astype(object)):
                merged[f"{source}:{name}"] = column
            elif column[~both].notna().any():
                merged[name] = earlier.astype(object).mask(earlier.isna(), column).infer_objects()
    return pd.DataFrame(merged, index=samples)


def column_named(facts: pd.DataFrame, column: str, name: str) -> str:
    """The column that a user means. A MuData calls its modality's "rna:batch", or "batch"."""
    alike = [c for c in facts if str(c).endswith(f":{column}") or column.endswith(f":{c}")]
    if column in facts or len(alike) == 1:
        return column if column in facts else alike[0]
    offered = name_some(alike or facts, 20) or "none: give a table of them with --annotations"
    raise InputError(f"{name} names {column!r}, which is no annotation. There are {offered}.")
