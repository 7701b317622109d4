"""Data with no clusters: Gaussians with a real cohort's covariance, paths, sheets and clouds."""

import numpy as np


def gaussian_like(views, rng):
    """One Gaussian with the joint covariance, means and size of dense `views`."""
    n_samples = len(views[0])
    mixing = rng.normal(size=(n_samples, n_samples)) / np.sqrt(n_samples - 1)
    means = [np.nanmean(view, axis=0) for view in views]
    return [m + mixing @ np.nan_to_num(view - m) for view, m in zip(views, means, strict=True)]


def winding_path(rng, n_samples):
    """A random smooth curve, with samples spread evenly along its length."""
    steps, harmonics = np.linspace(0, 1, 2000)[:, None], np.arange(1, rng.integers(3, 9) + 1)
    waves = np.sin(np.pi * steps * harmonics + rng.uniform(0, 2 * np.pi, len(harmonics)))
    curve = waves / harmonics ** rng.uniform(0, 1)
    return _along(curve, rng.random(n_samples))


def wandering_path(rng, n_samples):
    """A smoothed random walk, whose speed varies a little."""
    steps = rng.normal(size=(400, 10))
    curve = np.cumsum([steps[start : start + 40].mean(axis=0) for start in range(360)], axis=0)
    places = rng.uniform(0, len(curve) - 1, n_samples)
    return np.column_stack([np.interp(places, range(len(curve)), axis) for axis in curve.T])


def spiral(rng, n_samples):
    angles = np.linspace(0, rng.uniform(2, 6) * np.pi, 2000)
    curve = np.column_stack([np.cos(angles), np.sin(angles), angles / 4])
    return _along(curve, rng.random(n_samples))


def bent_sheet(rng, n_samples):
    across, along = rng.uniform(-1, 1, (2, n_samples))
    bend = rng.uniform(0.5, 2.5)
    return np.column_stack([np.sin(bend * along) / bend, np.cos(bend * along) / bend, 0.6 * across])


def uniform_cloud(rng, n_samples):
    return rng.random((n_samples, rng.integers(1, 7)))


def skewed_cloud(rng, n_samples):
    return rng.gamma(3, size=(n_samples, rng.integers(2, 9)))


SHAPES = (winding_path, wandering_path, spiral, bent_sheet, uniform_cloud, skewed_cloud)


def continuum(shape, rng):
    """One or two noisy views of a shape."""
    places = shape(rng, int(rng.choice([150, 300, 600, 1500])))
    places = (places - places.mean(axis=0)) / np.sqrt(places.var(axis=0).sum())
    noise = rng.choice([0.1, 0.3, 0.6, 1.0])
    widths = rng.integers(20, 200, rng.integers(1, 3))
    views = [places @ rng.normal(size=(places.shape[1], width)) for width in widths]
    return [view + rng.normal(0, noise, view.shape) for view in views]


def _along(curve, shares):
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in curve.T])
