"""Decides whether a candidate goes live."""
