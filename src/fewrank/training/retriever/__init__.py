"""Tunes the search encoder on judged queries."""
