"""Generates examples for themes that have few."""
