"""The theme classifier: an encoder and a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewrank.models.categories import Metadata, Offsets, with_offsets
from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.records import Floats, Prediction
from fewrank.storage import read_json, read_json_or, write_json

HEAD_FILES = ("themes.json", "head.npy", "head.json", "centres.npy", "offsets.json")
_THEMES_FILE, _WEIGHTS_FILE, _SETTINGS_FILE, _CENTRES_FILE, _OFFSETS_FILE = HEAD_FILES
_WANTED_FILE = "wanted.json"
_SETTINGS = ("multi_label", "parents", "columns", "familiar_from")
_LIKELY = 0.5


@dataclass(frozen=True)
class Head:
    """Logistic regression. `weights` is shaped (width + 1, themes), the bias last.

    A text is unfamiliar if its cosine to each of the themes' `centres` is below `familiar_from`.
    `columns` name the metadata that goes before a text, and `offsets` have that which the head
    reads itself.
    """

    themes: list[str]
    weights: Floats
    multi_label: bool = False
    parents: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    familiar_from: float = -1.0
    centres: Floats | None = None
    offsets: Offsets = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Head":
        themes, weights = read_json(folder / _THEMES_FILE), np.load(folder / _WEIGHTS_FILE)
        if not (folder / _SETTINGS_FILE).exists():
            return cls(themes, weights)
        settings = read_json(folder / _SETTINGS_FILE)
        centres, offsets = np.load(folder / _CENTRES_FILE), read_json_or(folder / _OFFSETS_FILE, {})
        return cls(themes, weights, **settings, centres=centres, offsets=offsets)

    def save(self, folder: Path) -> None:
        write_json(folder / _THEMES_FILE, self.themes)
        np.save(folder / _WEIGHTS_FILE, self.weights)
        if self.centres is not None:
            write_json(folder / _SETTINGS_FILE, {name: getattr(self, name) for name in _SETTINGS})
            np.save(folder / _CENTRES_FILE, self.centres)
        if self.offsets:
            write_json(folder / _OFFSETS_FILE, self.offsets)

    def probabilities(self, vectors: Floats, metadata: Metadata | None = None) -> Floats:
        scores = logits(self.weights, vectors)
        if self.offsets and metadata:
            scores = with_offsets(scores, metadata, self.offsets)
        return chances(scores, self.multi_label)

    def predict(self, vectors: Floats, metadata: Metadata | None = None) -> list[Prediction]:
        """The likeliest theme of each: uncertain if it is less likely than not, or unfamiliar."""
        table = self.probabilities(vectors, metadata)
        uncertain = table.max(axis=1) < _LIKELY
        if self.centres is not None:
            uncertain |= (vectors @ self.centres.T).max(axis=1) < self.familiar_from
        predictions = []
        for row, best, doubted in zip(table, table.argmax(axis=1), uncertain.tolist(), strict=True):
            theme, others = self.themes[best], None
            if self.multi_label:
                others = [self.themes[at] for at in np.argsort(-row) if row[at] >= _LIKELY]
            parent = self.parents.get(theme)
            predictions.append(Prediction(theme, float(row[best]), doubted, parent, others))
        return predictions


@dataclass(frozen=True)
class Classifier:
    encoder: Encoder
    head: Head

    @classmethod
    def load(cls, folder: Path, cache: Path | None = None) -> "Classifier":
        return cls(Encoder(folder, cache), Head.load(folder))

    @property
    def wanted(self) -> list[str]:
        """The ids of the documents whose themes would teach it most, best first."""
        return list(read_json_or(self.encoder.folder / _WANTED_FILE, []))

    def classify(self, texts: Sequence[str], metadata: Metadata | None = None) -> list[Prediction]:
        if self.head.columns:
            given = metadata or [{}] * len(texts)
            texts = with_metadata(texts, given, self.head.columns, self.encoder.tokenizer)
        return self.head.predict(self.encoder.encode(texts, "document"), metadata)


def save_wanted(folder: Path, ids: list[str]) -> None:
    write_json(folder / _WANTED_FILE, ids)


def logits(weights: Floats, vectors: Floats) -> Floats:
    scores: Floats = vectors @ weights[:-1] + weights[-1]
    return scores


def chances(scores: Floats, multi_label: bool) -> Floats:
    """A sigmoid for each theme, or a softmax across them."""
    if multi_label:
        return np.asarray((1 + np.tanh(scores / 2)) / 2)
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
