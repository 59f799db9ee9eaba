"""Makes a head's probabilities mean what they say, and finds where its themes end."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from fewrank.models.classifier import chances
from fewrank.models.whitening import unit
from fewrank.records import Floats, Rows
from fewrank.training.themes.head import Fit, folds_of, log_loss, out_of_fold

_UNFAMILIAR_SHARE = 0.05
_FEWEST_TEXTS = 12


@dataclass(frozen=True)
class Trial:
    """What heads made of texts that they had not seen. `closeness` is to the nearest theme."""

    scores: Floats
    targets: Floats
    closeness: Floats

    @classmethod
    def run(cls, fit: Fit, vectors: Floats, targets: Floats, folds: Rows) -> "Trial":
        """Rows of fold -1 only train."""

        def nearest_centre(seen: Floats, seen_targets: Floats) -> Floats:
            return np.pad(centres(seen, seen_targets).T, ((0, 1), (0, 0)))

        scores, cosines = (out_of_fold(x, vectors, targets, folds) for x in (fit, nearest_centre))
        return cls(scores, targets[folds >= 0], cosines.max(axis=1))

    def sharpness(self, multi_label: bool) -> float:
        """The factor for logits with the lowest log loss (Guo et al., 2017), drawn towards one."""

        def loss(exponent: float) -> float:
            found = chances(self.scores * np.exp(exponent), multi_label)
            return float(log_loss(found, self.targets, multi_label).sum() + 2 * exponent**2)

        return float(np.exp(minimize_scalar(loss, bounds=(-2, 1.2)).x))

    def familiar_from(self) -> float:
        if len(self.closeness) < _FEWEST_TEXTS:
            return -1.0
        return float(np.quantile(self.closeness, _UNFAMILIAR_SHARE))


def rehearsal(
    tuned_without: Callable[[NDArray[np.bool_]], Floats], fit: Fit, targets: Floats
) -> Trial | None:
    """How unseen texts fare after tuning, where no label can be spared for good.

    `tuned_without` gives every text's vector, from an encoder that was not tuned on those marked.
    """
    folds, trials = folds_of(targets), list[Trial]()
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        trials.append(Trial.run(fit, tuned_without(held), targets, np.where(held, 0, -1)))
        if sum(len(trial.scores) for trial in trials) >= _FEWEST_TEXTS:
            break
    columns = zip(*(vars(trial).values() for trial in trials), strict=True)
    return Trial(*map(np.concatenate, columns)) if trials else None


def centres(vectors: Floats, targets: Floats) -> Floats:
    return unit(targets.T @ vectors)
