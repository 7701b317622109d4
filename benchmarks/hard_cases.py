"""Everyday inputs on which a clustering fails easily. Each function draws views and their groups.

Unless it says otherwise, a case has 300 samples in three groups, with centres and noise both
standard normal. The groups are None where there are none.
"""

import numpy as np

CASES = {}


def case(function):
    CASES[function.__name__.replace("_", " ")] = function
    return function


def groups(rng, sizes=(100, 100, 100)):
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def clear(rng, truth, width=50):
    return rng.normal(size=(truth.max() + 1, width))[truth] + rng.normal(size=(len(truth), width))


def antibodies(rng, truth, width):
    return rng.poisson(np.exp(3 + clear(rng, truth, width))).astype(float)


def beside_clear(rng, other):
    truth = groups(rng)
    return [clear(rng, truth), other(truth)], truth


@case
def beside_age_and_sex(rng):
    form = np.column_stack([rng.normal(60, 10, 300).round(), rng.integers(2, size=300)])
    return beside_clear(rng, lambda truth: form)


@case
def beside_one_column(rng):
    return beside_clear(rng, lambda truth: clear(rng, truth, 1))


@case
def beside_two_antibodies(rng):
    return beside_clear(rng, lambda truth: antibodies(rng, truth, 2))


@case
def beside_a_view_that_failed_for_some(rng):
    works = rng.random((300, 1)) > 0.4
    return beside_clear(rng, lambda truth: antibodies(rng, truth, 20) * works)


@case
def few_samples_and_many_columns(rng):
    truth = groups(rng, (30, 30, 30))
    return [np.hstack([clear(rng, truth, 1000), rng.normal(size=(90, 19_000))])], truth


@case
def intensities_with_zeros(rng):
    truth = groups(rng)
    return [1e8 * np.exp(clear(rng, truth)) * (rng.random((300, 50)) > 0.02)], truth


@case
def repeated_rows(rng):
    truth, rows = groups(rng, (20, 20, 20)), rng.permutation(180) % 60
    return [clear(rng, truth)[rows]], truth[rows]


@case
def a_wild_row(rng):
    view = clear(rng, truth := groups(rng))
    view[7] = 9999
    return [view], truth


@case
def wild_cells(rng):
    view = clear(rng, truth := groups(rng))
    return [np.where(rng.random(view.shape) < 0.01, -999, view)], truth


@case
def two_views_share_only_a_factor(rng):
    truth, factor = groups(rng), rng.normal(size=(300, 1))
    others = [factor * rng.normal(size=50) + rng.normal(size=(300, 50)) for _ in range(2)]
    return [clear(rng, truth), *others], truth


@case
def groups_of_10000_100_and_20(rng):
    return [clear(rng, truth := groups(rng, (10_000, 100, 20)))], truth


@case
def a_group_of_20_among_200000(rng):
    return [clear(rng, truth := groups(rng, (100_000, 60_000, 39_980, 20)))], truth


@case
def hundreds_of_groups(rng):
    return [clear(rng, truth := groups(rng, [20] * 300))], truth


@case
def families_of_groups(rng):
    truth = groups(rng, [40] * 12)
    return [clear(rng, truth) + 2 * rng.normal(size=(3, 50))[truth // 4]], truth


def continuum(rng, n_dimensions):
    places = rng.uniform(-2, 2, (300, n_dimensions))
    views = [places @ rng.normal(size=(n_dimensions, 50)) for _ in range(2)]
    return [view + rng.normal(size=view.shape) for view in views], None


@case
def a_line(rng):
    return continuum(rng, 1)


@case
def a_sheet(rng):
    return continuum(rng, 2)
