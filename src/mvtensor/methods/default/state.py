"""What the default method saves. docs/model-format.md explains each field."""

from mvtensor.methods.default.placing import Mixture, Neighbourhood, Placer
from mvtensor.methods.default.reduction import ViewMap
from mvtensor.methods.state import (
    Kind,
    MapOf,
    Maybe,
    OneOf,
    Record,
    Scalar,
    clusters_of,
    floats,
    for_each_view,
)
from mvtensor.ops.partition import Gaussians

_VIEW_MAP = Record(
    ViewMap,
    {
        "matrix": floats("features[]", "directions[]"),
        "offset": floats("directions[]"),
        "floor": Scalar(float),
        "length": Scalar(float),
    },
)
_NEIGHBOURHOOD = Record(
    Neighbourhood,
    {
        "points": floats("samples", "coordinates"),
        "labels": clusters_of("samples"),
        "memberships": floats("samples", None),
        "embedding": floats("samples", "dimensions"),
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
_PLACER = Record(
    Placer,
    {
        "view_maps": for_each_view(_VIEW_MAP),
        "reference": OneOf({"neighbourhood": _NEIGHBOURHOOD, "mixture": _MIXTURE}),
    },
)

STATE: dict[str, Kind] = {
    "view_weights_": floats("views"),
    "candidate_scores_": MapOf(int, Scalar(float)),
    "has_clusters_": Maybe(Scalar(bool)),
    "_placer_": _PLACER,
}
