"""Trains the classifier: SetFit, its head and their calibration."""
