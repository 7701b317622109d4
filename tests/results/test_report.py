import copy
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvtensor as mvt
from mvtensor.explain.report import write_report

SECTIONS = ["found", "map", "views", "markers", "uncertain", "convergence", "scores", "settings"]
MARKUP = '<img src=x id="live">$\\x{{7*7}}細胞'


@pytest.fixture
def report(tmp_path):
    def report(model, views, **options):
        write_report(model, views, tmp_path / "report.html", **({"n_resamples": 1} | options))
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return report


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, tmp_path):
    """Open the report offline, and check what must hold for any data."""

    def open_report(sections=SECTIONS):
        page, address = browser.new_page(offline=True), (tmp_path / "report.html").as_uri()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert not complaints
        assert page.evaluate("[...document.querySelectorAll('section')].map(s => s.id)") == sections
        assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 300
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    return open_report


def test_three_clusters_in_a_browser_with_markup_for_names(report, open_report, fit, tables, truth):
    named = {
        MARKUP + name: table.add_prefix(MARKUP, axis=0).add_prefix(MARKUP, axis=1)
        for name, table in tables.items()
    }
    report(fit(named), named, truth=MARKUP + truth.add_prefix(MARKUP))
    page = open_report()
    assert page.inner_text("h1") == "120 samples in 3 clusters"
    assert page.locator("#live").count() == 0
    assert "Every cluster comes back" in page.inner_text("#found")
    assert MARKUP + "gene_a" not in page.inner_text("#markers")
    for row in page.locator("summary").all():
        row.click()
    assert MARKUP + "gene_a" in page.inner_text("#markers")
    for section in ("#views", "#uncertain", "#scores"):
        assert MARKUP in page.inner_text(section)


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_study_in_a_browser_with_markup_for_names(report, open_report, model, tables, clinical):
    facts = clinical.assign(grade=MARKUP + clinical["grade"], batch=clinical["grade"])
    facts = facts.add_prefix(MARKUP)
    time, event, age, sex = (facts.iloc[:, j] for j in range(4))
    survival = mvt.explain.survival(
        model, time, event, adjust=pd.concat([age, MARKUP + sex], axis=1)
    )
    report(model, tables, annotations=facts, survival=survival, study=True)
    study = ["survival", "associations", "heatmap", "consensus", "batches"]
    page = open_report(["found", *study, *(s for s in SECTIONS[1:] if s != "scores")])
    for row in page.locator("summary").all():
        row.click()
    page.set_viewport_size({"width": 390, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#live").count() == 0
    assert f"{survival.p_value:.1e}" in page.inner_text("#survival")
    assert MARKUP + "high" in page.inner_text("#associations")
    assert "--batch" in page.inner_text("#found")
    assert "p-values are optimistic" in page.inner_text("#markers")


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_second_cohort_in_a_browser_with_markup_for_names(
    open_report, run, fit, tables, clinical, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    genes = tables["genes"].add_prefix(MARKUP)
    mvt.save(fit({"genes": genes[:60]}), "first.npz")
    genes[60:].to_csv("genes.csv")
    clinical.assign(grade=MARKUP + clinical["grade"]).to_csv("clinical.csv")
    flags = "--annotations clinical.csv --survival time,event --adjust age --permutations 9"
    assert "Every cluster replicates" in run(f"predict first.npz genes.csv {flags} -o .")
    page = open_report(["verdict", "cohorts", "survival", "associations", "methods"])
    assert page.inner_text("h1") == "Every cluster replicates"
    assert page.locator("#live").count() == 0
    assert MARKUP + "high" in page.inner_text("#associations")
    assert "Kapp and Tibshirani" in page.inner_text("#methods")
    for row in page.locator("summary").all():
        row.click()
    page.set_viewport_size({"width": 390, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#verdict .yes").last.bounding_box()["y"] + page.evaluate("scrollY") < 900
    assert pd.read_csv("replication.csv")["replicates"].all()
    assert Path("patients_by_cluster.tex").read_text().startswith(r"\begin{table}")


def test_the_evidence_for_the_clusters_comes_first(report, model, tables, cluster_of, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.report.page.draw_figures", lambda *_, **__: {})
    model = copy.copy(model)
    model.split_support_ = {2: np.array([0.9, 0.5]), 3: np.array([0.8, 0.1])}

    def words():
        page = report(model, tables)
        return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S).split())

    text, (first, second) = words(), sorted([cluster_of["b"], cluster_of["c"]])
    assert "For 1 of the 2 splits, no second view" in text
    assert "genes, lipids 0.90 0.50" in text
    assert f"{first} from {second} genes only 0.80 0.10" in text
    model.has_clusters_, model.p_value_ = False, 0.41
    text = words()
    assert text.startswith("No evidence of clusters")
    assert text.index("no clusters (p = 0.41)") < text.index("partition of a continuum") < 400
    assert "comes back" not in text
    assert "second view" not in text


def test_the_inflated_score_of_an_earlier_format_is_not_shown(fit, tables):
    model = fit(tables, n_clusters="auto")
    assert mvt.explain.candidate_scores(model)["score"].to_dict() == model.candidate_scores_
    model._summary_ = None
    assert np.isnan(mvt.explain.candidate_scores(model)["score"][3])


def test_a_hundred_clusters_in_a_browser(report, open_report, fit):
    data = mvt.datasets.make_views(500, (10, 10), 100, separation=4, random_state=0)
    report(fit(data, n_clusters=100), data, n_resamples=0)
    page = open_report()
    assert page.locator("#found tbody tr").count() == page.locator("details").count() == 100
    assert page.locator("figure.confusion").is_visible()
    assert page.evaluate("document.body.scrollHeight") < 8_000


def test_the_fourier_basis_is_flagged_and_an_early_stop_is_shown(report, fit, tables):
    text = report(fit(tables, "fourier", max_iter=2), tables)
    assert "depends on the row order" in text
    assert "stopped after 2 iterations" in text
    assert "max_iter=2," in text
    assert re.findall(r'<section id="(\w+)"', text) == [s for s in SECTIONS if s != "scores"]


def test_a_loaded_fit_of_noise_says_that_there_are_no_clusters(report, fit, tmp_path):
    noise = list(np.random.default_rng(0).normal(size=(2, 200, 5)))
    mvt.save(fit(noise, n_clusters="auto"), tmp_path / "model.npz")
    text = report(mvt.load(tmp_path / "model.npz"), noise)
    assert "The data shows no clusters" in text
    assert "comes back" not in text


def test_a_million_samples_on_disk_make_a_small_page(report, fit, tables, monkeypatch):
    monkeypatch.setattr("mvtensor.explain.maps._N_ANCHORS", 300)
    views = [tables["genes"].to_numpy()]
    large, n_samples = copy.copy(fit(views)), 1_000_000
    rng = np.random.default_rng(0)
    rows = rng.integers(120, size=n_samples)
    large.labels_, large.confidence_ = large.labels_[rows], rng.random(n_samples)
    large._hierarchy_ = replace(large._hierarchy_, leaves=large._hierarchy_.leaves[rows])
    # Noise spreads the points over the whole picture, which makes it as large as it gets.
    large.embedding_ = rng.random((n_samples, 2))

    class Stored:
        shape, dtype = (n_samples, 9), views[0].dtype

        def __getitem__(self, span):
            assert len(rows[span]) < n_samples / 2
            return views[0][rows[span]]

    text = report(large, [Stored()], truth=rows % 7, n_resamples=0)
    assert "1,000,000 samples in 3 clusters" in text
    assert len(text.encode()) < 5_000_000


def test_known_names_and_batches_in_a_browser(report, open_report, tables, truth):
    """The labels part one group in two, which no fit without them does."""
    known = (MARKUP + truth).mask((truth == "a") & (tables["lipids"]["lipid0"] > 5), "high a")
    batch = MARKUP + pd.Series(np.arange(120) % 2, truth.index).astype(str)
    model = mvt.MultiViewClustering(random_state=0).fit(tables, batch=batch, known=known)
    report(model, tables)
    sections = [name for name in SECTIONS if name != "scores"]
    page = open_report([sections[0], "batches", *sections[1:]])
    found = page.inner_text("#found")
    assert "The known labels led to 4; without them, 3 scored best" in found
    assert "should not be interpreted" not in found
    assert page.locator("figure.tree img").count() == 1
    assert page.locator("#live").count() == 0
