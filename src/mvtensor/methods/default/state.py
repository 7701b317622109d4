"""What the default method saves. docs/model-format.md explains each field."""

from mvtensor.methods.default.correction import Correction
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.maps import ViewMap
from mvtensor.methods.default.novelty import Ordinary
from mvtensor.methods.default.placing import Placer
from mvtensor.methods.default.references import Mixture, Neighbourhood
from mvtensor.methods.state import (
    ArrayOf,
    Kind,
    ListOf,
    MapOf,
    Maybe,
    OneOf,
    Record,
    Scalar,
    Since,
    clusters_of,
    floats,
    for_each_view,
)
from mvtensor.ops.partition import Gaussians


def _new(kind: Kind) -> Since:
    """A field that may be None, as it is in format 1."""
    return Since(2, Maybe(kind), default=None)


_VIEW_MAP = Record(
    ViewMap,
    {
        "matrix": floats("features[]", "directions[]"),
        "offset": floats("directions[]"),
        "floor": Scalar(float),
        "length": Scalar(float),
        "rotation": _new(floats("directions[]", "directions[]")),
    },
)
_NEIGHBOURHOOD = Record(
    Neighbourhood,
    {
        "points": floats("landmarks", "coordinates"),
        "labels": clusters_of("landmarks"),
        "memberships": floats("landmarks", None),
        "embedding": floats("landmarks", "dimensions"),
    },
)
_MIXTURE = Record(
    Mixture,
    {
        "gaussians": Record(
            Gaussians,
            {
                "means": floats("Gaussians", "coordinates"),
                "slopes": floats("Gaussians", "coordinates"),
                "shares": floats("Gaussians"),
            },
        ),
        "labels": clusters_of("Gaussians"),
        "projection": floats("coordinates", "dimensions"),
        "corrections": floats("Gaussians", "dimensions"),
    },
)
_CORRECTION = Record(
    Correction,
    {
        "scales": floats("coordinates"),
        "centres": floats("soft clusters", "coordinates"),
        "shifts": floats("batches", "soft clusters", "coordinates"),
        "shares": floats("batches", "soft clusters"),
        "temperature": Scalar(float),
    },
)
_ORDINARY = Record(
    Ordinary,
    {
        "shares": ListOf(floats(None), "used views"),
        "weights": floats("used views"),
        "middles": floats("clusters", "coordinates"),
        "centres": floats("clusters", "measures"),
        "spreads": floats("measures"),
        "quantiles": floats(None),
        "misfit_limits": floats("used views"),
    },
)
_HIERARCHY = Record(
    Hierarchy,
    {
        "leaves": ArrayOf("iu", ("samples",), below="leaves"),
        "merges": ArrayOf("iu", (None, None), below="leaves"),
    },
)
_PLACER = Record(
    Placer,
    {
        "view_maps": for_each_view(_VIEW_MAP),
        "reference": OneOf({"neighbourhood": _NEIGHBOURHOOD, "mixture": _MIXTURE}),
        "correction": _new(_CORRECTION),
        "ordinary": _new(_ORDINARY),
    },
)

STATE: dict[str, Kind] = {
    "view_weights_": floats("views"),
    "candidate_scores_": MapOf(int, Scalar(float)),
    "has_clusters_": Maybe(Scalar(bool)),
    "_placer_": _PLACER,
    "sample_view_weights_": _new(floats("samples", "views")),
    "novelty_": _new(floats("samples")),
    "_wide_representation_": _new(floats("samples", None)),
    "max_cut_": _new(Scalar(int, size="leaves")),
    "_hierarchy_": _new(_HIERARCHY),
    "level_support_": Since(2, MapOf(int, Scalar(float)), default={}),
    "cluster_names_": _new(ListOf(Scalar(str), "clusters")),
    "_batch_names_": Since(2, ListOf(Scalar(str), "named batches"), default=[]),
    "_batch_codes_": _new(ArrayOf("iu", ("samples",), below="named batches")),
    "_failed_batches_": Since(3, ListOf(ListOf(Scalar(str))), default=[]),
    "p_value_": Since(3, Maybe(Scalar(float)), default=None),
    "split_support_": Since(3, Maybe(MapOf(int, floats("views"))), default=None),
}
