"""Turns a torch model into one that can be served."""
