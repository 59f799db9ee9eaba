"""Fits the head that is served: on real, named and hallucinated examples, and calibrated."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.steps import Step, as_set, validate_theme_step
from fewrank.models.classifier import Head
from fewrank.records import Floats
from fewrank.training.themes.calibration import Trial, centres
from fewrank.training.themes.head import HeadRecipe, folds_of, with_best_strength
from fewrank.training.themes.labelled import Labelled
from fewrank.training.whitening import AUTOMATIC_METHOD

_WHITENING = "Whitening for the classifier"


def choose_recipe(
    multi_label: bool, whitening: str, vectors: Floats, targets: Floats
) -> tuple[HeadRecipe, Step]:
    def best(method: str) -> tuple[HeadRecipe, NDArray[np.bool_]]:
        return with_best_strength(HeadRecipe(multi_label, whitening=method), vectors, targets)

    if whitening != "auto":
        return best(whitening)[0], as_set(_WHITENING, whitening != "none")
    plain, without = best("none")
    if not len(without):
        return plain, Step(_WHITENING, False, "not validated: no theme has two labels")
    whitened, found = best(AUTOMATIC_METHOD)
    step = validate_theme_step(_WHITENING, found, without)
    return whitened if step.kept else plain, step


def try_out(
    recipe: HeadRecipe,
    tuned: tuple[Floats, Floats],
    held: NDArray[np.bool_],
    untuned: tuple[Floats, Floats],
) -> Trial:
    """On the labels `held` out of tuning, or else by cross-validating the untuned encoder."""
    if held.any():
        return Trial.run(recipe, *tuned, np.where(held, 0, -1))
    return Trial.run(recipe, *untuned, folds_of(untuned[1]))


def fit_head(
    recipe: HeadRecipe,
    labelled: Labelled,
    vectors: Floats,
    further: Sequence[tuple[Floats, Floats]],
    trial: Trial,
) -> Head:
    """`further` are more vectors to learn from, each with its targets."""
    inputs, targets = map(np.vstack, zip((vectors, labelled.targets), *further, strict=True))
    return Head(
        labelled.themes,
        recipe(inputs, targets) * np.float32(trial.sharpness(labelled.multi_label)),
        labelled.multi_label,
        familiar_from=trial.familiar_from(),
        centres=centres(vectors, labelled.targets),
    )
