"""Made-up data in the layout of the tutorials' real data, which cannot be shipped."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mvtensor.core.data import as_data

ANTIBODIES = ["CD19", "CD14", "CD56", "CD4", "CD8a", "CD16"]


def make_up_cohort():
    rng = np.random.default_rng(0)
    ids, codes = pd.Index([f"T{i}" for i in range(90)]), rng.integers(3, size=90)
    views = {
        name: pd.DataFrame(rng.normal(size=(3, 30))[codes] + rng.normal(size=(90, 30)), ids)
        for name in ("rna", "mirna", "cnv", "rppa")
    }
    views["mutation"] = pd.DataFrame(rng.random((90, 20)) < 0.1, ids).astype(int)
    data = as_data({name: table.add_prefix(name) for name, table in views.items()})
    days = rng.exponential(400 * 3.0**codes)
    facts = {"subtype": [f"COC{code}" for code in codes], "age": rng.integers(20, 80, 90)}
    facts |= {"time": days.clip(max=2000), "event": (days < 2000).astype(int)}
    facts |= {"sex": rng.choice(["F", "M"], 90), "stage": rng.choice(["I", "II"], 90)}
    return replace(data, annotations=pd.DataFrame(facts, ids))


def make_up_cells():
    rng = np.random.default_rng(0)
    barcodes, types = [f"CELL{i}-1" for i in range(150)], np.arange(150) // 25
    rna = rng.poisson(rng.lognormal(size=(60, 6))[:, types])
    adt = rng.poisson(10 + 300 * np.eye(6)[:, types])
    pd.DataFrame(rna, [f"G{j}" for j in range(60)], barcodes).to_csv("GSM4476363_RNA_raw.csv.gz")
    pd.DataFrame(adt, ANTIBODIES, barcodes).to_csv("GSM4476364_ADT_raw.csv")
