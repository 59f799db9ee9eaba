"""SetFit's first step: tunes the encoder on the theme labels, behind any metadata that helps."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.leaks import giveaway_columns
from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Floats, Label
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.storage import link_tree, read_json, read_records, write_json
from fewrank.training.themes.calibration import out_of_fold_closeness
from fewrank.training.themes.columns import choose_columns
from fewrank.training.themes.labelled import Labelled


def run(artifacts: Artifacts, params: Params) -> None:
    labels = read_records(artifacts.training_labels, Label)
    if not labels:
        leave_empty(artifacts.theme_encoder, "There are no labels.")
        write_json(artifacts.theme_plan, {"steps": []})
        return
    labelled = Labelled.of(labels, params.themes.multi_label)
    _save_base(artifacts, labelled.texts)
    base = Encoder(artifacts.theme_base, artifacts.workspace.cache)
    columns, steps = choose_columns(
        labelled, base, params.themes.metadata, giveaway_columns(labels), params.seed
    )
    texts = with_metadata(labelled.texts, labelled.metadata, columns, base.tokenizer)
    closeness = []
    # Without two texts of one theme there is nothing to pull together.
    if params.themes.steps and len(labelled.themes) < np.count_nonzero(labelled.targets):
        closeness = _tune(artifacts, params, replace(labelled, texts=texts))
    else:
        link_tree(artifacts.theme_base, artifacts.theme_encoder)
    plan = {"multi_label": labelled.multi_label, "columns": columns, "closeness": closeness}
    write_json(artifacts.theme_plan, plan | {"steps": [vars(step) for step in steps]})


def _save_base(artifacts: Artifacts, texts: list[str]) -> None:
    """The search's encoder, unless the defaults have a better one for themes."""
    if not artifacts.encoder_for_themes.exists():
        link_tree(artifacts.base_encoder, artifacts.theme_base)
        return

    from fewrank.training.export.saving import export_tuned
    from fewrank.training.trainable import load_encoder

    model = load_encoder(read_json(artifacts.encoder_for_themes)["name"])
    export_tuned(model, artifacts.theme_base, artifacts.base_encoder, texts)


def _tune(artifacts: Artifacts, params: Params, labelled: Labelled) -> list[float]:
    """Save the tuned encoder. With no label held out, return the closeness of a rehearsal."""
    from fewrank.training.export.saving import export_tuned
    from fewrank.training.themes.tuning import tuned_copy
    from fewrank.training.trainable import load_encoder

    base, held = load_encoder(artifacts.theme_base), labelled.held_out(params.seed)
    model = tuned_copy(base, labelled.labels(~held), params.themes, params.seed)
    export_tuned(model, artifacts.theme_encoder, artifacts.theme_base, labelled.texts)

    def tuned_without(unseen: NDArray[np.bool_]) -> Floats:
        rehearsal = tuned_copy(base, labelled.labels(~unseen), params.themes, params.seed)
        return rehearsal.outputs(base.tokenizer.singles(labelled.texts, "document"))

    return [] if held.any() else out_of_fold_closeness(tuned_without, labelled.targets)
