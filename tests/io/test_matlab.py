"""Variables are told apart by shapes and contents, so most of the names here say nothing."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import savemat

from mvtensor import InputError, read_views
from mvtensor.core.data import absent_rows
from mvtensor.core.data.rows import to_dense


def save_as_matlab(variables, version="v7.3"):
    with pd.option_context("future.infer_string", pd.get_option("future.infer_string")):
        import matio
    matio.save_to_mat("set.mat", variables, version=version)


def cell(members):
    array = np.empty((1, len(members)), dtype=object)
    for position, member in enumerate(members):
        array[0, position] = member
    return array


def read(variables, **flags):
    savemat("set.mat", variables)
    return read_views("set.mat", **flags)


def assert_views(data, arrays):
    assert len(data.views) == len(arrays)
    for view, array in zip(data.views, arrays, strict=True):
        assert_allclose(to_dense(view), array)


def loose(arrays):
    return dict(zip("qwe", arrays, strict=False))


def splits(n_rows):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.permutation(30)[:n_rows] + 1 for _ in range(6)])


VIEWS_AS = {
    "cell": lambda a: {"q": cell(a)},
    "cell in columns": lambda a: {"q": cell([x.T for x in a]).T},
    "mixed": lambda a: {"q": cell([a[0], a[1].T, sparse.csc_array(a[2])])},
    "nested cell": lambda a: {"q": cell([cell(a)])},
    "loose": loose,
    "numbered": lambda a: {"v10": a[2].T, "v1": a[0].T, "v2": a[1].T},
    "struct": lambda a: {"s": loose(a)},
    "struct of a cell": lambda a: {"s": {"q": cell(a), "k": 3}},
    "struct array": lambda a: {"s": np.array([(x, "a") for x in a], [("q", "O"), ("w", "O")])},
    "twice": lambda a: loose(a) | {"z": cell(a)},
    "a transposed copy": lambda a: loose(a) | {"z": a[0].T},
    "and joined": lambda a: loose(a) | {"z": np.hstack(a)},
    "and graphs": lambda a: {"g": cell([x @ x.T for x in a]), "q": cell(a)},
    "and splits": lambda a: loose(a) | {"r": splits(30), "t": splits(15), "u": splits(30).T},
    "and a shuffle": lambda a: loose(a) | {"r": splits(30)[:, 0]},
    "and folds": lambda a: loose(a) | {"folds": splits(30) % 5},
    "and neighbours": lambda a: loose(a) | {"r": (np.arange(30)[:, None] + [1, 2, 9]) % 30 + 1},
    "and settings": lambda a: loose(a) | {"k": 3, "d": [7, 40, 4], "t": "x", "c": np.eye(3) / 3},
    "and masks": lambda a: {"f": cell([splits(30)[:, :3] % 4 > 0] * 5), "q": cell(a)},
}
LABELS_AS = {
    "column": lambda y: y[:, None].astype(float),
    "row": lambda y: y.astype(np.uint8),
    "cell of copies": lambda y: cell([y, y, y]),
    "copies": lambda y: np.column_stack([y, y]),
    "numbered": lambda y: np.column_stack([np.arange(30) + 1, y]),
    "one-hot": lambda y: np.eye(3)[y - 1],
    "one-hot in columns": lambda y: np.eye(3)[y - 1].T,
    "sparse one-hot": lambda y: sparse.csc_array(np.eye(3)[y - 1]),
    "signs": lambda y: 2 * np.eye(3)[y - 1] - 1,
    "strings": lambda y: cell([f"class {label}" for label in y]),
    "characters": lambda y: np.array([f"c{'x' * label}" for label in y]),
    "cell of numbers": lambda y: cell(list(y)),
}


@pytest.mark.parametrize("layout", VIEWS_AS)
def test_views_are_found(layout, arrays, classes):
    data = read(VIEWS_AS[layout](arrays) | {"b": classes})
    assert_views(data, arrays)
    assert data.labels.tolist() == classes.tolist()


@pytest.mark.parametrize("layout", VIEWS_AS)
def test_views_are_found_without_labels(layout, arrays):
    data = read(VIEWS_AS[layout](arrays))
    assert_views(data, arrays)
    assert data.labels is None


@pytest.mark.parametrize("form", LABELS_AS)
@pytest.mark.parametrize("layout", ["cell", "loose"])
def test_labels_are_found(form, layout, arrays, classes):
    data = read({"b": LABELS_AS[form](classes)} | VIEWS_AS[layout](arrays))
    assert_views(data, arrays)
    assert pd.factorize(data.labels)[0].tolist() == (classes - 1).tolist()


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_files_as_matlab_writes_them(version, arrays, classes, ids):
    variables = {
        "q": cell([arrays[0].T, sparse.csc_array(arrays[1].T), arrays[2].T]),
        "b": pd.Categorical(np.array(["", "x", "y", "z"])[classes]),
        "n": np.array(ids, dtype=np.dtypes.StringDType()),
    }
    save_as_matlab(variables, version)
    data = read_views("set.mat")
    assert_views(data, arrays)
    assert list(data.sample_ids) == ids
    assert list(data.labels[:3]) == ["x", "y", "z"]


def test_reading_leaves_the_options_of_pandas_alone(arrays):
    save_as_matlab(loose(arrays))
    script = (
        "import mvtensor, pandas as pd; before = pd.options.future.infer_string;"
        "mvtensor.read_views('set.mat'); print(pd.options.future.infer_string == before)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"


def test_a_matlab_table(rna, classes):
    save_as_matlab({"t": rna.reset_index().assign(label=classes)})
    data = read_views("set.mat")
    assert_views(data, [rna])
    assert data.feature_names == [list(rna)]
    assert list(data.sample_ids) == list(rna.index)
    assert data.labels.tolist() == classes.tolist()


@pytest.mark.parametrize("saved", [cell, np.array, np.dstack, loose])
def test_graphs_are_views(saved, arrays, classes):
    graphs = [(array @ array.T > 0.5).astype(float) for array in arrays]
    variables = loose(graphs) if saved is loose else {"g": saved(graphs)}
    assert_views(read(variables | {"b": classes}), graphs)


def test_a_square_view_follows_the_others(arrays, classes):
    views = [arrays[0], arrays[1][:, :30]]
    assert_views(read({"q": cell([view.T for view in views]), "b": classes}), views)


def test_narrow_and_binary_views_stay_views(arrays, classes):
    views = [arrays[0], arrays[0][:, :1], arrays[1] > 0, np.eye(5)[np.arange(30) % 5]]
    assert_views(read({"q": cell(views), "b": classes}), views)
    views = [arrays[0], arrays[1][:, :12] > 0]
    assert_views(read(loose(views) | {"b": classes}), views)


def test_labels_at_the_end_of_the_cell_are_no_view(arrays, classes):
    data = read({"q": cell([*arrays, classes])})
    assert_views(data, arrays)
    assert data.labels.tolist() == classes.tolist()


@pytest.mark.parametrize("name", ["Y", "LAll"])
def test_several_labels_a_sample_are_no_view(name, arrays):
    data = read(loose(arrays) | {name: arrays[1][:, :6] > 0})
    assert_views(data, arrays)
    assert data.labels is None


def test_a_training_flag_is_not_the_labels(arrays, classes):
    data = read({"a": np.arange(30) < 20, "q": cell(arrays), "b": classes})
    assert data.labels.tolist() == classes.tolist()


def test_names_beside_the_views(arrays, ids):
    ids[0] = "Zoë"
    words = [f"word{i}" for i in range(40)]
    names = {"n": cell(ids), "t": cell(words), "view_names": cell(["a", "b", "c"])}
    data = read({"q": cell(arrays)} | names)
    assert list(data.sample_ids) == ids
    assert data.feature_names == [None, words, None]
    assert data.view_names == ["a", "b", "c"]


@pytest.fixture
def present():
    marks = np.ones((30, 3), dtype=bool)
    marks[np.arange(12), np.arange(12) % 3] = False
    return marks


@pytest.mark.parametrize(
    "saved",
    [
        lambda marks: {"m": marks},
        lambda marks: {"m": marks.T.astype(float)},
        lambda marks: {"m": ~marks},
        lambda marks: {"m": cell(list(marks.T))},
        lambda marks: {f"m{i}": column for i, column in enumerate(marks.T)},
        lambda marks: {"m": cell([np.flatnonzero(column) + 1 for column in marks.T])},
    ],
)
@pytest.mark.parametrize("layout", ["cell in columns", "loose", "mixed"])
def test_a_presence_mask_marks_the_blank_rows_absent(saved, layout, present, arrays):
    blanked = [array * rows[:, None] for array, rows in zip(arrays, present.T, strict=True)]
    data = read(saved(present) | VIEWS_AS[layout](blanked))
    assert np.array_equal(np.column_stack(list(map(absent_rows, data.views))), ~present)
    assert data.labels is None


def test_views_of_only_their_own_samples_are_placed_by_their_indices(present, arrays, classes):
    views = [array[rows].T for array, rows in zip(arrays, present.T, strict=True)]
    indices = [np.flatnonzero(rows) + 1 for rows in present.T]
    data = read({"q": cell(views), "i": cell(indices), "b": classes})
    assert_views(
        data, [np.where(r[:, None], a, np.nan) for a, r in zip(arrays, present.T, strict=True)]
    )
    assert data.labels.tolist() == classes.tolist()


def test_a_mask_over_real_data_needs_the_flag(present, arrays):
    data = read(loose(arrays) | {"m": present})
    assert_views(data, arrays)
    assert any("--mask m" in notice for notice in data.notices)
    assert np.array_equal(absent_rows(read_views("set.mat", mask="m").views[1]), ~present[:, 1])


@pytest.mark.parametrize("first", [0, 1])
def test_lists_of_triplets_are_sparse_views(first, arrays, classes):
    lists = [sparse.coo_array(array) for array in arrays]
    triplets = [np.column_stack([m.row + first, m.col + first, m.data]) for m in lists]
    assert_views(read(loose(triplets) | {"b": classes}), arrays)


def test_flags_override_the_choice(arrays, classes):
    variables = {"q": cell(arrays), "w": arrays[0] * 2, "y": classes, "z": classes % 2}
    data = read(variables, views=["w", "q2"], labels="z")
    assert data.view_names == ["w", "q2"]
    assert data.labels.tolist() == (classes % 2).tolist()
    assert read(variables, ignore="q").view_names == ["w"]
    assert read(variables, ignore="q1").view_names == ["q2", "q3"]
    with pytest.raises(InputError, match="--views names 'nothing'"):
        read(variables, views="nothing")


@pytest.mark.parametrize("layout", ["cell", "numbered"])
def test_views_of_different_lengths_are_refused(layout, arrays, classes):
    arrays[1] = arrays[1][:-1]
    with pytest.raises(InputError, match=r"set\.mat: the views differ in length\. '.2' is"):
        read(VIEWS_AS[layout](arrays) | {"b": classes})


def test_views_of_one_width_and_two_lengths_are_not_turned(arrays):
    with pytest.raises(InputError, match="--samples-in columns"):
        read({"q": cell([arrays[0], arrays[0][1:]])})


def test_a_one_hot_matrix_may_leave_samples_without_a_class(arrays, classes):
    data = read(loose(arrays) | {"b": np.eye(3)[classes - 1] * (np.arange(30) > 1)[:, None]})
    assert_views(data, arrays)
    assert data.labels[:4].tolist() == [None, None, 2, 0]


def test_labels_of_another_length_are_refused(arrays, classes):
    with pytest.raises(InputError, match=r"set\.mat.*29 labels"):
        read({"q": cell(arrays), "gt": classes[1:]})


@pytest.mark.parametrize("is_compressed", [False, True])
def test_damage_is_named(is_compressed, arrays, classes):
    savemat("set.mat", {"b": classes} | loose(arrays), do_compression=is_compressed)
    whole = Path("set.mat").read_bytes()
    Path("set.mat").write_bytes(whole + b"not a variable")
    data = read_views("set.mat")
    assert_views(data, arrays)
    assert "14 bytes were skipped" in data.notices[0]
    Path("set.mat").write_bytes(whole[:-40])
    with pytest.raises(InputError, match=r"set\.mat is truncated"):
        read_views("set.mat")


def test_a_stack_of_many_kernels(arrays, classes):
    kernels = [np.exp(arrays[0] @ arrays[0].T / scale) for scale in range(10, 30)]
    assert_views(read({"KH": np.dstack(kernels), "b": classes}), kernels)


def test_a_cell_with_a_row_for_each_sample(arrays):
    views = [arrays[1].T[:, :7], arrays[1].T[:, 7:14]]
    rows = np.vstack([cell(members) for members in zip(*views, strict=True)])
    assert_views(read({"q": rows}), views)


def test_views_of_only_their_own_samples_are_placed_by_their_mask(present, arrays, classes):
    pairs = list(zip(arrays, present.T, strict=True))
    data = read({"q": cell([array[rows] for array, rows in pairs]), "m": present, "b": classes})
    assert_views(data, [np.where(rows[:, None], array, np.nan) for array, rows in pairs])


def test_rows_of_zeros_without_a_mask_are_pointed_out(present, arrays):
    data = read({"q": cell([arrays[0] * present[:, :1], arrays[1]])})
    assert sum("save them as NaN" in notice for notice in data.notices) == 1


def test_a_sparse_view_saved_in_pieces(arrays, classes):
    graph = sparse.csr_array(arrays[0] @ arrays[0].T > 1, dtype=float)
    pieces = {f"g_{part}": getattr(graph, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez("set.npz", **pieces, q=arrays[1], b=classes)
    assert_views(read_views("set.npz"), [graph.toarray(), arrays[1]])


def test_a_view_of_one_feature_is_read_or_named(arrays, classes):
    x1, x2, (x3, age, *_) = *arrays[:2], arrays[2].T
    savemat("set.mat", {"X1": x1, "X2": x2, "X3": x3, "age": age, "y": classes})
    data = read_views("set.mat")
    assert data.view_names == ["X1", "X2", "X3"]
    assert_allclose(data.views[2], x3[:, None])
    assert "'age' did not look like" in data.notices[0]


@pytest.mark.parametrize("names", ["X1 X2 X1_test X2_test", "I_tr T_tr I_te T_te", "a b ate bte"])
def test_a_test_set_of_the_same_length_is_no_view(names, arrays, classes):
    matrices = [*arrays[:2], arrays[0] + 1, arrays[1] + 1]
    savemat("set.mat", dict(zip(names.split(), matrices, strict=True)) | {"y": classes})
    assert read_views("set.mat").view_names == names.split()[:2]


@pytest.mark.parametrize("flags", [{}, {"samples_in": ["rows", "columns", "columns"]}])
def test_named_views_in_mixed_orientations_without_labels(flags):
    views = [np.random.default_rng(0).normal(size=(20, width)) for width in (100, 60, 45)]
    assert_views(read({"rna": views[0], "atac": views[1].T, "adt": views[2].T}, **flags), views)


def test_a_flag_that_fits_only_some_views_leaves_none_out(arrays):
    with pytest.raises(InputError, match="--samples-in"):
        read({"rna": arrays[1], "adt": arrays[0].T}, samples_in="columns")


def test_a_vector_of_marks_for_each_view_places_the_rows_that_it_holds(arrays):
    marks = [np.arange(30) % 5 != n for n in range(3)]
    views = np.empty(3, dtype=object)
    views[:] = [view[rows] for view, rows in zip(arrays, marks, strict=True)]
    savemat("a.mat", {"X": views} | {f"has{n}": rows * 1 for n, rows in enumerate(marks, 1)})
    for found, view, rows in zip(read_views("a.mat").views, arrays, marks, strict=True):
        assert_allclose(found, np.where(rows[:, None], view, np.nan))


@pytest.mark.parametrize("marks", [np.ones((30, 2)), np.full((30, 3), 0.5)])
def test_a_named_mask_needs_a_column_of_marks_for_each_view(marks, arrays):
    savemat("set.mat", dict(zip("abc", arrays, strict=True), seen=marks))
    with pytest.raises(InputError, match=r"'seen' is no mask.* 3 views"):
        read_views("set.mat", mask="seen")
