"""Write the small models of a new format version, with what they predict. Run it once a version.

python tests/results/models/make.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

import mvtensor as mvt
from mvtensor.methods.state import FORMAT_VERSION

N_FITTED, N_NEW = 60, 12
# Between them, these hold the records and scalings of the three main methods.
MODELS = {
    "default": mvt.MultiViewClustering(scaling=["standard", "log", "clr"]),
    "default-landmarks": mvt.MultiViewClustering(
        3, scaling=["centre", "sqrt", "log"], n_landmarks=40
    ),
    "default-guided": mvt.MultiViewClustering(3, scaling=["damped", "shifted-log", "peaks"]),
    "dtcmvsc": mvt.DTCMVSC(3, scaling=[None, "tfidf", "unit"], max_iter=5, tol=0),
    "slrmvtc-graph": mvt.SLRMVTC(3, basis="graph", max_iter=5, tol=0),
    "slrmvtc-fourier": mvt.SLRMVTC(3, basis="fourier", max_iter=5, tol=0),
}


def main():
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    # This fails where the version has its files already: they never change.
    folder.mkdir()
    data = mvt.datasets.make_views(N_FITTED + N_NEW, (4, 6, 5), 3, separation=2, random_state=0)
    for view in data.views:
        # Samples between two clusters show a change in the confidence too.
        view[-8:] = (view[:8] + view[8:16]) / 2
        view[N_FITTED + 2] = view[0]
    levels, *rates = data.views
    views = [levels, *(np.round(10 * np.exp(view / 2)) for view in rates)]
    ids = [f"{number:03}" for number in range(N_FITTED)]
    fitted = {
        name: pd.DataFrame(view[:N_FITTED], ids).add_prefix(name)
        for name, view in zip("abc", views, strict=True)
    }
    for name, model in MODELS.items():
        facts = {"batch": np.arange(N_FITTED) % 2, "known": ["first", *[None] * (N_FITTED - 1)]}
        model.set_params(random_state=0).fit(fitted, **(facts if "guided" in name else {}))
        mvt.save(model, folder / f"{name}.npz")
        expected = {"fitted_labels": model.labels_}
        if name != "slrmvtc-fourier":
            new = {key: view[N_FITTED:].copy() for key, view in zip("abc", views, strict=True)}
            new["a"][0, 1] = np.nan
            if name.startswith("default"):
                new["b"][1] = np.nan
            _, labels, confidence, embedding = model.assign(new)
            expected |= new | {"labels": labels, "confidence": confidence, "embedding": embedding}
        np.savez(folder / f"{name}.expected.npz", **expected)


if __name__ == "__main__":
    main()
