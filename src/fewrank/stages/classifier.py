"""SetFit's second step: fits and calibrates the head on the tuned encoder."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewrank.errors import WorkspaceError
from fewrank.models.metadata import with_metadata
from fewrank.params import Params
from fewrank.records import Floats
from fewrank.stages.artifacts import Artifacts, leave_empty, write_steps
from fewrank.stages.labelled import ThemeData
from fewrank.storage import link_tree, write_json
from fewrank.training.themes.classifier import choose_recipe, fit_head, try_out
from fewrank.training.themes.head import names_describe_themes
from fewrank.training.themes.labelled import name_as_text

_BARE_EVERY = 4


def run(artifacts: Artifacts, params: Params) -> None:
    data = ThemeData.open(artifacts, params.seed)
    if data is None:
        leave_empty(artifacts.classifier, "There are no labels.")
        write_steps(artifacts.classifier_steps, [])
        return
    labelled, vectors = data.labelled, data.tuned.encode(data.texts, "document")
    recipe, step = choose_recipe(labelled.multi_label, params.classifier.whitening, *data.sample)
    held = labelled.held_out(params.seed)
    trial = try_out(recipe, (vectors, labelled.targets), held, data.sample)
    if data.closeness:
        trial = replace(trial, closeness=np.array(data.closeness, np.float32))
    head = fit_head(recipe, labelled, vectors, list(_further(artifacts, data, vectors)), trial)
    link_tree(artifacts.theme_encoder, artifacts.classifier)
    replace(head, parents=data.parents, columns=data.columns).save(artifacts.classifier)
    write_steps(artifacts.classifier_steps, [step])
    pairs = [
        [labelled.themes[found if targets[found] else targets.argmax()], labelled.themes[found]]
        for targets, found in zip(trial.targets, trial.scores.argmax(axis=1), strict=True)
    ]
    validation = {"recipe": vars(recipe), "tuned": bool(held.any()), "pairs": pairs}
    write_json(artifacts.theme_validation, validation)


def _further(
    artifacts: Artifacts, data: ThemeData, vectors: Floats
) -> Iterator[tuple[Floats, Floats]]:
    labelled = data.labelled

    def without_metadata(texts: list[str]) -> Floats:
        bare = with_metadata(texts, [{}] * len(texts), data.columns, data.tuned.tokenizer)
        return data.tuned.encode(bare, "document")

    names = without_metadata([name_as_text(name) for name in labelled.themes])
    if names_describe_themes(names, vectors, labelled.targets):
        yield names, np.eye(len(names), dtype=np.float32)
    if data.columns:
        # A text may be classified without the metadata that the labels had.
        yield without_metadata(labelled.texts[::_BARE_EVERY]), labelled.targets[::_BARE_EVERY]
    if artifacts.hallucinated.exists():
        with np.load(artifacts.hallucinated) as made:
            if made["encoder"] != data.tuned.card.fingerprint:
                raise WorkspaceError("The hallucinated vectors are another encoder's. Run again.")
            yield made["vectors"], made["targets"]
