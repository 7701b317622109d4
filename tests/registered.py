"""Every built-in method, under each of the settings that its traits tell apart."""

from functools import partial

from mvtensor import methods
from mvtensor.methods.registry import BUILT_IN
from mvtensor.methods.traits import has_trait


def makers(n_clusters, max_iter, trait=None):
    """By a name for the test: what makes a quick, seeded estimator that has the `trait`."""
    found = {}
    for name in BUILT_IN:
        estimator = methods.get(name)
        known = estimator(n_clusters).get_params()
        quick = {"max_iter": max_iter, "tol": 0, "n_clusterings": 2, "random_state": 0}
        quick = {key: value for key, value in quick.items() if key in known}
        variants = [v for v in vars(estimator.traits).values() if type(v) is dict]
        has_defaults = any(variant.items() <= known.items() for variant in variants)
        for variant in variants if has_defaults else [{}, *variants]:
            make = partial(estimator, n_clusters, **quick, **variant)
            if trait is None or has_trait(make(), trait):
                found["-".join([name, *variant.values()])] = make
    if trait is None or has_trait(methods.get("dtcmvsc")(n_clusters), trait):
        found["dtcmvsc-rbf"] = partial(found["dtcmvsc"], kernel="rbf")
    return found
