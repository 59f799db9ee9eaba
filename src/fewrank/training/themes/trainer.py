"""Gathers what a head learns from beside the labels, and validates each addition."""

from dataclasses import dataclass, replace

import numpy as np

from fewrank.evaluation.steps import Step, too_few_labels, validate_theme_step
from fewrank.records import Floats
from fewrank.training.themes.head import (
    Examples,
    HeadRecipe,
    cross_validated_hits,
    names_describe_themes,
    validated_themes,
)
from fewrank.training.themes.unlabelled import Unlabelled

UNLABELLED = "Learning from unlabelled documents"
_BALANCED = "Equal weight for thin themes"


@dataclass(frozen=True)
class HeadTrainer:
    """Fits heads for one encoder. `names` has a vector for each theme, or none at all."""

    recipe: HeadRecipe
    names: Examples
    unlabelled: Unlabelled | None = None

    def __call__(self, vectors: Floats, targets: Floats) -> Floats:
        return self.recipe.fit(self.examples(vectors, targets))

    def labels(self, vectors: Floats, targets: Floats) -> Examples:
        return self.recipe.weighed(Examples.of(vectors, targets) + self.names)

    def examples(self, vectors: Floats, targets: Floats) -> Examples:
        """The labels, the names, and the guesses that a head of those makes."""
        known = self.labels(vectors, targets)
        if self.unlabelled is None:
            return known
        return known + self.unlabelled.guesses(self.recipe.fit(known), self.recipe.multi_label)


def names_as_examples(names: Floats, vectors: Floats, targets: Floats) -> Examples:
    count = len(names) * names_describe_themes(names, vectors, targets)
    return Examples.of(names[:count], np.eye(len(names), dtype=np.float32)[:count])


def choose_balance(
    trainer: HeadTrainer, vectors: Floats, targets: Floats
) -> tuple[HeadTrainer, list[Step]]:
    """Themes weigh the same unless that is shown to lose.

    It needs no proof, since the themes that gain most have too few labels to give any.
    """
    even, plain = (
        replace(trainer, recipe=replace(trainer.recipe, balanced=x)) for x in (True, False)
    )
    sizes, themes = targets.sum(axis=0), validated_themes(targets)
    if sizes.max() == sizes.min() or not len(themes):
        return even, []
    found, without = (cross_validated_hits(each, vectors, targets) for each in (even, plain))
    kept = not validate_theme_step("", without, found, themes).kept
    step = replace(validate_theme_step(_BALANCED, found, without, themes), kept=kept)
    return even if kept else plain, [step]


def validate_unlabelled(trainer: HeadTrainer, vectors: Floats, targets: Floats) -> Step:
    """The labels that judge it take no part in the guessing, not even as unlabelled texts."""
    if not len(themes := validated_themes(targets)):
        return too_few_labels(UNLABELLED)
    trainers = trainer, replace(trainer, unlabelled=None)
    found, without = (cross_validated_hits(each, vectors, targets) for each in trainers)
    return validate_theme_step(UNLABELLED, found, without, themes, errors=0.5)
