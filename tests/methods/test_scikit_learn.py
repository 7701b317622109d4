import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

import mvtensor as mvt

METHODS = [mvt.MultiViewClustering, mvt.DTCMVSC, mvt.SLRMVTC]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", mvt.methods.names())
def test_the_checks_that_need_no_single_table_pass(name):
    estimator = mvt.methods.get(name)(2)
    estimator_checks.check_estimator(estimator)
    assert get_tags(estimator).transformer_tags is not None
    for check in (
        estimator_checks.check_valid_tag_types,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_mixin_order,
    ):
        check(name, estimator)


@pytest.mark.parametrize("method", METHODS)
def test_a_pipeline_gives_a_frame_with_the_samples_ids(method):
    data = mvt.datasets.make_views(60, (5, 5), 3, random_state=0)
    ids = [f"s{i}" for i in range(60)]
    views = [pd.DataFrame(view, ids) for view in data.views]
    pipeline = make_pipeline(method(3, random_state=0), StandardScaler())
    pipeline.set_output(transform="pandas")
    for table in (pipeline.fit_transform(views), pipeline.transform(views)):
        assert table.index.tolist() == ids
        assert table.columns[0] == f"{method.__name__.lower()}0"
