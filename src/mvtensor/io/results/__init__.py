"""Writing results without putting inputs or earlier results at risk."""

from mvtensor.io.results.csv import write_csv
from mvtensor.io.results.folder import output_folder
from mvtensor.io.results.parquet import write_parquet

__all__ = ["output_folder", "write_csv", "write_parquet"]
