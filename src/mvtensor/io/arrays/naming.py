"""Sample IDs, feature names and view names, saved as vectors beside the views."""

from mvtensor.io import vocabulary
from mvtensor.io.arrays.variables import Variable, named
from mvtensor.io.contents import RawView
from mvtensor.io.options import NONE, Reading


def add_names(
    matrices: list[RawView],
    views: list[Variable],
    beside: list[Variable],
    n_samples: int,
    reading: Reading,
) -> list[Variable]:
    """Name the samples, features and views from the vectors beside them, and list those used."""
    vectors = [v for v in beside if v.is_vector and reading.labels not in v.names]
    per_sample = [v for v in vectors if v.shape == (n_samples,)]
    guessed = [
        v
        for v in per_sample
        if (v.is_text or vocabulary.names_ids(v.name)) and len(set(v.values)) == n_samples
    ]
    guessed = [v for v in guessed if v.is_text or not v.is_shuffled_counter]
    used = (named(per_sample, [reading.id_column]) or guessed)[: reading.id_column != NONE]
    ids = vocabulary.text_index(used[0].values) if used else None
    texts = [v for v in vectors if v.is_text and v not in per_sample]
    for matrix in matrices:
        in_rows = matrix.samples_in == "rows"
        width = matrix.values.shape[in_rows]
        lists = [v for v in texts if v.shape == (width,) and v not in used]
        lists = [v for v in lists if not vocabulary.names_views(v.name) and v.label_rank <= 0]
        features = vocabulary.as_index(lists[0].values) if lists else None
        used += lists[:1]
        rows, columns = (ids, features) if in_rows else (features, ids)
        matrix.row_names = matrix.row_names if rows is None else rows
        matrix.column_names = matrix.column_names if columns is None else columns
        matrix.is_settled |= ids is not None
    for variable in texts:
        is_one_a_view = len(set(variable.values) - {""}) == len(variable.values) == len(views)
        is_whole_cell = views[0].group and not any(v.group == views[0].group for v in beside)
        if is_whole_cell and is_one_a_view and vocabulary.names_views(variable.name):
            for matrix, name in zip(matrices, variable.values, strict=True):
                matrix.name = name
    return used
