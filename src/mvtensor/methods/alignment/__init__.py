"""Bringing a cohort from another platform to the scale of the fitted one, for every method."""

from mvtensor.methods.alignment.cohort import FEWEST_TO_ALIGN, aligned
from mvtensor.methods.alignment.view_profile import PROFILES, ViewProfile, profiles_of

__all__ = ["FEWEST_TO_ALIGN", "PROFILES", "ViewProfile", "aligned", "profiles_of"]
