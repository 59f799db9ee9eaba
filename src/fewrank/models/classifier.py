"""The theme classifier: an encoder and a linear head."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewrank.models.transformer import Encoder
from fewrank.records import Floats, Prediction

HEAD_FILES = _THEMES_FILE, _WEIGHTS_FILE = "themes.json", "head.npy"
_UNCERTAIN_BELOW = 0.5


@dataclass(frozen=True)
class Head:
    """Multinomial logistic regression. `weights` is shaped (width + 1, themes), the bias last."""

    themes: list[str]
    weights: Floats

    @classmethod
    def load(cls, folder: Path) -> "Head":
        return cls(
            json.loads((folder / _THEMES_FILE).read_bytes()), np.load(folder / _WEIGHTS_FILE)
        )

    def save(self, folder: Path) -> None:
        (folder / _THEMES_FILE).write_text(json.dumps(self.themes, indent=2))
        np.save(folder / _WEIGHTS_FILE, self.weights)

    def probabilities(self, vectors: Floats) -> Floats:
        logits = vectors @ self.weights[:-1] + self.weights[-1]
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


@dataclass(frozen=True)
class Classifier:
    encoder: Encoder
    head: Head

    @classmethod
    def load(cls, folder: Path, cache: Path | None = None) -> "Classifier":
        return cls(Encoder(folder, cache), Head.load(folder))

    def classify(self, texts: Sequence[str]) -> list[Prediction]:
        """The likeliest theme of each text: uncertain if it is less likely than all the others."""
        table = self.head.probabilities(self.encoder.encode(texts, "document"))
        return [
            Prediction(self.head.themes[best], probability, probability < _UNCERTAIN_BELOW)
            for best, probability in zip(table.argmax(1), table.max(1).tolist(), strict=True)
        ]
