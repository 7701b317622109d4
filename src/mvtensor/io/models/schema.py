"""Version 1 of the model format: every stored field, with its kind and shape.

These names are the format. Code may move or be renamed, but then it adapts here, and a change of
meaning needs a new `FORMAT_VERSION` that still reads the files in tests/results/models.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mvtensor.io.models.kinds import (
    Array,
    Kind,
    ListOf,
    MapOf,
    Maybe,
    OneOf,
    Place,
    Record,
    SampleIds,
    Scalar,
)
from mvtensor.methods.default.estimator import MultiViewClustering
from mvtensor.methods.default.placing import Mixture, Neighbourhood, Placer
from mvtensor.methods.default.reduction import ViewMap
from mvtensor.methods.dtcmvsc.estimator import DTCMVSC
from mvtensor.methods.dtcmvsc.labelling import Labeller as ConsensusLabeller
from mvtensor.methods.slrmvtc.estimator import SLRMVTC
from mvtensor.methods.slrmvtc.similarity import Interpolator
from mvtensor.methods.slrmvtc.solve import Labeller as GraphLabeller
from mvtensor.ops.partition import Gaussians, Prototypes
from mvtensor.ops.scaling import SCALINGS, Scaler

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Layout:
    """An estimator's fitted attributes. Each is stored without the underscores at its ends."""

    estimator: Any
    attributes: Mapping[str, Kind]

    def write(self, model: Any, place: Place) -> Any:
        state = {name.strip("_"): getattr(model, name) for name in self.attributes}
        return self._record().write(state, place)

    def read(self, settings: Any, state: Any, place: Place) -> Any:
        model = self.estimator(n_clusters=None)
        are_known = isinstance(settings, dict) and settings.keys() <= model.get_params().keys()
        place.at("settings").require(are_known, f"be arguments of {self.estimator.__name__}")
        values = self._record().read(state, place)
        for name in self.attributes:
            setattr(model, name, values[name.strip("_")])
        return model.set_params(**settings)

    def _record(self) -> Record:
        return Record(dict, {name.strip("_"): kind for name, kind in self.attributes.items()})


def _floats(*shape: str | None) -> Array:
    return Array("f", shape)


def _clusters_of(rows: str) -> Array:
    return Array("iu", (rows,), below="clusters")


def _for_each_view(kind: Kind) -> ListOf:
    return ListOf(kind, "views")


def _prototypes(rows: str) -> Record:
    return Record(Prototypes, {"points": _floats(rows, "dimensions"), "labels": _clusters_of(rows)})


_SCALING = Maybe(Scalar(str, choices=tuple(name for name in SCALINGS if name)))
_SCALER = Record(
    Scaler,
    {
        "name": _SCALING,
        "fill": _floats("features[]"),
        "weights": Maybe(_floats("features[]")),
        "centre": Maybe(_floats("features[]")),
        "factors": Maybe(_floats("features[]")),
    },
)

_EVERY_ESTIMATOR: dict[str, Kind] = {
    "n_clusters_": Scalar(int, size="clusters"),
    "labels_": _clusters_of("samples"),
    "confidence_": _floats("samples"),
    "embedding_": _floats("samples", "dimensions"),
    "sample_ids_": Maybe(SampleIds("samples")),
    "view_names_": _for_each_view(Scalar(str)),
    "n_features_": _for_each_view(Scalar(int, size="features[]")),
    "feature_names_": _for_each_view(Maybe(ListOf(Scalar(str), "features[]"))),
    "scaling_": _for_each_view(_SCALING),
    "_scalers_": _for_each_view(_SCALER),
    "n_filled_cells_": Scalar(int),
}
_ITERATIONS: dict[str, Kind] = {
    "n_iter_": Scalar(int, size="iterations"),
    "converged_": Scalar(bool),
    "history_": ListOf(MapOf(str, Scalar(float)), "iterations"),
}

_VIEW_MAP = Record(
    ViewMap,
    {
        "matrix": _floats("features[]", "directions[]"),
        "offset": _floats("directions[]"),
        "floor": Scalar(float),
        "length": Scalar(float),
    },
)
_NEIGHBOURHOOD = Record(
    Neighbourhood,
    {
        "points": _floats("samples", "coordinates"),
        "labels": _clusters_of("samples"),
        "memberships": _floats("samples", None),
        "embedding": _floats("samples", "dimensions"),
    },
)
_MIXTURE = Record(
    Mixture,
    {
        "gaussians": Record(
            Gaussians,
            {
                "means": _floats("Gaussians", "coordinates"),
                "slopes": _floats("Gaussians", "coordinates"),
                "shares": _floats("Gaussians"),
            },
        ),
        "labels": _clusters_of("Gaussians"),
        "projection": _floats("coordinates", "dimensions"),
        "corrections": _floats("Gaussians", "dimensions"),
    },
)
_PLACER = Record(
    Placer,
    {
        "view_maps": _for_each_view(_VIEW_MAP),
        "reference": OneOf({"neighbourhood": _NEIGHBOURHOOD, "mixture": _MIXTURE}),
    },
)

_CONSENSUS_LABELLER = Record(
    ConsensusLabeller,
    {
        "loadings": _for_each_view(_floats("features[]", "dimensions")),
        "prototypes": _prototypes("prototypes"),
        "members": Maybe(_prototypes("members")),
    },
)
_GRAPH_LABELLER = Record(
    GraphLabeller,
    {
        "interpolator": Record(
            Interpolator,
            {
                "reducers": _for_each_view(_floats("features[]", None)),
                "points": _floats("landmarks", None),
            },
        ),
        "embedding": _floats("landmarks", "dimensions"),
        "prototypes": _prototypes("prototypes"),
    },
)

ESTIMATORS = {
    "MultiViewClustering": Layout(
        MultiViewClustering,
        _EVERY_ESTIMATOR
        | {
            "view_weights_": _floats("views"),
            "candidate_scores_": MapOf(int, Scalar(float)),
            "has_clusters_": Maybe(Scalar(bool)),
            "_placer_": _PLACER,
        },
    ),
    "DTCMVSC": Layout(
        DTCMVSC,
        _EVERY_ESTIMATOR
        | _ITERATIONS
        | {"view_weights_": _floats("views"), "_labeller_": _CONSENSUS_LABELLER},
    ),
    "SLRMVTC": Layout(
        SLRMVTC, _EVERY_ESTIMATOR | _ITERATIONS | {"_labeller_": Maybe(_GRAPH_LABELLER)}
    ),
}
