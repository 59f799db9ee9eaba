"""Immutable models, the index that follows them, and the live pointer."""
