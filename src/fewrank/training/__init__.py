"""Tunes encoders and fits heads and rankers. Only this package imports torch."""
