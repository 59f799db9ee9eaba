"""SetFit's first step (Tunstall et al., 2022): pull texts of one theme together.

The paper encodes sampled pairs under a cosine loss. Here each text is encoded once a step and
every pair within the batch counts, under a supervised contrastive loss (Khosla et al., 2020).
"""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fewrank.records import Label
from fewrank.training.loop import average, contrastive_loss, similarities, tune
from fewrank.training.trainable import Trainable

_TEMPERATURE = 0.1
_BATCH = 48
_DROPPED_WORDS = 0.15
_THEMES_PER_BATCH = 16


def automatic_steps(texts: Sequence[str]) -> int:
    """More for more texts, and for short ones, each of which teaches less and costs less."""
    brevity = np.clip(160 * len(texts) / sum(map(len, texts)), 1, 2.5)
    return min(300, round(1.2 * len(texts) ** 0.5 * float(brevity)))


def tune_on_themes(
    model: Trainable, labels: Sequence[Label], steps: int, learning_rate: float, seed: int
) -> None:
    """Tune `model` in place.

    Labels that are seen again and again get memorised. So past two passes, words are dropped at
    random, and the result is averaged with the starting weights.
    """
    texts_of: dict[str, list[str]] = defaultdict(list)
    themes_of: dict[str, set[str]] = defaultdict(set)
    for label in labels:
        texts_of[label.theme].append(label.text)
        themes_of[label.text].add(label.theme)
    groups = list(texts_of.values())
    # Large themes come up more often, but not in proportion. A lone example is only a negative.
    chances = np.sqrt([len(group) - 0.75 for group in groups])
    drawn = min(_THEMES_PER_BATCH, len(groups))
    random = np.random.default_rng(seed)
    repetitive = steps * _BATCH >= 2 * len(labels)

    def varied(text: str) -> str:
        return " ".join(word for word in text.split() if random.random() > _DROPPED_WORDS) or text

    def next_loss() -> Tensor:
        chosen = random.choice(len(groups), drawn, replace=False, p=chances / chances.sum())
        texts = [
            group[index]
            for group in (groups[theme] for theme in chosen)
            for index in random.choice(len(group), min(len(group), _BATCH // drawn), replace=False)
        ]
        shown = [varied(text) for text in texts] if repetitive else texts
        vectors = model.run(model.tokenizer.singles(shown, "document"))
        alike = torch.tensor([[bool(themes_of[a] & themes_of[b]) for b in texts] for a in texts])
        logits = similarities(vectors, vectors) / _TEMPERATURE
        return contrastive_loss(logits, alike.float().fill_diagonal_(0), ~alike)

    start = copy.deepcopy(model) if repetitive else None
    tune(model, next_loss, steps, learning_rate, "Tuning on themes")
    if start:
        average([model, start])
