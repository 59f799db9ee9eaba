"""Reads each file format into rows of text."""
