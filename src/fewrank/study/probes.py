"""Scores vectors, raw or whitened. A whitening never sees the rows that it is scored on."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
from scipy.stats import spearmanr

from fewrank.evaluation.metrics import ndcg
from fewrank.models.classifier import logits
from fewrank.models.whitening import unit
from fewrank.records import Floats, Query
from fewrank.training.themes.head import HeadRecipe, folds_of, hits, with_best_strength
from fewrank.training.whitening import fit_whitening

RAW = "none"


def whitener(vectors: Floats, whitening: str) -> Callable[[Floats], Floats]:
    return fit_whitening(vectors, whitening) if whitening != RAW else lambda rows: rows


def isoscore(vectors: Floats) -> float:
    """From 0, all variance in one direction, to 1, the same in each (Rudman et al., 2022)."""
    covariance = np.cov(vectors.T)
    spread = np.trace(covariance) ** 2 / max((covariance**2).sum(), 1e-30)
    return float((spread - 1) / (vectors.shape[1] - 1))


def probe_accuracy(vectors: Floats, targets: Floats, whitening: str, folds: int) -> float | None:
    """A linear head's cross-validated accuracy, with its regularization chosen inside each fold."""
    fold_of = folds_of(targets, folds)
    if (fold_of < 0).all():
        return None
    scores = np.zeros_like(targets)
    for fold in set(fold_of.tolist()) - {-1}:
        held = fold_of == fold
        mapped = whitener(vectors[~held], whitening)(vectors)
        mapped = mapped - mapped[~held].mean(axis=0)
        # One scale for every model, so that the same strengths suit them all.
        mapped /= np.sqrt((mapped[~held] ** 2).sum(axis=1).mean()) or 1
        recipe, _ = with_best_strength(HeadRecipe(False), mapped[~held], targets[~held])
        scores[held] = logits(recipe(mapped[~held], targets[~held]), mapped[held])
    return float(hits(scores[fold_of >= 0], targets[fold_of >= 0]).mean())


def pair_cosines(left: Floats, right: Floats, whitening: str, folds: int) -> Floats:
    """Each pair's cosine, under a whitening that was fitted on the other folds' texts."""
    fold_of, cosines = np.arange(len(left)) % folds, np.zeros(len(left), np.float32)
    for fold in set(fold_of.tolist()):
        held = fold_of == fold
        mapped = whitener(np.vstack([left[~held], right[~held]]), whitening)
        cosines[held] = (unit(mapped(left[held])) * unit(mapped(right[held]))).sum(axis=1)
    return cosines


def similarity_correlation(cosines: Floats, ratings: Sequence[float]) -> float:
    return float(np.nan_to_num(spearmanr(cosines, ratings).statistic))


def retrieval_ndcg(
    asked: Floats, documents: Floats, queries: Sequence[Query], ids: Sequence[str], whitening: str
) -> float:
    mapped = whitener(documents, whitening)
    rankings = np.argsort(-unit(mapped(asked)) @ unit(mapped(documents)).T)[:, :10]
    pairs = zip(rankings, queries, strict=True)
    return fmean(ndcg([ids[row] for row in ranking], query.grades) for ranking, query in pairs)
