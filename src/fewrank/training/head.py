"""SetFit's second step: a logistic head, with its regularization chosen by cross-validation."""

import random
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from fewrank.models.classifier import Head
from fewrank.records import Floats

# Values of C, the inverse regularization, and the one to take where there is too little to choose.
_STRENGTHS = (3.0, 10.0, 30.0, 100.0)
_USUAL_STRENGTH = 30.0
_FOLDS = 3
_SAMPLE = 2000


def fit_head(vectors: Floats, themes: Sequence[str], strength: float) -> Head:
    model = _fit(vectors, np.array(themes), strength)
    weights = np.vstack([model.coef_.T, model.intercept_])
    if len(model.classes_) == 2:
        # For two classes scikit-learn keeps only the second one's logit.
        weights = np.hstack([np.zeros_like(weights), weights])
    return Head(model.classes_.tolist(), weights.astype(np.float32))


def selection_sample(count: int, seed: int) -> list[int]:
    """The labels on which to choose the regularization."""
    return random.Random(seed).sample(range(count), min(count, _SAMPLE))


def choose_strength(vectors: Floats, themes: Sequence[str]) -> float:
    """The C with the lowest held-out log loss.

    Pass vectors of the untuned encoder: the tuned one has seen every label, so any fold of its
    vectors looks easy.
    """
    targets = np.array(themes)
    folds = np.argsort(np.argsort(targets, kind="stable")) % _FOLDS
    losses = np.zeros(len(_STRENGTHS))
    for fold in range(_FOLDS):
        seen = folds != fold
        # A theme with one example cannot be on both sides.
        held = ~seen & np.isin(targets, targets[seen])
        if not held.any() or len(set(targets[seen])) < 2:
            continue
        for position, strength in enumerate(_STRENGTHS):
            model = _fit(vectors[seen], targets[seen], strength)
            truth = targets[held, None] == model.classes_
            losses[position] -= np.log(model.predict_proba(vectors[held])[truth] + 1e-9).sum()
    return _STRENGTHS[losses.argmin()] if losses.any() else _USUAL_STRENGTH


def names_describe_themes(name_vectors: Floats, vectors: Floats, themes: Sequence[str]) -> bool:
    """Whether the themes' names, in sorted order, classify the labels far better than chance.

    A name like "card arrival" is then one more example for the head. One like "T46" is not.
    """
    names, numbers = np.unique(themes, return_inverse=True)
    hits = (vectors @ name_vectors.T).argmax(axis=1) == numbers
    recall = float(np.mean(np.bincount(numbers, hits) / np.bincount(numbers)))
    return recall > 0.25 + 0.75 / len(names)


def _fit(vectors: Floats, targets: NDArray[np.str_], strength: float) -> LogisticRegression:
    # scikit-learn takes many rare themes for a regression target and says so.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return LogisticRegression(C=strength, max_iter=300).fit(vectors, targets)
