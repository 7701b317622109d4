"""Which columns are features: outcomes, sample tags, categories and square matrices."""

import warnings

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import mvtensor as mvt

IDS = pd.Index([f"P-{i:02d}" for i in range(60)], name="sample")
GROUPS = np.arange(60) % 3


@pytest.fixture
def genes():
    values = np.random.default_rng(0).normal(size=(60, 12)) + 4 * np.eye(3, 12)[GROUPS]
    return pd.DataFrame(values, IDS, [f"G{j}" for j in range(12)])


@pytest.fixture
def form():
    rng = np.random.default_rng(1)
    answers = np.array(["bus", "car", "foot"])
    noisy = [np.where(rng.random(60) < 0.05, rng.integers(3, size=60), GROUPS) for _ in range(6)]
    columns = {f"q{j}": answers[(chosen + j) % 3] for j, chosen in enumerate(noisy)}
    return pd.DataFrame(columns | {"pain": np.array(["severe", "None", "mild"])[GROUPS]}, IDS)


@pytest.fixture(params=["frames", "files"])
def read(request, tmp_path):
    """The same tables from Python and from files, with what the user is told."""

    def from_frames(tables, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            data = mvt.as_data(tables, **options)
        return data, " ".join(str(warning.message) for warning in caught)

    def from_files(tables, **options):
        for name, table in tables.items():
            table.to_csv(tmp_path / f"{name}.csv")
        data = mvt.read_views(*(tmp_path / f"{name}.csv" for name in tables), **options)
        return data, " ".join(data.notices)

    return from_frames if request.param == "frames" else from_files


def test_outcomes_are_annotations_unless_named(read, genes):
    table = genes.assign(OS_MONTHS=np.linspace(1, 90, 60), OS_STATUS=["DEAD", "LIVING"] * 30)
    data, told = read({"rna": table})
    assert (data.feature_names, data.labels) == ([list(genes)], None)
    assert data.annotations["OS_MONTHS"].tolist() == pytest.approx(table["OS_MONTHS"].tolist())
    assert "'OS_MONTHS', 'OS_STATUS' became annotations, as outcomes" in told
    assert read({"rna": table}, keep="OS_MONTHS")[0].feature_names == [[*genes, "OS_MONTHS"]]


def test_a_table_of_nothing_but_outcomes_is_no_view(read, genes):
    outcomes = pd.DataFrame({"time": np.linspace(1, 90, 60), "event": GROUPS % 2}, IDS)[::-1]
    data, _ = read({"rna": genes, "follow": outcomes})
    assert data.view_names == ["rna"]
    assert data.annotations["event"].tolist() == list(GROUPS % 2)
    with pytest.raises(mvt.InputError, match="--keep"):
        read({"follow": outcomes})


@pytest.mark.parametrize("tag", ["Hashtag{}", "HTO_{}", "CMO30{}", "TotalSeq-A025{}"])
def test_sample_tags_are_annotations(read, genes, tag):
    tags = pd.DataFrame({tag.format(j + 1): 500 * (j == GROUPS) for j in range(3)}, IDS)
    data, _ = read({"adt": genes.join(tags), "pool": tags})
    assert (data.feature_names, list(data.annotations)) == ([list(genes)], list(tags))


def test_a_questionnaire_is_a_view(read, genes, form):
    form.loc["P-01", "q0"] = None
    form.loc[["P-03", "P-06"], "q0"] = ["BUS", "bus."]
    data, _ = read({"rna": genes, "form": form})
    names, values = data.feature_names[1], data.views[1]
    assert names[:3] == ["q0=bus", "q0=car", "q0=foot"]
    assert np.isnan(values[1, :3]).all()
    assert (names[-1], list(values[:3, -1])) == ("pain: None < mild < severe", [1, 0, 0.5])
    assert data.labels is None
    assert not data.annotations.size


def test_classes_stay_out_of_a_mixed_table(read, form):
    data, _ = read({"form": form.assign(age=np.linspace(20, 80, 60), diagnosis=form["pain"] + "x")})
    assert data.feature_names[0][0] == "age"
    assert not any("diagnosis" in name for name in data.feature_names[0])
    assert list(data.annotations) == ["diagnosis"]


def test_a_little_text_beside_many_numbers_is_no_feature_unless_declared(read, genes, form):
    table = {"rna": genes.join(form[["q0", "q1"]])}
    data, _ = read(table)
    assert (data.feature_names, list(data.annotations)) == ([list(genes)], ["q0", "q1"])
    assert read(table, kinds={"rna": "mixed"})[0].views[0].shape == (60, 18)
    assert mvt.as_data(data, {"rna": "mixed"}).views[0].shape == (60, 18)


def test_sex_is_not_taken_for_the_classes(genes, tmp_path):
    genes.to_csv(tmp_path / "rna.csv")
    pd.DataFrame({"sex": ["f", "m"] * 30}, IDS).to_csv(tmp_path / "people.csv")
    assert mvt.read_views(tmp_path / "rna.csv", tmp_path / "people.csv").labels is None


def test_a_saved_model_places_new_answers(form, tmp_path):
    model = mvt.MultiViewClustering(3, random_state=0).fit({"form": form})
    assert adjusted_rand_score(GROUPS, model.labels_) == 1
    mvt.save(model, tmp_path / "model.npz")
    model, new = mvt.load(tmp_path / "model.npz"), form.iloc[[1, 4], ::-1].copy()
    new.loc["P-04", "q1"] = "tram"
    new.to_csv(tmp_path / "form.csv")
    for views in ({"form": new}, mvt.read_views(tmp_path / "form.csv", model=model)):
        with pytest.warns(mvt.MvtensorWarning, match="q1=tram"):
            assert list(model.predict(views)) == list(model.labels_[[1, 4]])


def test_new_samples_may_bring_their_outcomes(genes):
    outcomes = pd.DataFrame({"time": np.linspace(1, 90, 60), "event": GROUPS % 2}, IDS)
    with pytest.warns(mvt.MvtensorWarning, match="outcomes"):
        model = mvt.MultiViewClustering(3, random_state=0).fit([genes, outcomes])
    assert list(model.predict([genes, outcomes])) == list(model.predict([genes]))


@pytest.fixture
def links():
    return pd.DataFrame(np.random.default_rng(2).random((60, 60)), IDS, list(IDS))


def test_both_axes_of_a_square_matrix_are_matched(read, genes, links):
    rng = np.random.default_rng(3)
    shuffled = links.iloc[rng.permutation(60), rng.permutation(60)]
    data, _ = read({"rna": genes, "links": shuffled})
    assert data.pairwise == ["links"]
    np.testing.assert_allclose(data.views[1], links)
    np.testing.assert_allclose(data[[5, 2]].views[1], links.iloc[[5, 2], [5, 2]])


def test_a_square_matrix_with_other_ids_is_refused(read, genes, links):
    with pytest.raises(mvt.InputError, match="'other' have no row"):
        read({"rna": genes, "links": links.rename(columns={"P-03": "other"})})
    with pytest.raises(mvt.InputError, match="60 rows and 59 columns"):
        read({"rna": genes, "links": links.iloc[:, 1:]}, kinds={"links": "graph"})


def test_obsp_is_a_view_when_named_and_stays_sparse(genes, links):
    graph = sparse.csr_matrix(links.where(links > 0.9, 0).to_numpy())
    data = mvt.as_data(anndata.AnnData(genes, obsp={"near": graph}), {"near": "graph"})
    np.testing.assert_allclose(data[10:30].views[1].toarray(), graph[10:30, 10:30].toarray())
