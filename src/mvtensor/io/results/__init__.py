"""Writing results without putting inputs or earlier results at risk."""

from mvtensor.io.results.csv import write_csv
from mvtensor.io.results.file import ResultFile
from mvtensor.io.results.folder import Staging, results_folder
from mvtensor.io.results.parquet import write_parquet

__all__ = ["ResultFile", "Staging", "results_folder", "write_csv", "write_parquet"]
