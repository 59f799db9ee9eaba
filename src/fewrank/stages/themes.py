"""SetFit's first step: tunes the encoder on the theme labels, behind any metadata that helps."""

from fewrank.evaluation.leaks import giveaway_columns
from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Label
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.storage import link_tree, read_records, write_json
from fewrank.training.columns import choose_columns
from fewrank.training.labelled import Labelled


def run(artifacts: Artifacts, params: Params) -> None:
    labels = read_records(artifacts.training_labels, Label)
    if not labels:
        leave_empty(artifacts.theme_encoder, "There are no labels.")
        write_json(artifacts.theme_plan, {"steps": []})
        return
    labelled = Labelled.of(labels, params.themes.multi_label)
    base = Encoder(artifacts.base_encoder, artifacts.workspace.cache)
    columns, steps = choose_columns(
        labelled, base, params.themes.metadata, giveaway_columns(labels), params.seed
    )
    texts = with_metadata(labelled.texts, labelled.metadata, columns, base.tokenizer)
    held = labelled.held_out(params.seed)
    seen = [
        Label(texts[row], labelled.themes[column])
        for row, column in zip(*labelled.targets.nonzero(), strict=True)
        if not held[row]
    ]
    # Without two texts of one theme there is nothing to pull together.
    if params.themes.steps and len(labelled.themes) < len(seen):
        _tune(artifacts, params, seen)
    else:
        link_tree(artifacts.base_encoder, artifacts.theme_encoder)
    plan = {"multi_label": labelled.multi_label, "columns": columns}
    write_json(artifacts.theme_plan, plan | {"steps": [vars(step) for step in steps]})


def _tune(artifacts: Artifacts, params: Params, labels: list[Label]) -> None:
    from fewrank.training.export import export_tuned
    from fewrank.training.pairs import sample_pairs, tune_on_pairs
    from fewrank.training.themes import automatic_steps, tune_on_themes
    from fewrank.training.trainable import load_encoder

    settings, texts = params.themes, [label.text for label in labels]
    model, steps = load_encoder(artifacts.base_encoder), settings.steps
    given = None if steps == "auto" else steps
    if settings.loss == "cosine":
        pairs = sample_pairs([label.theme for label in labels], settings.pairs, params.seed)
        tune_on_pairs(model, labels, pairs, given, settings.learning_rate)
    else:
        count = given or automatic_steps(texts)
        tune_on_themes(model, labels, count, settings.learning_rate, params.seed)
    export_tuned(model, artifacts.theme_encoder, artifacts.base_encoder, texts)
