"""Scores runs against judgments and reports the result. It knows nothing of models."""
