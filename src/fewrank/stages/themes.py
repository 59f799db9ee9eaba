"""SetFit's first step: tunes the encoder on the labels, and chooses what else to learn from."""

from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.leaks import giveaway_columns
from fewrank.evaluation.steps import Step, as_set
from fewrank.models.network import WEIGHTS_FILE, ModelCard
from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Document, Floats, Label
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.stages.labelled import ThemeData, ThemePlan
from fewrank.stages.pretrained import Pretrained
from fewrank.storage import link_tree, read_json, read_records, stream_records, write_json
from fewrank.training.export.rounding import openings
from fewrank.training.themes.calibration import Trial, rehearsal
from fewrank.training.themes.columns import choose_columns, usable_columns
from fewrank.training.themes.head import HeadRecipe, with_best_strength
from fewrank.training.themes.labelled import Labelled
from fewrank.training.themes.sampling import sample_unlabelled
from fewrank.training.themes.trainer import (
    UNLABELLED,
    HeadTrainer,
    choose_balance,
    validate_unlabelled,
)
from fewrank.training.themes.unlabelled import Unlabelled, within_themes


def run(artifacts: Artifacts, params: Params) -> None:
    labels, setting = read_records(artifacts.training_labels, Label), params.themes.metadata
    if not labels:
        leave_empty(artifacts.theme_encoder, "There are no labels.")
        write_json(artifacts.theme_plan, {"steps": []})
        return
    labelled, giveaways = Labelled.of(labels, params.themes.multi_label), giveaway_columns(labels)
    _save_base(artifacts, labelled.texts)
    base = Encoder(artifacts.theme_base, artifacts.workspace.cache)
    columns, steps = choose_columns(labelled, base, setting, giveaways, params.seed)
    categorical = usable_columns(labelled, giveaways) if setting == "auto" else setting
    recipe = HeadRecipe(labelled.multi_label, balanced=True)
    plan = ThemePlan(recipe, columns, [name.casefold() for name in categorical], [])
    data = ThemeData(artifacts, labelled, {}, plan, params.seed)
    plan.recipe = with_best_strength(recipe, *data.sample)[0]
    trainer, balance = choose_balance(data.trainer(tuned=False), *data.sample)
    plan.recipe, steps = trainer.recipe, steps + balance
    # Without two texts of one theme there is nothing to pull together.
    if params.themes.steps and len(labelled.themes) < np.count_nonzero(labelled.targets):
        if trial := _tune(artifacts, params, replace(labelled, texts=data.texts), plan.recipe):
            plan.closeness = trial.closeness.tolist()
            plan.most_sharpness = trial.sharpness(labelled.multi_label)
    else:
        link_tree(artifacts.theme_base, artifacts.theme_encoder)
    (artifacts.theme_base / WEIGHTS_FILE).unlink(missing_ok=True)
    if artifacts.has_documents:
        steps.append(_try_unlabelled(data, trainer, params.themes.unlabelled))
        plan.uses_unlabelled = steps[-1].kept
    write_json(artifacts.theme_plan, {"plan": asdict(plan), "steps": [*map(vars, steps)]})


def _try_unlabelled(data: ThemeData, trainer: HeadTrainer, setting: bool | str) -> Step:
    """Save the documents that may be of a known theme. They are also the ones worth a label.

    As for the search, the corpus is read as it is now, and a few new documents retrain nothing.
    """
    artifacts = data.artifacts
    drawn = sample_unlabelled(stream_records(artifacts.documents, Document), data.labelled)
    texts = data.prefixed([each.text for each in drawn], [each.metadata for each in drawn])
    vectors = data.untuned.encode(texts, "document")
    near = np.flatnonzero(within_themes(vectors, trainer.labels(*data.sample)))
    counts = f"{len(near)} of the {len(drawn)} documents drawn lie near a theme"
    if not len(near):
        return Step(UNLABELLED, False, counts)
    ids, tuned = (
        [drawn[at].id for at in near],
        data.tuned.encode([texts[at] for at in near], "document"),
    )
    Unlabelled.of(ids, tuned).save(artifacts.unlabelled_tuned)
    untuned = Unlabelled.of(ids, vectors[near])
    untuned.save(artifacts.unlabelled_untuned)
    if isinstance(setting, bool):
        return as_set(UNLABELLED, setting)
    step = validate_unlabelled(replace(trainer, unlabelled=untuned), *data.sample)
    return replace(step, evidence=f"{step.evidence}; {counts}")


def _save_base(artifacts: Artifacts, texts: list[str]) -> None:
    """The search's encoder, unless the defaults have a better one for themes."""
    if not artifacts.encoder_for_themes.exists():
        link_tree(artifacts.base_encoder, artifacts.theme_base)
        return
    model = Pretrained(read_json(artifacts.encoder_for_themes)["name"])
    quantize = ModelCard.load(artifacts.base_encoder).precision == "int8"
    model.save(artifacts.theme_base, openings(texts), quantize)


def _tune(
    artifacts: Artifacts, params: Params, labelled: Labelled, recipe: HeadRecipe
) -> Trial | None:
    """Save the tuned encoder. With no label held out, return the outcome of a rehearsal."""
    from fewrank.training.export.saving import export_tuned
    from fewrank.training.themes.tuning import tuned_copy
    from fewrank.training.trainable import load_encoder

    base, held = load_encoder(artifacts.theme_base), labelled.held_out(params.seed)
    model = tuned_copy(base, labelled.labels(~held), params.themes, params.seed)
    export_tuned(model, artifacts.theme_encoder, artifacts.theme_base, labelled.texts)

    def tuned_without(unseen: NDArray[np.bool_]) -> Floats:
        tuned = tuned_copy(base, labelled.labels(~unseen), params.themes, params.seed)
        return tuned.outputs(base.tokenizer.singles(labelled.texts, "document"))

    return None if held.any() else rehearsal(tuned_without, recipe, labelled.targets)
