"""Writing results without putting inputs or earlier results at risk."""

from mvtensor.io.results.csv import write_csv
from mvtensor.io.results.folder import output_folder

__all__ = ["output_folder", "write_csv"]
