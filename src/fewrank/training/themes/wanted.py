"""Orders unlabelled documents by how much their themes would teach."""

import numpy as np

from fewrank.records import Floats
from fewrank.training.themes.unlabelled import Unlabelled, doubt

# What a label leaves to be learned from each of that document's neighbours.
_LEFT_NEARBY = 0.3


def most_instructive(documents: Unlabelled, head: Floats, sizes: Floats, count: int) -> list[str]:
    """Doubtful documents in doubtful surroundings, those that may be of a thin theme first.

    `sizes` counts each theme's labels. Each choice counts as one more, and speaks for its
    neighbours, so that a batch is varied.
    """
    beliefs = documents.beliefs(head)
    themes, sizes = beliefs.argmax(axis=1), sizes.clip(min=1)
    worth = doubt(beliefs) * documents.smoothed(1 - beliefs.max(axis=1))
    waiting, chosen = np.ones(len(worth), bool), []
    for _ in range(min(count, len(worth))):
        best = int(np.where(waiting, worth / np.sqrt(sizes[themes]), -1).argmax())
        chosen.append(documents.ids[best])
        waiting[best] = False
        worth[documents.graph[[best]].indices] *= _LEFT_NEARBY
        sizes[themes[best]] += 1
    return chosen
