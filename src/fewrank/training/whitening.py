"""Fits the five whitenings of Kessy, Lewin and Strimmer (2018)."""

import numpy as np
from numpy.typing import NDArray

from fewrank.models.whitening import Whitening
from fewrank.records import Floats

AUTOMATIC_METHOD = "zca"
"""The five differ by a rotation, which changes neither cosines nor a ridge head's predictions."""


def fit_whitening(vectors: Floats, method: str) -> Whitening:
    """Whitened rows have a mean squared length of one, as an encoder's have."""
    mean = vectors.mean(axis=0)
    centred = (vectors - mean).astype(np.float64)
    covariance = _shrunk_covariance(centred)
    if method == "cholesky":
        matrix = np.linalg.cholesky(np.linalg.inv(covariance))
    else:
        scale = np.diag(covariance) ** -0.5 if method.endswith("-cor") else np.ones(len(mean))
        values, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
        values, axes = values[::-1], axes[:, ::-1]
        axes = axes * np.where(np.diag(axes) < 0, -1, 1)
        matrix = scale[:, None] * axes * values**-0.5
        if method.startswith("zca"):
            matrix = matrix @ axes.T
    length = np.sqrt(((centred @ matrix) ** 2).sum(axis=1).mean()) or 1.0
    return Whitening(mean, (matrix / length).astype(np.float32))


def _shrunk_covariance(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ledoit and Wolf's estimate, which stays invertible with fewer rows than dimensions."""
    from sklearn.covariance import ledoit_wolf

    covariance: NDArray[np.float64] = ledoit_wolf(centred, assume_centered=True)[0]
    floor = max(1e-4 * np.diag(covariance).mean(), 1e-12)
    return covariance + floor * np.eye(len(covariance))
