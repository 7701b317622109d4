import anndata
import numpy as np
import pandas as pd
import pytest

N_SAMPLES = 30


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Files go by bare names, as they do in the messages that the tests match."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def saving_anndata_on_pandas_3():
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield


@pytest.fixture
def ids():
    return [f"P-{i:02d}" for i in range(N_SAMPLES)]


@pytest.fixture
def classes():
    return np.arange(N_SAMPLES) % 3 + 1


@pytest.fixture
def rna(ids):
    values = np.random.default_rng(0).normal(0, 900, (N_SAMPLES, 5)).round(2)
    return pd.DataFrame(values, pd.Index(ids, name="sample"), ["TP53", "MYC", "EGFR", "KIT", "ALK"])


@pytest.fixture
def protein(ids):
    values = np.random.default_rng(1).poisson(40, (N_SAMPLES, 3))
    return pd.DataFrame(values, pd.Index(ids, name="sample"), ["CD3", "CD4", "CD8"])


@pytest.fixture
def arrays():
    rng = np.random.default_rng(2)
    return [rng.normal(size=(N_SAMPLES, width)) for width in (7, 40, 4)]


@pytest.fixture
def samples():
    return [f"{'KQDW'[i % 4]}{'BZT'[i % 3]}_{i + 1:02d}" for i in range(N_SAMPLES)]


@pytest.fixture
def counts(samples):
    """Genes by samples, as omics tools write them. Genes differ in level, as they do in life."""
    rng = np.random.default_rng(3)
    stems = ["".join(rng.choice(list("BCDFGHKLMNPRSTVW"), rng.integers(2, 5))) for _ in range(60)]
    genes = [f"{stem}{i + 1}" for i, stem in enumerate(stems)]
    levels = rng.lognormal(4, 1, (60, 1)) * rng.lognormal(0, 0.3, (60, N_SAMPLES))
    return pd.DataFrame(rng.poisson(levels) + 1, genes, samples)
