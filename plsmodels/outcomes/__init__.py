"""Scores to predictions, and predictions to measures, for each kind of outcome."""
