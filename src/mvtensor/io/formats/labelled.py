"""The tables of Stata, SPSS and SAS, whose numbers may be codes with labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mvtensor.core.data.categories import means_missing
from mvtensor.core.errors import InputError, import_extra

# Below this share of labelled cells, the labels only mark points on a scale of numbers.
_LABELLED_SHARE = 0.95
_READERS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_stata(path: Path) -> pd.DataFrame:
    with pd.read_stata(path, convert_categoricals=False, iterator=True) as file:
        frame, labels = file.read(), file.value_labels()
        # pandas does not publish which labels a column has, and refuses to apply ones that repeat.
        keys = file._lbllist
    columns = zip(frame.items(), keys, strict=True)
    return pd.DataFrame({n: with_value_labels(c, labels.get(key, {})) for (n, c), key in columns})


def read_spss_or_sas(path: Path) -> pd.DataFrame:
    """Declared missing codes become NaN. SAS keeps its labels in a catalogue beside the table."""
    library = import_extra("pyreadstat", "spss-sas")
    if path.suffix.lower() == ".xpt" and path.stat().st_size % 80:  # It states no number of rows.
        raise InputError(f"{path} is truncated: it ends inside a record. Download it again.")
    frame, about = getattr(library, f"read_{_READERS[path.suffix.lower()]}")(str(path))
    labels = about.value_labels
    for catalogue in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
        if path.suffix.lower() == ".sas7bdat" and catalogue.exists():
            labels = labels | library.read_sas7bcat(str(catalogue))[1].value_labels
    return pd.DataFrame(
        {
            name: with_value_labels(
                codes,
                labels.get(about.variable_to_label.get(name), {}),
                is_ordered=about.variable_measure.get(name) == "ordinal",
            )
            for name, codes in frame.items()
        }
    )


def with_value_labels(
    codes: pd.Series, labels: Mapping[Any, str], *, is_ordered: bool = False
) -> pd.Series:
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
    return codes.map(names).astype(pd.CategoricalDtype(list(levels), is_ordered))
