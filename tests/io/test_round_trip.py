"""Known views, written in random shapes and dialects, come back exactly or with a named doubt."""

import csv
import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvtensor import InputError, read_views

N_CASES = 150
SAMPLES = [
    lambda i, word: f"S{i:03d}",
    lambda i, word: f"{word[:2]}_{i}",
    lambda i, word: f"patient {i}",
    lambda i, word: f"TCGA-{word[:2]}-{i + 1000}-01",
    lambda i, word: f"{i * 7:05d}",
    lambda i, word: word.title() + "é",
]
FEATURES = [
    lambda i, word: f"{word[: 2 + i % 3]}{i}",
    lambda i, word: f"ENSG{i * 91:011d}",
    lambda i, word: word.lower(),
    lambda i, word: f"{word.lower()}, total (mg)",
    lambda i, word: f"V{i}",
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def names(rng, makers, n):
    make, letters = pick(rng, makers), rng.choice(list("BCDFGHKLMNPRSTVW"), (n, 7))
    return [make(i, "".join(word)) for i, word in enumerate(letters, 1)]


def known_views(rng):
    ids = names(rng, SAMPLES, pick(rng, [6, 12, 31, 90]))
    genes, views = names(rng, FEATURES, 70), []
    for _ in range(rng.integers(1, 4)):
        width = pick(rng, [2, 5, 12, 31, 70])
        values = rng.lognormal(2, 1, width) * rng.lognormal(0, 0.4, (len(ids), width))
        values = pick(rng, [values.round(), values.round(2), np.log(values).round(4)])
        values[1:, 1:][rng.random((len(ids) - 1, width - 1)) < pick(rng, [0, 0.05])] = np.nan
        features = genes[:width] if rng.random() < 0.3 else names(rng, FEATURES, width)
        rows = rng.permutation(len(ids))[: len(ids) - pick(rng, [0, len(ids) // 5])]
        views.append(pd.DataFrame(values, ids, features).iloc[rows])
    return views


def write(rng, view, stem, is_alone):
    """The name of the file, and the side that has the samples."""
    shape = pick(rng, ["rows", "rows", "columns", "columns", "long"])
    table, corner = view, pick(rng, ["", "sample", "ID"])
    if shape == "columns":
        table, corner = view.T, pick(rng, ["", "gene", "ID", "ID" if is_alone else "sample"])
    elif shape == "long":
        table, corner = view.melt(var_name="feature", ignore_index=False), "sample"
    side = "columns" if shape == "columns" else "rows"
    if (kind := pick(rng, ["text"] * 6 + ["gzip", "xlsx", "parquet"])) == "xlsx":
        table.to_excel(f"{stem}.xlsx", index_label=corner, startrow=pick(rng, [0, 2]))
        return f"{stem}.xlsx", side
    if kind == "parquet":
        table.rename_axis(corner or None).to_parquet(f"{stem}.parquet")
        return f"{stem}.parquet", side
    separator, decimal = pick(rng, [",.", "\t.", ";,", ";.", "\t,", "|.", " ."])
    text = table.to_csv(
        sep=separator,
        decimal=decimal,
        index_label=corner if corner or (separator != " " and rng.random() < 0.5) else False,
        na_rep=pick(rng, ["NA", "NaN", "" if separator != " " else "null"]),
        quoting=pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
        float_format=pick(rng, [None, "%.10g"]),
        lineterminator="\n",
    )
    text = pick(rng, ["", "", "\ufeff", "# exported by a pipeline\n", "Table 1\n\n"]) + text
    text = (text + pick(rng, ["", "", "\n", "\nSource\n"])).replace("\n", pick(rng, ["\n", "\r\n"]))
    name = f"{stem}.txt.gz" if kind == "gzip" else f"{stem}.txt"
    Path(name).write_bytes(gzip.compress(text.encode()) if kind == "gzip" else text.encode())
    return name, side


def is_exact(data, views):
    if data.sample_ids is None or set(data.sample_ids) != set().union(*(v.index for v in views)):
        return False
    return data.feature_names == [list(view) for view in views] and all(
        np.array_equal(found, view.reindex(data.sample_ids), equal_nan=True)
        for found, view in zip(data.views, views, strict=True)
    )


@pytest.mark.parametrize("seed", range(N_CASES))
def test_views_come_back_exactly_or_the_doubt_is_named(seed):
    rng = np.random.default_rng(seed)
    views = known_views(rng)
    written = [write(rng, view, f"view{i}", len(views) == 1) for i, view in enumerate(views)]
    files, sides = zip(*written, strict=True)
    try:
        data = read_views(*files)
        if is_exact(data, views):
            return
        messages = [notice for notice in data.notices if "The evidence is weak" in notice]
    except InputError as error:
        messages = [str(error)]
    # Which side has the samples is the one thing that these files can leave open.
    assert any(re.search(r"view\d.*--samples-in", message) for message in messages)
    assert is_exact(read_views(*files, samples_in=sides), views)
