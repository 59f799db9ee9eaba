"""Turns the files in data/raw into validated records."""
