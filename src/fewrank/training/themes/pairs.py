"""SetFit as published: sampled pairs of texts under a cosine loss."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fewrank.errors import ParamsError
from fewrank.records import Label, Rows
from fewrank.training.loop import tune
from fewrank.training.trainable import Trainable

_BATCH = 16
_MOST_ENUMERATED = 5000


def sample_pairs(themes: Sequence[str], sampling: int | str, seed: int) -> Rows:
    """Shuffled pairs of positions, shaped (pairs, 2). No text is paired with itself.

    A number draws that many partners of each kind for each text. A name shuffles all positive
    and all negative pairs, and cycles each list up to its quota.
    """
    random, numbers = np.random.default_rng(seed), np.unique(themes, return_inverse=True)[1]
    if isinstance(sampling, int):
        pairs = []
        for at, number in enumerate(numbers):
            alike = numbers == number
            unlike, alike[at] = ~alike, False
            for partners in filter(len, map(np.flatnonzero, (alike, unlike))):
                pairs += [(at, other) for other in random.choice(partners, sampling)]
        return random.permutation(np.array(pairs))
    if len(themes) > _MOST_ENUMERATED:
        raise ParamsError(
            f"themes.pairs is {sampling}, which lists every pair and takes at most "
            f"{_MOST_ENUMERATED:,} labels. Set it to a number of iterations, such as 20."
        )
    every = random.permutation(np.stack(np.triu_indices(len(themes), 1), axis=1))
    if sampling == "unique":
        return every
    alike = numbers[every[:, 0]] == numbers[every[:, 1]]
    quota = (max if sampling == "oversampling" else min)(alike.sum(), (~alike).sum())
    kinds = [np.resize(every[kind], (quota, 2)) for kind in (alike, ~alike)]
    return random.permutation(np.concatenate(kinds))


def tune_on_pairs(
    model: Trainable, labels: Sequence[Label], pairs: Rows, steps: int | None, learning_rate: float
) -> None:
    """One pass over the pairs, unless `steps` is given. Any shared theme makes a pair alike."""
    themes_of: dict[str, set[str]] = {}
    for label in labels:
        themes_of.setdefault(label.text, set()).add(label.theme)
    steps = steps or math.ceil(len(pairs) / _BATCH)
    batches = iter(np.resize(pairs, (steps, _BATCH, 2)))

    def next_loss() -> Tensor:
        batch = [[labels[at].text for at in pair] for pair in next(batches)]
        texts = [text for pair in batch for text in pair]
        vectors = model.run(model.tokenizer.singles(texts, "document"))
        wanted = torch.tensor([float(bool(themes_of[a] & themes_of[b])) for a, b in batch])
        cosines = (vectors[::2] * vectors[1::2]).sum(dim=1)
        return torch.nn.functional.mse_loss(cosines, wanted.to(cosines.device))

    tune(model, next_loss, steps, learning_rate, "Tuning on pairs")
