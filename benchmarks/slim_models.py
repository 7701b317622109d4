"""How often a slim model gives new samples the whole model's label, and what it refuses.

python benchmarks/slim_models.py [default] [dtcmvsc]

Two thirds of up to 1,500 rows are fitted, with k given, and the rest are new.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from default_sets import COLLECTIONS, corpus
from measure import run_parts

import mvtensor as mvt


def compare(method):
    agreements = {}
    tables = [one for one in corpus("design") if one.field not in ("spatial", "graph")]
    for one in [*tables, *COLLECTIONS["named"](), *COLLECTIONS["cohorts"]()]:
        rows = np.arange(min(len(one.truth), 1500))
        fitted, new = (
            [view[part] for view in one.views] for part in (rows[rows % 3 > 0], rows[::3])
        )
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            model = method(one.n_classes, random_state=0).fit(fitted)
            try:
                mvt.save(model, path := Path(folder, "model.npz"), slim=True)
            except mvt.InputError as error:
                print(f"  {one.name}: {str(error).partition('. ')[0]}")
                continue
            agreements[one.name] = np.mean(mvt.load(path).predict(new) == model.predict(new))
    worst = min(agreements, key=agreements.get)
    mean = np.mean(list(agreements.values()))
    print(f"  {len(agreements)} sets: {mean:.1%}, and at worst {agreements[worst]:.1%} ({worst})")


def default():
    """Goal: 95% on every set."""
    compare(mvt.MultiViewClustering)


def dtcmvsc():
    """The same goal."""
    compare(mvt.DTCMVSC)


if __name__ == "__main__":
    run_parts(__doc__, default, dtcmvsc)
