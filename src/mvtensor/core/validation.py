"""Checks of settings, each failing with a message that names the setting."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from mvtensor.core.errors import InputError
from mvtensor.core.types import Seed


def check_integer(name: str, value: object, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(name: str, value: object, minimum: float = 0) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not minimum <= float(value) < math.inf
    ):
        raise InputError(f"{name} must be a finite number of at least {minimum}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_n_clusters(value: object, n_samples: int) -> int:
    n_clusters = check_integer("n_clusters", value, 1)
    if n_clusters > n_samples:
        raise InputError(
            f"n_clusters is {n_clusters:,}, but there are only {n_samples:,} samples. "
            "Ask for fewer clusters, or check that samples are in rows."
        )
    return n_clusters


def random_generator(random_state: Seed) -> np.random.Generator:
    """The generator for a scikit-learn `random_state`: None, a seed or a generator."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_integer("random_state", random_state, 0))
