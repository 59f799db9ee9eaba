"""Fills thin themes with hallucinated sentence vectors: the cheap mode of EmbedHalluc."""

import numpy as np

from fewrank.evaluation.steps import Step, validate_theme_step
from fewrank.models.classifier import chances, logits
from fewrank.models.whitening import unit
from fewrank.records import Floats, Rows
from fewrank.training.themes.head import HeadRecipe, folds_of, hits, out_of_fold, with_best_strength

STEP = "Hallucinated examples for thin themes"
TEACHER_TEMPERATURE = 0.4


def wanted_themes(targets: Floats, fill_to: int) -> Rows:
    """The theme of each example that is lacking."""
    sizes = np.bincount(targets.argmax(axis=1))
    return np.arange(len(sizes)).repeat(np.where(sizes > 0, fill_to - sizes, 0).clip(min=0))


def hallucinate(
    recipe: HeadRecipe, vectors: Floats, targets: Floats, fill_to: int, seed: int
) -> tuple[Floats, Floats]:
    """New vectors, with the soft targets of a teacher that was fitted on the real ones."""
    import torch

    from fewrank.training.hallucination.generator import Hallucinator

    generate = Hallucinator(torch.tensor(vectors), torch.tensor(targets.argmax(axis=1)), seed)
    made = unit(generate(torch.tensor(wanted_themes(targets, fill_to))).numpy())
    scores = logits(recipe(vectors, targets), made)
    return made, chances(scores / TEACHER_TEMPERATURE, recipe.multi_label)


def validate_hallucination(
    recipe: HeadRecipe, vectors: Floats, targets: Floats, fill_to: int, seed: int
) -> Step:
    """Each fold gets a generator of its own, which never sees the labels that judge it."""

    def filled(seen: Floats, seen_targets: Floats) -> Floats:
        made, soft = hallucinate(recipe, seen, seen_targets, fill_to, seed)
        return recipe(np.vstack([seen, made]), np.vstack([seen_targets, soft]))

    recipe, without = with_best_strength(recipe, vectors, targets)
    if not len(without):
        return Step(STEP, False, "not validated: no theme has two labels")
    folds = folds_of(targets)
    found, own = without.copy(), folds[folds >= 0]
    for fold in np.unique(own):
        scores = out_of_fold(filled, vectors, targets, np.where(folds == fold, 0, -1))
        found[own == fold] = hits(scores, targets[folds == fold])
        tried = found[own <= fold], without[own <= fold]
        # Once it is not ahead, the further generators are not worth their time.
        if tried[0].sum() <= tried[1].sum():
            break
    return validate_theme_step(STEP, *tried)
