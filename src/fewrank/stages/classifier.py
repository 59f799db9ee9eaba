"""SetFit's second step: fits and calibrates the head on the tuned encoder."""

from dataclasses import replace

import numpy as np

from fewrank.errors import WorkspaceError
from fewrank.evaluation.steps import Step
from fewrank.models.categories import Offsets
from fewrank.models.classifier import save_wanted
from fewrank.params import Params
from fewrank.stages.artifacts import Artifacts, leave_empty, write_steps
from fewrank.stages.labelled import ThemeData
from fewrank.storage import link_tree, write_json
from fewrank.training.themes.calibration import Trial
from fewrank.training.themes.categories import choose_offsets
from fewrank.training.themes.classifier import choose_whitening, fit_head
from fewrank.training.themes.head import Examples, folds_of
from fewrank.training.themes.trainer import HeadTrainer
from fewrank.training.themes.unlabelled import Unlabelled
from fewrank.training.themes.wanted import most_instructive

_BARE_EVERY = 4
_WANTED = 500


def run(artifacts: Artifacts, params: Params) -> None:
    data = ThemeData.open(artifacts, params.seed)
    if data is None:
        leave_empty(artifacts.classifier, "There are no labels.")
        write_steps(artifacts.classifier_steps, [])
        return
    labelled, plan = data.labelled, data.plan
    recipe, step = choose_whitening(plan.recipe, params.classifier.whitening, *data.sample)
    data.plan = replace(plan, recipe=recipe)
    trainer, held = data.trainer(tuned=True), labelled.held_out(params.seed)
    if held.any():
        trial = Trial.run(trainer, data.vectors, labelled.targets, np.where(held, 0, -1))
    else:
        trial = data.cross_validated
    if plan.closeness:
        trial = replace(trial, closeness=np.array(plan.closeness, np.float32))
    offsets, steps = _offsets(data)
    # The rehearsal says nothing of a head with other inputs than its own.
    most = plan.most_sharpness if recipe == plan.recipe and not plan.uses_unlabelled else None
    head = fit_head(recipe, labelled, data.vectors, _examples(data, trainer), trial, most)
    link_tree(artifacts.theme_encoder, artifacts.classifier)
    head = replace(head, parents=data.parents, columns=plan.columns, offsets=offsets)
    head.save(artifacts.classifier)
    if artifacts.unlabelled_tuned.exists():
        save_wanted(artifacts.classifier, _wanted(data, trainer))
    write_steps(artifacts.classifier_steps, [step, *steps])
    pairs = [
        [labelled.themes[found if targets[found] else targets.argmax()], labelled.themes[found]]
        for targets, found in zip(trial.targets, trial.scores.argmax(axis=1), strict=True)
    ]
    validation = {"recipe": vars(recipe), "tuned": bool(held.any()), "pairs": pairs}
    write_json(artifacts.theme_validation, validation)


def _examples(data: ThemeData, trainer: HeadTrainer) -> Examples:
    labelled = data.labelled
    examples = trainer.examples(data.vectors, labelled.targets)
    if data.plan.columns:
        # A text may be classified without the metadata that the labels had.
        bare = data.tuned.encode(data.prefixed(labelled.texts[::_BARE_EVERY]), "document")
        examples += Examples.of(bare, labelled.targets[::_BARE_EVERY])
    if data.artifacts.hallucinated.exists():
        with np.load(data.artifacts.hallucinated) as made:
            if made["encoder"] != data.tuned.card.fingerprint:
                raise WorkspaceError("The hallucinated vectors are another encoder's. Run again.")
            examples += Examples(made["vectors"], made["targets"], made["weights"])
    return examples


def _offsets(data: ThemeData) -> tuple[Offsets, list[Step]]:
    if not data.plan.categorical:
        return {}, []
    trial, labelled = data.cross_validated, data.labelled
    rows = labelled.sample(data.seed)[folds_of(data.sample[1]) >= 0]
    metadata = [
        {name: value for name, value in row.items() if name.casefold() in data.plan.categorical}
        for row in (labelled.metadata[at] for at in rows)
    ]
    scores = trial.scores * trial.sharpness(labelled.multi_label)
    return choose_offsets(data.plan.recipe, scores, trial.targets, metadata)


def _wanted(data: ThemeData, trainer: HeadTrainer) -> list[str]:
    targets, documents = data.labelled.targets, Unlabelled.load(data.artifacts.unlabelled_tuned)
    head = trainer.recipe.fit(trainer.labels(data.vectors, targets))
    return most_instructive(documents, head, targets.sum(axis=0), _WANTED)
