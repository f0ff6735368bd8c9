"""Infrastructure: errors, validation, array types, atomic output, progress, workers and blocks."""
