"""Files that researchers pass around read as their descriptions say."""

import pandas as pd
import pytest

from mvtensor import read_views
from mvtensor.core.data import absent_rows

HANDWRITTEN = [216, 76, 64, 6, 240, 47]
THREE_SOURCES = [3560, 3631, 3068]
LAYOUTS = {
    "3sources_named_sparse.mat": (169, 6, THREE_SOURCES),
    "3sources_cell_plus_named.mat": (169, 6, THREE_SOURCES),
    "BBCSport_sparse_truelabel.mat": (544, 5, [3183, 3203]),
    "WebKB_data_truelabel.mat": (203, 4, [1703, 230, 230]),
    "UCI_X1X2X3_gt.mat": (2000, 10, [240, 76, 6]),
    "MSRC_msr1_truth.mat": (210, 7, [24, 576, 512, 256, 254]),
    "MSRC_zero_based.mat": (210, 7, [24, 512, 256, 254]),
    "MSRCV1_v73.mat": (210, 7, [1302, 48, 512, 100, 256, 210]),
    "Handwritten_v73_transposed.mat": (2000, 10, HANDWRITTEN),
    "TwoMoon_y0.mat": (200, 2, [2, 2]),
    "synthetic3d_structs.mat": (600, 3, [3, 3, 3]),
    "Reuters_600_triplets.mat": (600, 6, [21526, 24892, 34121, 15487, 11539]),
    "BBC4view_trailing_bytes.mat": (685, 5, [4659, 4633, 4665, 4684]),
    "citeseq_demo.h5mu": (500, 15, [2000, 10]),
    "mudata_v0.1.2.h5mu": (100, None, [20, 30]),
    "AML_citeseq.h5ad": (250, 10, [462, 197]),
}


def outline(data):
    n_classes = None if data.labels is None else pd.Series(data.labels).nunique()
    return data.n_samples, n_classes, [view.shape[1] for view in data.views]


def n_absent(data):
    return [absent_rows(view).sum() for view in data.views]


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name, shared_data):
    assert outline(read_views(shared_data / "layouts" / name)) == LAYOUTS[name]


def test_stories_that_some_sources_lack(shared_data):
    data = read_views(shared_data / "practice" / "3sources_incomplete_416.mat")
    assert outline(data) == (416, 6, THREE_SOURCES)
    assert n_absent(data) == [416 - 352, 416 - 302, 416 - 294]


def test_tumours(shared_data):
    folder = shared_data / "practice" / "breast_tcga"
    files = [folder / f"{name}.csv" for name in ("mrna", "mirna", "protein")]
    data = read_views(*files, truth=folder / "subtype.csv")
    assert outline(data) == (220, 3, [200, 184, 142])
    assert n_absent(data) == [0, 0, 70]


def test_cells(shared_data):
    folder = shared_data / "practice" / "citeseq_pbmc"
    data = read_views(*sorted(folder.glob("GSM*")), truth=folder / "truth_InHouse.csv")
    assert outline(data) == (1372, 7, [33538, 10])


def test_mice(shared_data):
    folder = shared_data / "practice" / "nutrimouse"
    data = read_views(folder / "gene.csv", folder / "lipid.csv", truth=folder / "diet.csv")
    assert outline(data) == (40, 5, [120, 21])


def test_the_files_of_omics_tools(shared_data):
    folder = shared_data / "exchange"
    for case in pd.read_csv(folder / "expected.csv").itertuples():
        data = read_views(*(folder / case.case / name for name in case.files.split()))
        widths = " ".join(str(view.shape[1]) for view in data.views)
        # One of its three columns of numbers is the survival time.
        expected = "2 40" if case.case == "cbio_clinical" else case.widths
        assert (data.n_samples, widths, sum(n_absent(data))) == (case.samples, expected, 0), case


def test_a_cohort_under_its_full_barcodes_is_that_of_its_patients(shared_data):
    folder = shared_data / "cohorts"
    clinical = folder / "ACC" / "clinical.csv"
    published, tidy = (
        read_views(*sorted((folder / name).glob("*.gz")), annotations=clinical)
        for name in ("ACC_as_published", "ACC")
    )
    assert published.n_samples == 92
    assert n_absent(published) == n_absent(tidy)
    patients = [barcode[:12] for barcode in published.sample_ids]
    assert published.annotations["time"].tolist() == pytest.approx(
        tidy.annotations["time"][patients].tolist(), nan_ok=True
    )
