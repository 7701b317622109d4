"""Small operators, written once for every array library."""

from mvtensor.ops.linalg.centred import (
    CentredSparse,
    cross_product,
    dense,
    energies,
    squared_norm,
    stored_values,
    with_zero_rows,
)
from mvtensor.ops.linalg.eigen import top_eigenpairs
from mvtensor.ops.linalg.gram import dense_tiles, row_gram
from mvtensor.ops.linalg.newton_schulz import polar_by_products
from mvtensor.ops.linalg.norms import (
    largest_entry,
    max_norm,
    skew_signs,
    squared_row_norms,
    unit_rows,
)
from mvtensor.ops.linalg.polar import polar
from mvtensor.ops.linalg.product import product
from mvtensor.ops.linalg.shrinkage import (
    clip_entries,
    clip_rows,
    shrink_singular_values,
    shrink_tensor,
    tensor_norm,
)
from mvtensor.ops.linalg.simplex import project_simplex
from mvtensor.ops.linalg.singular import SingularPairs, top_singular_pairs
from mvtensor.ops.linalg.slices import map_singular_values, shrink_schatten, shrink_slices
from mvtensor.ops.linalg.small import (
    leading_eigenpairs,
    left_singular_pairs,
    left_vectors,
    mix,
    ridge_inverse,
    standardise_rows,
)

__all__ = [
    "CentredSparse",
    "SingularPairs",
    "clip_entries",
    "clip_rows",
    "cross_product",
    "dense",
    "dense_tiles",
    "energies",
    "largest_entry",
    "leading_eigenpairs",
    "left_singular_pairs",
    "left_vectors",
    "map_singular_values",
    "max_norm",
    "mix",
    "polar",
    "polar_by_products",
    "product",
    "project_simplex",
    "ridge_inverse",
    "row_gram",
    "shrink_schatten",
    "shrink_singular_values",
    "shrink_slices",
    "shrink_tensor",
    "skew_signs",
    "squared_norm",
    "squared_row_norms",
    "standardise_rows",
    "stored_values",
    "tensor_norm",
    "top_eigenpairs",
    "top_singular_pairs",
    "unit_rows",
    "with_zero_rows",
]
