"""What the default method saves. docs/model-format.md explains each field."""

from mvtensor.methods.default.correct import Correction
from mvtensor.methods.default.hierarchy import Hierarchy
from mvtensor.methods.default.novelty_model import NoveltyModel
from mvtensor.methods.default.placer import Placer
from mvtensor.methods.default.view_map import ViewMap
from mvtensor.methods.migrations.format_2 import format_2_placer
from mvtensor.methods.state import (
    ArrayOf,
    Changed,
    Kind,
    ListOf,
    MapOf,
    Maybe,
    OneOf,
    Private,
    Record,
    Scalar,
    Since,
    clusters_of,
    floats,
    for_each_view,
)
from mvtensor.ops.partition import TiedMixture


def _new(kind: Kind) -> Since:
    """A field that may be None, as it is in format 1."""
    return Since(2, Maybe(kind), default=None)


_VIEW_MAP: dict[str, Kind] = {
    "matrix": floats("features[]", "directions[]"),
    "offset": floats("directions[]"),
    "floor": Scalar(float),
    "length": Scalar(float),
    "rotation": _new(floats("directions[]", None)),
}
_VIEW_MAPS = for_each_view(Record(ViewMap, _VIEW_MAP))
_CORRECTION: dict[str, Kind] = {
    "scales": floats("coordinates"),
    "centres": floats("soft clusters", "coordinates"),
    "shifts": floats("batches", "soft clusters", "coordinates"),
    "shares": floats("batches", "soft clusters"),
    "temperature": Scalar(float),
}
_HIERARCHY: dict[str, Kind] = {
    "leaves": ArrayOf("iu", ("samples",), below="leaves"),
    "merges": ArrayOf("iu", (None, None), below="leaves"),
}
_MIXTURE: dict[str, Kind] = {
    "means": ListOf(floats("components", "coordinates[]"), "used views"),
    "covariances": ListOf(floats("coordinates[]", "coordinates[]"), "used views"),
    "sizes": floats("components", "used views"),
    "shares": floats("components"),
}
_NOVELTY = Record(
    NoveltyModel,
    dict.fromkeys(("typical", "means", "deviations"), floats("distances", None))
    | {"weights": floats("distances"), "quantiles": floats(None), "reach": Scalar(float)},
)
_PLACER: dict[str, Kind] = {
    "view_maps": _VIEW_MAPS,
    "correction": Maybe(Record(Correction, _CORRECTION)),
    "mixture": Record(TiedMixture, _MIXTURE),
    "labels": clusters_of("components"),
    "centres": ListOf(floats(None, None), "used views"),
    "projection": floats(None, None),
    "novelty": _NOVELTY,
}
_EARLIER = format_2_placer(_VIEW_MAPS, _new(Record(Correction, _CORRECTION)))
_PLACERS = {"current": Record(Placer, _PLACER), "format_2": _EARLIER}

STATE: dict[str, Kind] = {
    "view_weights_": floats("views"),
    "candidate_scores_": MapOf(int, Scalar(float)),
    "has_clusters_": Maybe(Scalar(bool)),
    "_placer_": Changed(3, _EARLIER, OneOf(_PLACERS)),
    "sample_view_weights_": _new(floats("samples", "views")),
    "novelty_": _new(floats("samples")),
    "_wide_representation_": _new(floats("samples", None)),
    "max_cut_": _new(Private(Scalar(int, size="leaves"))),
    "_hierarchy_": _new(Private(Record(Hierarchy, _HIERARCHY))),
    "level_support_": Since(2, MapOf(int, Scalar(float)), default={}),
    "cluster_names_": _new(ListOf(Scalar(str), "clusters")),
    "_batch_names_": Since(2, ListOf(Scalar(str), "named batches"), default=[]),
    "_batch_codes_": _new(ArrayOf("iu", ("samples",), below="named batches")),
    "_failed_batches_": Since(3, ListOf(ListOf(Scalar(str))), default=[]),
    "_fingerprints_": Since(3, Maybe(Private(floats("samples", None))), default=None),
    "p_value_": Since(3, Maybe(Scalar(float)), default=None),
    "split_support_": Since(3, Maybe(MapOf(int, floats("views"))), default=None),
}
