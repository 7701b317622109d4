"""Facts about the samples come from every source, follow their IDs, and never become features."""

from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest

from mvtensor import InputError, MultiViewData, read_views
from mvtensor.core.data import as_data


@pytest.fixture
def clinical(rna):
    n = len(rna)
    columns = {"site": ["A", "B", "None"] * (n // 3), "age": np.arange(n) + 40}
    columns |= {"time": [np.nan, *np.arange(1, n) / 4], "plate": ["007", "012"] * (n // 2)}
    return pd.DataFrame(columns, rna.index)


@pytest.fixture
def data(rna, clinical):
    rna.to_csv("rna.csv")
    return read_views("rna.csv", annotations=clinical[::-1])


@pytest.mark.parametrize(
    "dialect", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "na_rep": "NA"}]
)
def test_a_table_is_typed_and_matched_by_id(rna, clinical, dialect):
    rna.to_csv("rna.csv")
    clinical[::-1].to_csv("clinical.csv", **dialect)
    data = read_views("rna.csv", annotations="clinical.csv")
    pd.testing.assert_frame_equal(data.annotations, clinical, check_names=False)
    assert data.feature_names == [list(rna)]
    for same in (data, data.views):
        pd.testing.assert_frame_equal(as_data(same).annotations, data.annotations)


def test_a_table_of_other_samples_is_refused(rna, clinical):
    rna.to_csv("rna.csv")
    clinical.rename(lambda name: f"other {name[::-1]}").to_csv("clinical.csv")
    with pytest.raises(InputError, match=r"clinical\.csv shares none"):
        read_views("rna.csv", annotations="clinical.csv")


def test_text_columns_join_unless_they_disagree(rna, protein, clinical):
    clinical = clinical.replace("None", "C")
    rna.assign(site=clinical.site, kit="old")[:20].to_csv("rna.csv")
    protein.assign(site=clinical.site, kit="new")[10:].to_csv("protein.csv")
    facts = read_views("rna.csv", "protein.csv").annotations
    assert list(facts) == ["site", "kit", "protein:kit"]
    assert facts.site.tolist() == clinical.site.tolist()


@pytest.mark.filterwarnings("ignore")
def test_obs_is_the_same_from_an_object_and_its_file(rna, protein, clinical):
    obsm = {"adt": np.tile(protein, 2), "X_pca": rna.to_numpy()}
    cells = anndata.AnnData(rna, obs=clinical.copy(), obsm=obsm)
    both = mudata.MuData({"rna": cells.copy(), "adt": anndata.AnnData(protein[5:])})
    cells.write_h5ad("X.h5ad")
    both.write_h5mu("both.h5mu")
    for source, path in [(cells, "X.h5ad"), (both, "both.h5mu")]:
        for data in (as_data(source), read_views(path)):
            assert [view.shape[1] for view in data.views] == [5, 6 if source is cells else 3]
            assert data.annotations.shape == clinical.shape
            assert data.per_sample("site", "batch").tolist() == clinical.site.tolist()


def test_picked_samples_keep_what_is_known_of_them(data, rna, clinical, classes):
    data.labels, rows = classes, np.arange(1, 30, 3)
    mask = clinical.site == "B"
    for key in (mask, mask[::-1], mask.to_numpy(), rows, list(rows), slice(1, None, 3)):
        part = data[key]
        assert list(part.sample_ids) == list(part.annotations.index) == list(rna.index[rows])
        assert part.annotations.age.tolist() == list(rows + 40)
        np.testing.assert_array_equal(part.views[0], rna.iloc[rows])
        np.testing.assert_array_equal(part.labels, classes[rows])
    with pytest.raises(InputError, match="mask"):
        data[[True, False]]


def test_values_for_each_sample(data, clinical):
    ages = clinical.age.tolist()
    for values in ("age", clinical.age[::-1], ages, np.array(ages), pd.Series(ages)):
        assert data.per_sample(values, "batch").tolist() == ages
    assert data.per_sample(clinical.age[3:], "known").isna().sum() == 3
    for values, message in [
        ("stie", "batch names 'stie'.*'site'"),
        (ages[1:], "batch has 29 rows for 30"),
        (clinical.age.rename(str.lower), "batch shares no sample ID"),
        (pd.concat([clinical.age] * 2), "batch repeats"),
    ]:
        with pytest.raises(InputError, match=message):
            data.per_sample(values, "batch")
    assert MultiViewData([np.eye(3)]).annotations.shape == (3, 0)


def test_new_files_are_read_with_the_options_of_the_fit(rna):
    rna.iloc[0, 0] = -999
    rna.to_csv("old.csv", sep=";", decimal=",")
    fitted = read_views("old.csv", missing="-999", decimal=",")
    assert fitted.reading_options == {"decimal": ",", "missing": ["-999"]}

    class Model:
        view_names_, n_features_, feature_names_ = ["old"], [5], fitted.feature_names
        reading_options_ = fitted.reading_options | {"ignore": ["absent"]}

    Path("new.csv").write_text(rna.to_csv())
    for path in ("old.csv", "new.csv"):
        np.testing.assert_allclose(read_views(path, model=Model).views[0], fitted.views[0])


def test_units_and_unseen_characters_do_not_change_the_annotations(rna, clinical):
    rna.to_csv("rna.csv")
    clinical["site"] = ["Zo\u00eb A", "Zoe\u0308\u00a0A"] * 15
    header, rows = clinical.to_csv().split("\n", 1)
    Path("clinical.csv").write_text(f"{header}\n,,years,days,\n{rows}", encoding="utf-8")
    facts = read_views("rna.csv", annotations="clinical.csv").annotations
    assert facts["site"].nunique() == 1
    assert facts["age"].tolist() == clinical["age"].tolist()


@pytest.mark.parametrize("spelt", [str, lambda name: name.replace("-", ".")])
def test_a_frame_with_its_ids_in_a_column_is_not_matched_by_position(spelt, rna, ids):
    rna.to_csv("a.csv")
    facts = pd.DataFrame({"age": range(30), "patient": map(spelt, ids)})[::-1]
    facts = facts.reset_index(drop=True)
    found = [read_views("a.csv", annotations=facts).annotations]
    if spelt is str:
        found.append(MultiViewData([rna], sample_ids=np.array(ids), annotations=facts).annotations)
    for table in found:
        assert table.to_dict("list") == {"age": list(range(30))}


def test_a_table_with_a_column_for_each_of_more_patients(rna, ids):
    rna[:20].to_csv("a.csv")
    pd.DataFrame({"age": range(30), "sex": "F"}, ids).T.to_csv("facts.csv")
    assert read_views("a.csv", annotations="facts.csv").annotations["age"].tolist() == [*range(20)]


def test_without_ids_the_rows_match_by_position_and_with_others_not_at_all(rna, ids):
    rna.to_csv("a.csv")
    facts = pd.DataFrame({"age": range(20, 50), "sex": ["F", "M"] * 15})
    facts[["sex", "age"]].to_csv("bare.csv", index=False)
    data = read_views("a.csv", annotations="bare.csv")
    assert data.annotations["age"].tolist() == facts["age"].tolist()
    assert any("by position" in notice for notice in data.notices)
    facts.set_axis([*ids[:3], *(f"Q{n}" for n in range(27))]).to_csv("others.csv")
    with pytest.raises(InputError, match="shares only 3"):
        read_views("a.csv", annotations="others.csv")


def test_annotations_turn_a_table_that_shows_nothing_by_itself(rna):
    names = ["ash", "beech", "cedar", "elm", "fir"]
    rna.set_axis(names, axis=1).set_axis(np.arange(30) * 7 + 100).to_csv("a.csv")
    pd.DataFrame({"height": range(5), "site": list("aabbb")}, names).to_csv("facts.csv")
    assert list(read_views("a.csv", annotations="facts.csv").sample_ids) == names


def test_comments_may_stand_below_the_header(rna, clinical):
    for name, table in (("rna.csv", rna), ("clinical.csv", clinical)):
        header, rows = table.to_csv().split("\n", 1)
        Path(name).write_text(f"{header}\n#Mice of the second study\n#Fasted\n{rows}")
    data = read_views("rna.csv", annotations="clinical.csv")
    np.testing.assert_allclose(data.views[0], rna)
    assert data.annotations["age"].tolist() == clinical["age"].tolist()
