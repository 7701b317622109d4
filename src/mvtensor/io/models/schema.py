"""An estimator's fitted attributes, each stored without the underscores at its ends."""

from mvtensor.methods.base import MultiViewEstimator
from mvtensor.methods.default.estimator import MultiViewClustering
from mvtensor.methods.dtcmvsc.estimator import DTCMVSC
from mvtensor.methods.slrmvtc.estimator import SLRMVTC
from mvtensor.methods.state import Place, Record

ESTIMATORS = {each.__name__: each for each in (MultiViewClustering, DTCMVSC, SLRMVTC)}


def state_record(estimator: type[MultiViewEstimator]) -> Record:
    return Record(dict, {name.strip("_"): kind for name, kind in estimator.saved_state.items()})


def write_state(model: MultiViewEstimator, place: Place) -> object:
    state = {name.strip("_"): getattr(model, name) for name in model.saved_state}
    return state_record(type(model)).write(state, place)


def read_state(
    estimator: type[MultiViewEstimator], settings: object, state: object, place: Place
) -> MultiViewEstimator:
    model = estimator(n_clusters=None)
    settings = place.at("settings").typed(settings, dict, "an object")
    are_known = settings.keys() <= model.get_params().keys()
    place.at("settings").require(are_known, f"be arguments of {estimator.__name__}")
    values = place.typed(state_record(estimator).read(state, place), dict, "an object")
    for name in estimator.saved_state:
        setattr(model, name, values[name.strip("_")])
    return model.set_params(**settings)
