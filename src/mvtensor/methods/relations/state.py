"""What a model file keeps of the relations. docs/model-format.md explains each field."""

from dataclasses import dataclass, replace
from typing import Any

from mvtensor.methods.relations.components import Components
from mvtensor.methods.relations.covariates import Covariate
from mvtensor.methods.relations.distances import PrincipalCoordinates
from mvtensor.methods.relations.graphs import GraphTable
from mvtensor.methods.relations.regression import Regression
from mvtensor.methods.relations.steps import Relations, Steps
from mvtensor.methods.relations.tissue import TissueProfile
from mvtensor.methods.scaler_state import SCALER
from mvtensor.methods.state import (
    ArrayOf,
    Cursor,
    Kind,
    ListOf,
    Maybe,
    Record,
    Scalar,
    Since,
    floats,
    for_each_view,
)


@dataclass(frozen=True)
class _Apart:
    """A value whose sizes, but for the samples, must agree only with each other."""

    kind: Kind

    def write(self, value: object, place: Cursor) -> object:
        return self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> object:
        return self.kind.read(stored, replace(place, sizes={"samples": place.sizes["samples"]}))


@dataclass(frozen=True)
class _ThenTables:
    """From here on in a model, "features[]" are the columns of the tables and not of the views."""

    kind: Kind

    def write(self, value: object, place: Cursor) -> object:
        return self.kind.write(value, place)

    def read(self, stored: object, place: Cursor) -> Any:
        relations: Any = self.kind.read(stored, place)
        place.sizes.update({f"features[{i}]": width for i, width in enumerate(relations.widths)})
        return relations


def _step(make: type, **fields: Kind) -> Maybe:
    return Maybe(_Apart(Record(make, fields)))


_COMPONENTS = _step(
    Components, scaler=SCALER, directions=floats(None, "components"), offset=floats("components")
)
_STEPS = {
    "embedding": _step(
        PrincipalCoordinates,
        n_samples=Scalar(int, size="columns"),
        landmarks=ArrayOf("iu", ("landmarks",), below="columns"),
        unit=Scalar(float),
        directions=floats("landmarks", "axes"),
        offset=floats("axes"),
        mean_distances=floats("landmarks"),
    ),
    "graph": _step(
        GraphTable,
        hop_weights=floats(None, None),
        typical=Scalar(float),
        centres=floats(None, "columns"),
        rows=floats("samples", "columns"),
        degrees=floats("samples"),
        of_distances=Scalar(bool),
        is_symmetric=Scalar(bool),
    ),
    "regression": _step(
        Regression,
        scaler=SCALER,
        components=_COMPONENTS,
        centre=floats("terms"),
        slopes=floats("terms", None),
    ),
    "components": _COMPONENTS,
    "profile": _step(
        TissueProfile,
        directions=floats(None, None),
        n_steps=Scalar(int),
        autocorrelation=Scalar(float),
    ),
}
_COVARIATE = Record(
    Covariate,
    {
        "name": Scalar(str),
        "levels": ListOf(Scalar(str)),
        "means": floats("terms"),
        "deviations": floats("terms"),
    },
)
_RELATIONS = Record(
    Relations,
    {
        "kinds": for_each_view(Scalar(str)),
        "steps": for_each_view(Record(Steps, _STEPS)),
        "covariates": ListOf(_Apart(_COVARIATE)),
        "design": floats("samples", None),
        "sections": ArrayOf("iu", ("samples",)),
        "n_sections": Scalar(int),
        "takes_gaps": Scalar(bool),
        "takes_constants": Scalar(bool),
        "widths": for_each_view(Scalar(int)),
    },
)
RELATIONS = Since(3, Maybe(_ThenTables(_RELATIONS)), default=None)
