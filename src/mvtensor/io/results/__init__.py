"""Writing results without putting inputs or earlier results at risk."""
