"""Few-shot theme accuracy, tuned beside frozen, over several draws of the examples.

    python benchmarks/themes.py DATA/banking77 [--set themes.loss=cosine]
    python benchmarks/themes.py DATA/banking77 --examples 1 40 --documents

The folder holds train.csv and test.csv (text, label, and any parent_label and metadata). Rows of
an oos_test.csv fit no theme, and should come out uncertain.
"""

import argparse
import csv
import json
import random
import shutil
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import numpy as np

from fewrank.evaluation.steps import Step
from fewrank.evaluation.themes import theme_figures
from fewrank.models.classifier import Classifier
from fewrank.params import Params
from fewrank.records import Document, Label
from fewrank.stages import base, classifier, hallucinate, themes
from fewrank.stages.artifacts import Artifacts, read_steps
from fewrank.storage import link_tree, read_json, write_json, write_records
from fewrank.workspace import Workspace

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def read_labels(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return [
            Label(
                row.pop("text").strip(),
                row.pop("label", ""),
                parent=row.pop("parent_label", None),
                metadata={name: value for name, value in row.items() if value},
            )
            for row in csv.DictReader(stream)
        ]


def draw(labels, examples, seed, most=None):
    """With `most`, the themes' sizes are spread geometrically from `examples` up to that."""
    by_theme = defaultdict(list)
    for label in labels:
        by_theme[label.theme].append(label)
    sample = random.Random(seed).sample
    sizes = np.geomspace(examples, most or examples, len(by_theme)).round().astype(int)
    groups = zip(by_theme.values(), np.random.default_rng(seed).permutation(sizes), strict=True)
    return [each for group, size in groups for each in sample(group, min(size, len(group)))]


def unlabelled(train, labels):
    drawn = {label.text for label in labels}
    rest = [label for label in train if label.text not in drawn]
    return [Document(str(number), x.text, x.metadata) for number, x in enumerate(rest)]


def spread(values):
    deviation = stdev(values) if len(values) > 1 else 0
    return f"{100 * fmean(values):.1f} ± {100 * deviation:.1f}"


class Trainer:
    """Runs the pipeline's theme stages, on one export of the base encoder."""

    def __init__(self, scratch, encoder, labels):
        self.scratch, self.base = scratch, Artifacts(Workspace(Path(scratch)))
        self.base.probe.parent.mkdir(parents=True)
        write_json(self.base.probe, [label.text for label in labels[:: len(labels) // 24]])
        write_json(self.base.language, {"code": "en", "multilingual": False, "corpus": "none"})
        base.run(self.base, Params(models={"encoder": encoder, "reranker": "none"}))

    @contextmanager
    def tuned(self, labels, documents=(), **params):
        with TemporaryDirectory(dir=self.scratch) as folder:
            artifacts = Artifacts(Workspace(Path(folder)))
            link_tree(self.base.workspace.artifacts, artifacts.workspace.artifacts)
            write_records(artifacts.training_labels, Label, labels)
            write_records(artifacts.documents, Document, documents)
            themes.run(artifacts, Params(**params))
            yield artifacts

    def figures(self, labels, test, out_of_scope=(), documents=(), **params):
        with self.tuned(labels, documents, **params) as artifacts:
            return head_figures(artifacts, test, out_of_scope, **params)


def head_figures(artifacts, test, out_of_scope=(), **params):
    for stale in (artifacts.hallucinated.parent, artifacts.classifier.parent):
        shutil.rmtree(stale, ignore_errors=True)
    for stage in (hallucinate, classifier):
        stage.run(artifacts, Params(**params))
    model = Classifier.load(artifacts.classifier, artifacts.workspace.cache)
    found = model.classify([x.text for x in test], [x.metadata for x in test])
    figures = theme_figures(found, test)
    if out_of_scope:
        strangers = model.classify([label.text for label in out_of_scope])
        figures["out_of_scope_uncertain"] = fmean(x.uncertain for x in strangers)
    steps = [Step(**step) for step in read_json(artifacts.theme_plan)["steps"]]
    steps += read_steps(artifacts.hallucinate_steps, artifacts.classifier_steps)
    return figures | {f"[{step.name.partition(' (')[0]}]": float(step.kept) for step in steps}


def print_figures(name, draws):
    """A step, in brackets, has the share of the draws that kept it."""
    figures = (f"{key} {spread([each.get(key, 0) for each in draws])}" for key in draws[0])
    print(f"{name}:", ", ".join(figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--examples", type=int, nargs="+", default=[10], help="a theme, or a range")
    parser.add_argument("--documents", action="store_true", help="the rest of train.csv")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--test", default="test.csv", help="valid.csv, to choose settings on")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=JSON")
    arguments = parser.parse_args()
    train, test = (read_labels(arguments.folder / name) for name in ("train.csv", arguments.test))
    out_of_scope = [x for file in arguments.folder.glob("oos_test.csv") for x in read_labels(file)]
    params = defaultdict(dict)
    for setting in arguments.set:
        key, _, value = setting.partition("=")
        section, name = key.split(".")
        params[section][name] = value if value.isalpha() and value != "true" else json.loads(value)

    with TemporaryDirectory() as scratch:
        trainer = Trainer(scratch, arguments.encoder, train)
        frozen = {"themes": {"steps": 0}, "hallucinate": {"use": False}}
        fewest, *most = arguments.examples
        for name, settings in (("Tuned encoder", params), ("Frozen encoder", frozen)):
            draws = []
            for seed in range(arguments.draws):
                labels = draw(train, fewest, seed, *most)
                documents = unlabelled(train, labels) if arguments.documents else []
                draws.append(
                    trainer.figures(labels, test, out_of_scope, documents, seed=seed, **settings)
                )
            print_figures(name, draws)


if __name__ == "__main__":
    main()
