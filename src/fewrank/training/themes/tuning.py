"""SetFit's first step (Tunstall et al., 2022): pull texts of one theme together.

The paper encodes sampled pairs. Here each text is encoded once a step, and every pair within the
batch counts.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fewrank.params import Themes
from fewrank.records import Label
from fewrank.training.loop import average, contrastive_loss, similarities, tune
from fewrank.training.themes.labelled import name_as_text
from fewrank.training.themes.pairs import sample_pairs, tune_on_pairs
from fewrank.training.trainable import Trainable

_TEMPERATURE = 0.1
_BATCH = 48
_DROPPED_WORDS = 0.15
_THEMES_PER_BATCH = 16
# So few themes are often a distinction that the encoder does not make yet, such as a tone. It has
# to move further, and has the room to set every theme at right angles to the others.
_FEW_THEMES = 8
_USUAL_LAYERS = 12


def tuned_copy(base: Trainable, labels: Sequence[Label], settings: Themes, seed: int) -> Trainable:
    model, rate = copy.deepcopy(base), settings.learning_rate
    steps = None if settings.steps == "auto" else settings.steps
    if settings.loss == "cosine":
        pairs = sample_pairs([label.theme for label in labels], settings.pairs, seed)
        tune_on_pairs(model, labels, pairs, steps, rate)
    else:
        tune_on_themes(model, labels, steps or automatic_steps(labels), rate, seed)
    return model


def automatic_steps(labels: Sequence[Label]) -> int:
    """More for more texts, and for short ones, each of which teaches less and costs less."""
    brevity = np.clip(160 * len(labels) / sum(len(label.text) for label in labels), 1, 2.5)
    return min(300, round(1.2 * len(labels) ** 0.5 * (1 if _are_few(labels) else float(brevity))))


def tune_on_themes(
    model: Trainable, labels: Sequence[Label], steps: int, learning_rate: float, seed: int
) -> None:
    """Tune `model` in place.

    Few themes get the paper's cosine loss, at a rate that falls with the model's depth, and each
    name is one more text. Many get a supervised contrastive loss (Khosla et al., 2020), and are
    kept from being memorised: past two passes, words are dropped at random, and the result is
    averaged with the starting weights.
    """
    texts_of: dict[str, list[str]] = defaultdict(list)
    themes_of: dict[str, set[str]] = defaultdict(set)
    few = _are_few(labels)
    names = [Label(name_as_text(x), x) for x in sorted({label.theme for label in labels}) if few]
    for label in (*labels, *names):
        texts_of[label.theme].append(label.text)
        themes_of[label.text].add(label.theme)
    groups = list(texts_of.values())
    # Large themes come up more often, but not in proportion. A lone example is only a negative.
    chances = np.sqrt([len(group) - 0.75 for group in groups])
    drawn = min(_THEMES_PER_BATCH, len(groups))
    random = np.random.default_rng(seed)
    repetitive = not few and steps * _BATCH >= 2 * len(labels)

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
        cosines, gains = similarities(vectors, vectors), alike.float().fill_diagonal_(0)
        if few:
            return _cosine_loss(cosines, gains > 0, ~alike)
        return contrastive_loss(cosines / _TEMPERATURE, gains, ~alike)

    start = copy.deepcopy(model) if repetitive else None
    if few:
        learning_rate *= min(2, _USUAL_LAYERS / model.config.num_hidden_layers)
    tune(model, next_loss, steps, learning_rate, "Tuning on themes")
    if start:
        average([model, start])


def _cosine_loss(cosines: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Both kinds of pair weigh the same, as when the paper samples as many of each."""
    misses = (1 - cosines[positive], cosines[negative])
    return torch.stack([each.square().mean() for each in misses if len(each)]).mean()


def _are_few(labels: Sequence[Label]) -> bool:
    return len({label.theme for label in labels}) <= _FEW_THEMES
