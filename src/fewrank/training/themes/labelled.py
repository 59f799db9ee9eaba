"""Theme labels as a table of targets, with a row for each distinct text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewrank.records import Floats, Label, Rows

_MULTI_LABEL_FROM = 0.1
_SAMPLE = 2000
_HELD_SHARE, _FEWEST_HELD, _MOST_HELD = 0.1, 30, 400
_SPARE_FROM = 5


@dataclass(frozen=True)
class Labelled:
    """`targets` is shaped (texts, themes). Unless `multi_label`, each of its rows sums to one."""

    texts: list[str]
    metadata: list[dict[str, str]]
    themes: list[str]
    targets: Floats
    multi_label: bool

    @classmethod
    def of(cls, labels: Sequence[Label], multi_label: bool | str) -> "Labelled":
        """With "auto", texts can have several themes if a tenth of them do."""
        themes = sorted({label.theme for label in labels})
        columns = {theme: column for column, theme in enumerate(themes)}
        rows: dict[tuple[object, ...], int] = {}
        places = [rows.setdefault((x.text, *x.metadata.items()), len(rows)) for x in labels]
        targets = np.zeros((len(rows), len(themes)), np.float32)
        targets[places, [columns[label.theme] for label in labels]] = 1
        counts = targets.sum(axis=1, keepdims=True)
        if not isinstance(multi_label, bool):
            multi_label = bool((counts > 1).mean() >= _MULTI_LABEL_FROM)
        firsts = list(dict(zip(places, labels, strict=True)).values())
        texts, metadata = [x.text for x in firsts], [x.metadata for x in firsts]
        return cls(
            texts, metadata, themes, targets if multi_label else targets / counts, multi_label
        )

    def labels(self, wanted: NDArray[np.bool_]) -> list[Label]:
        """One for each theme of each `wanted` row."""
        places = zip(*self.targets.nonzero(), strict=True)
        return [Label(self.texts[row], self.themes[at]) for row, at in places if wanted[row]]

    def sample(self, seed: int) -> Rows:
        """The rows on which choices are cross-validated."""
        return np.sort(np.random.default_rng(seed).permutation(len(self.texts))[:_SAMPLE])

    def held_out(self, seed: int) -> NDArray[np.bool_]:
        """The rows that tuning does not see, so that they can calibrate the tuned classifier.

        A tenth of the themes that can spare it, and none where that is too few to tell much.
        """
        numbers = self.targets.argmax(axis=1)
        spare = np.flatnonzero(np.bincount(numbers)[numbers] >= _SPARE_FROM)
        spare = np.random.default_rng(seed).permutation(spare)
        spare = spare[np.argsort(numbers[spare], kind="stable")]
        count = min(_MOST_HELD, int(_HELD_SHARE * len(spare)))
        held = np.zeros(len(numbers), bool)
        if count >= _FEWEST_HELD:
            held[spare[np.linspace(0, len(spare), count, endpoint=False).astype(int)]] = True
        return held


def name_as_text(theme: str) -> str:
    return theme.replace("_", " ")
