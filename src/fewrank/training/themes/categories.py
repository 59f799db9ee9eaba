"""Learns what metadata values add to the text's verdict, such as a court's usual themes.

They are fitted to the mistakes on texts that the head had not seen. Beside a tuned encoder's own
training texts, which it never mistakes, they would learn nothing.
"""

from collections import Counter
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import lil_array

from fewrank.evaluation.steps import Step, validate_theme_step
from fewrank.models.categories import Metadata, Offsets, categories_of, with_offsets
from fewrank.models.classifier import chances
from fewrank.records import Floats
from fewrank.training.themes.head import Examples, HeadRecipe, folds_of, hits, log_loss

_MOST_CATEGORIES = 1000
_STRENGTH = 0.2


def choose_offsets(
    recipe: HeadRecipe, scores: Floats, targets: Floats, metadata: Metadata
) -> tuple[Offsets, list[Step]]:
    """`scores` are out-of-fold logits. There are no offsets unless they gain on further folds."""

    def fitted(rows: NDArray[np.bool_]) -> Offsets:
        examples = recipe.weighed(Examples.of(scores[rows], targets[rows]))
        return _fit(examples, [*compress(metadata, rows)], recipe.multi_label)

    if not len(scores) or not (offsets := fitted(np.ones(len(scores), bool))):
        return {}, []
    # Not the three folds that gave the scores.
    folds, found = folds_of(targets, 5), scores.copy()
    for held in (folds == fold for fold in set(folds.tolist()) - {-1}):
        found[held] = with_offsets(scores, metadata, fitted(~held))[held]
    columns = ", ".join(sorted({category.partition("=")[0] for category in offsets}))
    name, themes = f"Metadata as inputs of the head ({columns})", targets.argmax(axis=1)
    step = validate_theme_step(name, hits(found, targets), hits(scores, targets), themes)
    return offsets if step.kept else {}, [step]


def _fit(examples: Examples, metadata: Metadata, multi_label: bool) -> Offsets:
    """Ridge logistic regression, in which the examples' vectors are logits that stay fixed."""
    rows = [categories_of(each) for each in metadata]
    counts = Counter(category for row in rows for category in row)
    known = [name for name, count in counts.most_common(_MOST_CATEGORIES) if count > 1]
    if not known:
        return {}
    places, table = {name: at for at, name in enumerate(known)}, lil_array((len(rows), len(known)))
    for number, row in enumerate(rows):
        table[number, [places[name] for name in row if name in places]] = 1
    inputs, shape = table.tocsr(), (len(known), examples.targets.shape[1])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        found = chances(examples.vectors + inputs @ flat.reshape(shape), multi_label)
        errors = (found - examples.targets) * examples.weights[:, None]
        mistakes = examples.weights @ log_loss(found, examples.targets, multi_label)
        gradient = (inputs.T @ errors).ravel() + flat / _STRENGTH
        return float(mistakes + flat @ flat / (2 * _STRENGTH)), gradient

    start = np.zeros(shape).ravel()
    solved = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return dict(zip(known, solved.reshape(shape).round(4).tolist(), strict=True))
