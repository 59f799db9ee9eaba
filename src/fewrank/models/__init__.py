"""Trained models as they are served: no torch and no pickle."""
