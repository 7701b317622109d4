"""A synthetic tissue with known domains."""

import numpy as np
import pandas as pd

from mvtensor.core.data import MultiViewData
from mvtensor.core.validation import check_integer

# The share of a layer's cells that are of its own type. The rest are of any type.
_OWN_TYPE = 0.6
_N_WANDERING_TYPES = 2


def make_tissue(
    n_cells: int = 2000,
    n_genes: int = 60,
    n_domains: int = 5,
    *,
    n_sections: int = 1,
    random_state: int | np.random.Generator | None = None,
) -> MultiViewData:
    """Draw the gene counts of cells in wavy layers, which differ in their mix of cell types.

    Parameters
    ----------
    n_cells : int
        In all sections together.
    n_genes : int
    n_domains : int
        The number of layers.
    n_sections : int
        Each has the same layers, in its own direction, and coordinates from 0 to 1,000.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    MultiViewData
        With the views ``rna`` and ``xy``, the annotations ``section`` and ``cell_type``, and the
        layers as its ``labels``.

    Examples
    --------
    >>> import mvtensor as mvt
    >>> mvt.datasets.make_tissue(500, random_state=0)
    <MultiViewData of 500 samples; features in rna: 60, xy: 2>
    """
    check_integer("n_cells", n_cells, 1)
    check_integer("n_genes", n_genes, 1)
    check_integer("n_domains", n_domains, 1)
    check_integer("n_sections", n_sections, 1)
    rng, n_types = np.random.default_rng(random_state), n_domains + _N_WANDERING_TYPES
    positions, sections = rng.random((n_cells, 2)), rng.integers(n_sections, size=n_cells)
    across, along = np.where(sections % 2, positions.T, positions.T[::-1])
    depths = np.where(sections % 4 < 2, across, 1 - across) + 0.05 * np.sin(7 * along)
    layers = (depths * n_domains).astype(int).clip(0, n_domains - 1)
    types = np.where(rng.random(n_cells) < _OWN_TYPE, layers, rng.integers(n_types, size=n_cells))

    levels = np.exp(rng.normal(size=n_genes) + 0.7 * rng.normal(size=(n_types, n_genes)))
    sizes = rng.lognormal(sigma=0.3, size=(n_cells, 1)).astype(np.float32)
    rna = np.empty((n_cells, n_genes), np.float32)
    for rows in np.array_split(np.arange(n_cells), 1 + rna.size // 1_000_000):
        rna[rows] = rng.poisson(levels[types[rows]] * sizes[rows])
    facts = {
        "section": np.char.add("section ", (sections + 1).astype(str)),
        "cell_type": np.char.add("type ", (types + 1).astype(str)),
    }
    return MultiViewData(
        [rna, 1000 * positions],
        ["rna", "xy"],
        labels=layers,
        feature_names=[[f"gene{j + 1}" for j in range(n_genes)], ["x", "y"]],
        annotations=pd.DataFrame(facts),
    )
