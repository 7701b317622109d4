"""The flags of a cohort study, and their checks, which come before any long work."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter, validators

from mvtensor.cli.options import Names, changed_flags
from mvtensor.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from mvtensor.core.data import MultiViewData
    from mvtensor.explain import Survival
    from mvtensor.explain.clustering import FittedModel

STUDY = Group("Cohort study", sort_key=5)
_Unit = Literal["days", "weeks", "months", "years"] | None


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
    reference
        The cluster that hazard ratios compare with, by number or name. By default the largest,
        and in `predict` the fit's own.
    time_unit
        The unit of the follow-up time, where the column's name does not say.
    show_in
        The unit of time for the tables and plots.
    cutoff
        End all follow-up at this time, in the unit that is shown. It applies to the tests too.
    permutations
        The most shuffles for the log-rank test's permutation p-value; by default up to 9,999.
    figures
        The format of the figures that are written as files.
    """

    survival: Annotated[Names, Parameter(metavar="TIME,EVENT")] = None
    adjust: Names = None
    event_value: Annotated[str | None, Parameter(metavar="VALUE")] = None
    reference: Annotated[str | None, Parameter(metavar="CLUSTER")] = None
    time_unit: _Unit = None
    show_in: _Unit = None
    cutoff: Annotated[
        float | None, Parameter(validator=validators.Number(gt=0), metavar="TIME")
    ] = None
    permutations: Annotated[
        int | None, Parameter(validator=validators.Number(gte=0), metavar="N")
    ] = None
    figures: Literal["svg", "pdf"] = "svg"

    def check_alone(self) -> None:
        given = [flag for flag in changed_flags(self) if flag != "--figures"]
        if self.survival is None and given:
            raise InputError(f"You need --survival for {' and '.join(given)}.")
        if self.survival is not None and len(set(self.survival)) != 2:
            raise InputError("--survival takes two columns, as in --survival time,event.")

    def check(self, data: "MultiViewData") -> None:
        from mvtensor.explain.outcomes import circularity, coding, cox, units

        if self.survival:
            circularity.refuse_named_features(self.survival, data.view_names, data.feature_names)
            time, event, adjust = self._columns(data)
            times = coding.follow_up(time, event, self.event_value)["time"]
            units.conversion(time.name, times, self.time_unit, self.show_in)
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
            reference=self.reference,
            time_unit=self.time_unit,
            show_in=self.show_in,
            cutoff=self.cutoff,
            n_permutations=self.permutations,
            views=data if is_fitted else None,
        )

    def _columns(self, data: "MultiViewData") -> "tuple[pd.Series, pd.Series, pd.DataFrame]":
        time, event = (data.per_sample(name, "--survival") for name in self.survival or ())
        return time, event, data.annotations[annotation_names(data, self.adjust or [], "--adjust")]


def annotation_names(data: "MultiViewData", names: list[str], flag: str) -> list[str]:
    """The full names of the annotations that a flag means."""
    return list(dict.fromkeys(str(data.per_sample(name, flag).name) for name in names))
