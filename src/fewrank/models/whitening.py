"""A fitted whitening, as it is served."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewrank.records import Floats


@dataclass(frozen=True)
class Whitening:
    """Maps a row `x` to `(x - mean) @ matrix`. Its file is named after its encoder's fingerprint,
    so it is never applied in another encoder's space."""

    mean: Floats
    matrix: Floats

    @classmethod
    def load(cls, folder: Path, fingerprint: str) -> "Whitening | None":
        if not (file := folder / f"{fingerprint}.npz").exists():
            return None
        with np.load(file) as saved:
            return cls(**saved)

    def save(self, folder: Path, fingerprint: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"{fingerprint}.npz", **vars(self))

    def __call__(self, vectors: Floats) -> Floats:
        # In double precision, so that a row's result does not depend on the size of its batch.
        return ((vectors - self.mean).astype(np.float64) @ self.matrix).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return scaled
