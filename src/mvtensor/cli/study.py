"""The flags of a cohort study, and their checks, which come before any long work."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter, validators

from mvtensor.cli.options import Names
from mvtensor.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from mvtensor.core.data import MultiViewData
    from mvtensor.explain import Survival
    from mvtensor.explain.clustering import FittedModel

STUDY = Group("Cohort study", sort_key=5)


@Parameter(name="*", group=STUDY)
@dataclass(frozen=True)
class StudyFlags:
    """What to test once there are clusters.

    Parameters
    ----------
    survival
        The annotations that hold each sample's follow-up time, and whether it ended in the event.
    adjust
        Annotations that the hazard ratios hold constant, separated by commas.
    event_value
        The value that marks the event, where the coding does not say.
    permutations
        The most shuffles for the log-rank test's permutation p-value; by default up to 9,999.
    figures
        The format of the figures that are written as files.
    """

    survival: Annotated[Names, Parameter(metavar="TIME,EVENT")] = None
    adjust: Names = None
    event_value: Annotated[str | None, Parameter(metavar="VALUE")] = None
    permutations: Annotated[
        int | None, Parameter(validator=validators.Number(gte=0), metavar="N")
    ] = None
    figures: Literal["svg", "pdf"] = "svg"

    def check_alone(self) -> None:
        if self.survival is None and (self.adjust or self.event_value or self.permutations):
            raise InputError("--adjust, --event-value and --permutations need --survival.")
        if self.survival is not None and len(set(self.survival)) != 2:
            raise InputError("--survival takes two columns, as in --survival time,event.")

    def check(self, data: "MultiViewData") -> None:
        from mvtensor.explain.outcomes import circularity, coding, cox

        if self.survival:
            circularity.refuse_named_features(self.survival, data.view_names, data.feature_names)
            time, event, adjust = self._columns(data)
            coding.follow_up(time, event, self.event_value)
            cox.covariates(adjust)
            if both := [name for name in (time.name, event.name) if name in adjust]:
                raise InputError(f"--adjust names {both[0]!r}, which is the outcome itself.")

    def analyse(
        self, model: "FittedModel", data: "MultiViewData", *, is_fitted: bool
    ) -> "Survival | None":
        """`is_fitted` says whether the clusters were made from `data`, or only applied to it."""
        from mvtensor.explain import survival

        if not self.survival:
            return None
        time, event, adjust = self._columns(data)
        return survival(
            model,
            time,
            event,
            adjust=adjust,
            event_value=self.event_value,
            n_permutations=self.permutations,
            views=data if is_fitted else None,
        )

    def _columns(self, data: "MultiViewData") -> "tuple[pd.Series, pd.Series, pd.DataFrame]":
        time, event = (data.per_sample(name, "--survival") for name in self.survival or ())
        return time, event, data.annotations[annotation_names(data, self.adjust or [], "--adjust")]


def annotation_names(data: "MultiViewData", names: list[str], flag: str) -> list[str]:
    """The full names of the annotations that a flag means."""
    return list(dict.fromkeys(str(data.per_sample(name, flag).name) for name in names))


def with_annotation(data: "MultiViewData", column: str, flag: str) -> "MultiViewData":
    """Batches and classes that go by numbers are read as a feature, until a flag names them."""
    import numpy as np

    from mvtensor.io.contents import take_columns, to_dense

    for position, names in enumerate(data.feature_names):
        if names and column in names and len(names) > 1:
            views, features = list(data.views), list(data.feature_names)
            is_named = np.array(names) == column
            cells = to_dense(take_columns(views[position], np.flatnonzero(is_named)))[:, 0]
            views[position] = take_columns(views[position], np.flatnonzero(~is_named))
            features[position] = [name for name in names if name != column]
            # What the reader said of it as a feature no longer holds.
            notices = [text for text in data.notices if f"column {column!r} has" not in text]
            notices.append(
                f"{flag} names {column!r}, so that column of {data.view_names[position]!r} is no "
                "feature."
            )
            data = replace(data, views=views, feature_names=features, notices=notices)
            if column not in data.annotations:
                data.annotations = data.annotations.assign(**{column: cells})
    return data
