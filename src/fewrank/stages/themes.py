"""SetFit: tunes the encoder on the theme labels, then fits a head."""

import numpy as np

from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Label
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.storage import link_tree, read_records


def run(artifacts: Artifacts, params: Params) -> None:
    labels = read_records(artifacts.training_labels, Label)
    if not labels:
        leave_empty(artifacts.classifier, "There are no labels.")
        return

    from fewrank.training.export import export_tuned
    from fewrank.training.head import (
        choose_strength,
        fit_head,
        names_describe_themes,
        selection_sample,
    )
    from fewrank.training.themes import automatic_steps, tune_on_themes
    from fewrank.training.trainable import load_encoder

    texts, themes = [label.text for label in labels], [label.theme for label in labels]
    steps = automatic_steps(texts) if params.themes.steps == "auto" else params.themes.steps
    # Without two texts of one theme there is nothing to pull together.
    if steps and len(set(themes)) < len(themes):
        model = load_encoder(artifacts.base_encoder)
        tune_on_themes(model, labels, steps, params.themes.learning_rate, params.seed)
        export_tuned(model, artifacts.classifier, artifacts.base_encoder, texts)
    else:
        link_tree(artifacts.base_encoder, artifacts.classifier)

    cache, sample = artifacts.workspace.cache, selection_sample(len(labels), params.seed)
    untuned = Encoder(artifacts.base_encoder, cache).encode([texts[i] for i in sample], "document")
    strength = choose_strength(untuned, [themes[i] for i in sample])
    encoder, names = Encoder(artifacts.classifier, cache), sorted(set(themes))
    vectors = encoder.encode(texts, "document")
    name_vectors = encoder.encode([name.replace("_", " ") for name in names], "document")
    if names_describe_themes(name_vectors, vectors, themes):
        vectors, themes = np.vstack([vectors, name_vectors]), themes + names
    fit_head(vectors, themes, strength).save(artifacts.classifier)
