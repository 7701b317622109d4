"""Seeded multi-view data with the traits of everyday tables, drawn in combination.

Even seeds may guide a design. Odd seeds are for the figures that are reported.
"""

from typing import NamedTuple

import numpy as np

# The first view always shows the groups. The others are of unequal worth.
ROLES = {
    "groups": 5,
    "faint": 2,
    "some groups": 2,
    "narrow": 1.5,
    "noise": 1,
    "factor": 1.5,
    "form": 1,
}
SHAPES = {"round": 5, "unequal spread": 2, "stretched": 2, "bent": 1, "heavy tails": 1}
READINGS = {"plain": 6, "mixed units": 1.5, "intensities": 1.5, "counts": 1.5, "yes or no": 0.7}
FLAWS = {
    "absent views": 0.12,
    "empty cells": 0.1,
    "failed view": 0.08,
    "wild": 0.1,
    "repeats": 0.06,
}


class Case(NamedTuple):
    views: list
    truth: np.ndarray
    traits: list


def draw_case(seed):
    rng = np.random.default_rng([seed, 2026])
    truth, sizes = _classes(rng)
    factor, views, traits = rng.normal(size=len(truth)), [], [sizes]
    for position in range(rng.choice([1, 2, 2, 2, 3, 3, 4])):
        role = _pick(rng, ROLES) if position else "groups"
        shape, reading = _pick(rng, SHAPES), _pick(rng, READINGS)
        if role == "form":
            views.append(_form(rng, len(truth)))
            traits.append(role)
            continue
        views.append(_read(rng, _latent(rng, truth, role, shape, factor), reading))
        traits.append(f"{role}, {views[-1].shape[1]} wide, {shape}, {reading}")
    flaws = [flaw for flaw, chance in FLAWS.items() if rng.random() < chance]
    for flaw in flaws:
        views, truth = _spoil(rng, views, truth, flaw)
    return Case(views, truth, traits + flaws)


def _pick(rng, odds):
    return str(rng.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _classes(rng):
    n_samples = int(_between(rng, 80, 2500))
    n_classes = int(_between(rng, 2, min(25, n_samples / 15)))
    ratio = rng.choice([1, 1, 3, 10, 30])
    shares = np.geomspace(1, ratio, n_classes)
    sizes = np.maximum(8, n_samples * shares / shares.sum()).astype(int)
    truth = rng.permutation(np.repeat(np.arange(n_classes), sizes))
    return truth, f"{len(truth)} samples in {n_classes}, sizes 1:{ratio}"


def _latent(rng, truth, role, shape, factor):
    """Noise of deviation about 1, around centres that lie `distance` apart."""
    n_samples, n_classes = len(truth), truth.max() + 1
    width = int(_between(rng, 1, 5) if role == "narrow" else _between(rng, 8, 2000))
    values = rng.normal(size=(n_samples, width))
    if role == "noise":
        return values
    if role == "factor":
        return values + np.outer(factor, _between(rng, 0.3, 1.5) * rng.normal(size=width))
    if shape == "unequal spread":
        values *= rng.uniform(0.6, 1.5, n_classes)[truth, None]
    if shape == "heavy tails":
        values = rng.standard_t(4, values.shape) / 1.3

    distance = _between(rng, 1.5, 3.5) if role in ("faint", "narrow") else _between(rng, 4, 12)
    # A wide view needs a longer distance to show as much.
    distance *= (1 + width * n_classes / n_samples) ** 0.25
    n_telling = max(min(width, 6), int(width * rng.choice([1, 1, 0.3, 0.05])))
    step = distance / np.sqrt(2 * n_telling)
    centres = np.zeros((n_classes, width))
    centres[:, :n_telling] = step * rng.normal(size=(n_classes, n_telling))
    if role == "some groups":
        centres = centres[rng.permutation(n_classes) // 2]
    values += centres[truth]

    if shape == "stretched":
        axes = rng.normal(size=(rng.integers(1, 4), width)) / np.sqrt(width)
        values += rng.uniform(0.15, 0.4) * distance * rng.normal(size=(n_samples, len(axes))) @ axes
    if shape == "bent":
        angles = rng.uniform(0, np.pi, n_samples)
        axes = 0.4 * distance * rng.normal(size=(2, n_classes, width)) / np.sqrt(width)
        values += (
            np.cos(angles)[:, None] * axes[0, truth] + np.sin(angles)[:, None] * axes[1, truth]
        )
    return values


def _read(rng, values, reading):
    n_samples, width = values.shape
    if reading == "mixed units":
        return (values + rng.normal(0, 5, width)) * rng.lognormal(0, 2, width)
    if reading == "intensities":
        levels = np.exp(rng.uniform(0.3, 1) * values + rng.normal(rng.uniform(3, 18), 1.5, width))
        return levels * (rng.random(values.shape) >= rng.choice([0, 0.02, 0.1]))
    if reading == "counts":
        depths = rng.lognormal(0, rng.choice([0, 0.3, 0.6]), (n_samples, 1))
        rates = np.exp(0.6 * values + rng.normal(rng.uniform(0, 5), 1, width))
        return rng.poisson(np.minimum(depths * rates, 1e9)).astype(float)
    if reading == "yes or no":
        return (values > rng.uniform(0, 1.3, width)).astype(float)
    return values


def _form(rng, n_samples):
    """Facts such as age and sex, which have nothing to do with the groups."""
    columns = [
        rng.normal(60, 12, n_samples).round(),
        rng.integers(2, size=n_samples),
        rng.integers(1, 5, n_samples),
        rng.lognormal(3.2, 0.2, n_samples),
        rng.random(n_samples) < 0.2,
    ]
    return np.column_stack(columns[: rng.integers(2, 6)]).astype(float)


def _spoil(rng, views, truth, flaw):
    n_samples, view = len(truth), views[rng.integers(len(views))]
    some = rng.random(n_samples) < rng.uniform(0.1, 0.4)
    if flaw == "repeats":
        rows = rng.permutation(np.repeat(np.arange(n_samples), rng.integers(1, 4, n_samples)))
        return [view[rows] for view in views], truth[rows]
    if flaw == "absent views" and len(views) > 1:
        views[rng.integers(1, len(views))][some] = np.nan
    if flaw == "empty cells" and view.shape[1] > 5:
        view[rng.random(view.shape) < rng.uniform(0.01, 0.1)] = np.nan
    if flaw == "failed view" and len(views) > 1:
        failed = views[rng.integers(1, len(views))]
        failed[some] = 0 if rng.random() < 0.5 else rng.permuted(failed, axis=0)[some]
    if flaw == "wild":
        cells = rng.integers(n_samples) if rng.random() < 0.5 else rng.random(view.shape) < 0.01
        view[cells] = rng.choice([-999, 9999]) * max(1, np.nanmedian(np.abs(view)).round())
    return views, truth
