"""Fits the head that is served, and calibrates it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.steps import Step, as_set, too_few_labels, validate_theme_step
from fewrank.models.classifier import Head
from fewrank.records import Floats
from fewrank.training.themes.calibration import Trial, centres
from fewrank.training.themes.head import (
    Examples,
    HeadRecipe,
    cross_validated_hits,
    validated_themes,
    with_best_strength,
)
from fewrank.training.themes.labelled import Labelled
from fewrank.training.whitening import AUTOMATIC_METHOD

_WHITENING = "Whitening for the classifier"


def choose_whitening(
    plain: HeadRecipe, setting: str, vectors: Floats, targets: Floats
) -> tuple[HeadRecipe, Step]:
    def best(method: str) -> tuple[HeadRecipe, NDArray[np.bool_]]:
        return with_best_strength(replace(plain, whitening=method), vectors, targets)

    if setting != "auto":
        return plain if setting == "none" else best(setting)[0], as_set(
            _WHITENING, setting != "none"
        )
    if not len(themes := validated_themes(targets)):
        return plain, too_few_labels(_WHITENING)
    whitened, found = best(AUTOMATIC_METHOD)
    without = cross_validated_hits(plain, vectors, targets)
    step = validate_theme_step(_WHITENING, found, without, themes)
    return whitened if step.kept else plain, step


def fit_head(
    recipe: HeadRecipe,
    labelled: Labelled,
    vectors: Floats,
    examples: Examples,
    trial: Trial,
    most_sharpness: float | None = None,
) -> Head:
    """`vectors` are those of the labels alone, and `examples` all that there is to learn from."""
    sharpness = min(trial.sharpness(labelled.multi_label), most_sharpness or np.inf)
    return Head(
        labelled.themes,
        recipe.fit(examples) * np.float32(sharpness),
        labelled.multi_label,
        familiar_from=trial.familiar_from(),
        centres=centres(vectors, labelled.targets),
    )
