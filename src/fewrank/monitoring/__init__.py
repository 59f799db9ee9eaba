"""Compares recent queries, grades and documents with the live release's reference."""
