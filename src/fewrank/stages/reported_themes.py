"""Measures the classifier for the report, and finds the labels that look wrong."""

from fewrank.evaluation.report import DoubtedLabel, ThemeFindings
from fewrank.evaluation.themes import confusion, theme_figures, theme_pairs
from fewrank.models.classifier import Classifier, Head
from fewrank.records import Label
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.labelled import ThemeData
from fewrank.storage import read_json, read_records
from fewrank.training.themes.doubted import doubted_labels
from fewrank.training.themes.head import HeadRecipe


def theme_findings(artifacts: Artifacts, seed: int) -> ThemeFindings | None:
    labels, data = read_records(artifacts.test_labels, Label), ThemeData.open(artifacts, seed)
    if data is None:
        return None
    validation, labelled = read_json(artifacts.theme_validation), data.labelled
    rows, themes = labelled.sample(seed), labelled.themes
    doubted = [
        DoubtedLabel(labelled.texts[rows[at]], themes[given], themes[likely], probability)
        for at, given, likely, probability in doubted_labels(data.plan.recipe, *data.sample)
    ]
    if not labels:
        where = (
            "labels held out of tuning"
            if validation["tuned"]
            else "cross-validated labels, with the untuned encoder"
        )
        return ThemeFindings({}, {}, confusion(validation["pairs"]), where, doubted)
    tuned = Classifier.load(artifacts.classifier, artifacts.workspace.cache)
    vectors = data.untuned.encode(data.texts, "document")
    weights = HeadRecipe(**validation["recipe"])(vectors, labelled.targets)
    head = Head(themes, weights, labelled.multi_label, data.parents, data.plan.columns)
    asked = [label.text for label in labels], [label.metadata for label in labels]
    found, frozen = (each.classify(*asked) for each in (tuned, Classifier(data.untuned, head)))
    where = "the newest labels" if labels[0].by_date else "the test labels"
    figures = theme_figures(found, labels), theme_figures(frozen, labels)
    return ThemeFindings(*figures, confusion(theme_pairs(found, labels)), where, doubted)
