"""Generates sentence vectors for the themes that have few labels."""

import numpy as np

from fewrank.evaluation.steps import Step, as_set
from fewrank.params import Params
from fewrank.stages.artifacts import Artifacts, write_steps
from fewrank.stages.labelled import ThemeData
from fewrank.training.hallucination.thin_themes import (
    STEP,
    hallucinate,
    validate_hallucination,
    wanted_themes,
)
from fewrank.training.themes.head import HeadRecipe


def run(artifacts: Artifacts, params: Params) -> None:
    data, settings = ThemeData.open(artifacts, params.seed), params.hallucinate
    if data is None:
        write_steps(artifacts.hallucinate_steps, [])
        return
    recipe, targets = HeadRecipe(data.labelled.multi_label), data.labelled.targets
    if not len(wanted_themes(targets, settings.fill_to)):
        step = Step(STEP, False, f"every theme has {settings.fill_to} labels or more")
    elif settings.use == "auto":
        step = validate_hallucination(recipe, *data.sample, settings.fill_to, params.seed)
    else:
        step = as_set(STEP, settings.use)
    write_steps(artifacts.hallucinate_steps, [step])
    if step.kept:
        real = data.tuned.encode(data.texts, "document")
        vectors, soft = hallucinate(recipe, real, targets, settings.fill_to, params.seed)
        encoder = data.tuned.card.fingerprint
        np.savez(artifacts.hallucinated, vectors=vectors, targets=soft, encoder=encoder)
