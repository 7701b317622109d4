"""Views of the same samples, with their names, lined up row by row."""

from mvtensor.core.data.coercion import as_data
from mvtensor.core.data.container import MultiViewData
from mvtensor.core.data.guesses import Guess
from mvtensor.core.data.matching import join_tables
from mvtensor.core.data.rows import absent_rows, is_stored, select_rows
from mvtensor.core.data.table import Table

__all__ = [
    "Guess",
    "MultiViewData",
    "Table",
    "absent_rows",
    "as_data",
    "is_stored",
    "join_tables",
    "select_rows",
]
