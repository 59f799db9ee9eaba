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


def run(artifacts: Artifacts, params: Params) -> None:
    data, settings = ThemeData.open(artifacts, params.seed), params.hallucinate
    if data is None:
        write_steps(artifacts.hallucinate_steps, [])
        return
    targets, fill_to = data.labelled.targets, settings.fill_to
    if not len(wanted := wanted_themes(targets, fill_to)):
        step = Step(STEP, False, f"every theme has {fill_to} labels or more")
    elif settings.use == "auto":
        step = validate_hallucination(data.trainer(tuned=False), *data.sample, fill_to, params.seed)
    else:
        step = as_set(STEP, settings.use)
    write_steps(artifacts.hallucinate_steps, [step])
    if step.kept:
        examples = data.trainer(tuned=True).examples(data.vectors, targets)
        made = hallucinate(data.plan.recipe, examples, wanted, params.seed)
        np.savez(artifacts.hallucinated, encoder=data.tuned.card.fingerprint, **vars(made))
