"""What a model file keeps of each view's scaler."""

from mvtensor.methods.state import ListOf, Maybe, Record, Scalar, Since, floats
from mvtensor.ops.scaling import SCALINGS, TABLE_KINDS, Scaler

SCALING = Maybe(Scalar(str, choices=tuple(name for name in SCALINGS if name)))
SCALER = Record(
    Scaler,
    {
        "name": SCALING,
        "fill": floats("features[]"),
        "weights": Maybe(floats("features[]")),
        "centre": Maybe(floats("features[]")),
        "factors": Maybe(floats("features[]")),
        "codes": Since(2, ListOf(Scalar(float)), default=[]),
        "limits": Since(2, Maybe(floats(None, "features[]")), default=None),
        "zero_rows_lack": Since(2, Scalar(bool), default=False),
        "kind": Since(3, Maybe(Scalar(str, choices=TABLE_KINDS)), default=None),
        "zero_fill": Since(3, Maybe(floats("features[]")), default=None),
        "has_non_detects": Since(3, Scalar(bool), default=False),
        "level": Since(3, Maybe(floats("features[]")), default=None),
        "step": Since(3, Scalar(float), default=1.0),
    },
)
