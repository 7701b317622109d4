"""Bringing a cohort from another platform to the scale of the fitted one, for every method."""

from mvtensor.methods.alignment.cohort import aligned, recentred, unlike_notice
from mvtensor.methods.alignment.cohort_view import FEWEST_TO_ALIGN
from mvtensor.methods.alignment.view_profile import PROFILES, ViewProfile, profiles_of

__all__ = [
    "FEWEST_TO_ALIGN",
    "PROFILES",
    "ViewProfile",
    "aligned",
    "profiles_of",
    "recentred",
    "unlike_notice",
]
