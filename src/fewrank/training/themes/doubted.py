"""Finds the labels that a head contradicts when it has not seen them."""

import numpy as np

from fewrank.models.classifier import chances
from fewrank.records import Floats
from fewrank.training.themes.calibration import Trial
from fewrank.training.themes.head import HeadRecipe, folds_of

_SURE_OF_OTHER, _OWN_BELOW = 0.9, 0.03
# A head cannot know a theme from fewer, so its doubt would say nothing.
_FEWEST_LABELS = 4
_SHOWN = 15


def doubted_labels(
    recipe: HeadRecipe, vectors: Floats, targets: Floats
) -> list[tuple[int, int, int, float]]:
    """Each as its row, its theme, the likelier theme and that one's probability, surest first."""
    folds = folds_of(targets, 5)
    trial = Trial.run(recipe, vectors, targets, folds)
    found = chances(trial.scores * trial.sharpness(recipe.multi_label), recipe.multi_label)
    given, best = trial.targets.argmax(axis=1), found.max(axis=1)
    doubted = (best >= _SURE_OF_OTHER) & ((found * (trial.targets > 0)).max(axis=1) < _OWN_BELOW)
    doubted &= np.count_nonzero(targets, axis=0)[given] >= _FEWEST_LABELS
    rows = np.flatnonzero(folds >= 0)
    surest = [at for at in np.argsort(-best) if doubted[at]][:_SHOWN]
    return [(rows[at], given[at], found[at].argmax(), float(best[at])) for at in surest]
