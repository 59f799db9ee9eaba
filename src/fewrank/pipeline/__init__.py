"""Reads the DAG, runs its stages and makes workspaces."""
