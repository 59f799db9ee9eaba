"""Few-shot theme accuracy, tuned beside frozen, over several draws of the examples.

    python benchmarks/themes.py DATA/banking77 [--set themes.loss=cosine]

The folder holds train.csv and test.csv (text, label, and any parent_label and metadata). Rows of
an oos_test.csv fit no theme, and should come out uncertain.
"""

import argparse
import csv
import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

from fewrank.evaluation.themes import theme_figures
from fewrank.models.classifier import Classifier
from fewrank.params import Params
from fewrank.records import Label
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


def draw(labels, examples, seed):
    by_theme = defaultdict(list)
    for label in labels:
        by_theme[label.theme].append(label)
    sample = random.Random(seed).sample
    return [
        each for group in by_theme.values() for each in sample(group, min(examples, len(group)))
    ]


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

    def figures(self, labels, test, out_of_scope=(), **params):
        with TemporaryDirectory(dir=self.scratch) as folder:
            artifacts = Artifacts(Workspace(Path(folder)))
            link_tree(self.base.workspace.artifacts, artifacts.workspace.artifacts)
            write_records(artifacts.training_labels, Label, labels)
            for stage in (themes, hallucinate, classifier):
                stage.run(artifacts, Params(**params))
            model = Classifier.load(artifacts.classifier, self.base.workspace.cache)
            found = model.classify([x.text for x in test], [x.metadata for x in test])
            figures = theme_figures(found, test)
            if out_of_scope:
                strangers = model.classify([label.text for label in out_of_scope])
                figures["out_of_scope_uncertain"] = fmean(x.uncertain for x in strangers)
            steps = read_steps(artifacts.hallucinate_steps, artifacts.classifier_steps)
            kept = {"metadata_kept": float(bool(read_json(artifacts.theme_plan)["columns"]))}
            return figures | kept | {f"{x.name.split()[0].lower()}_kept": x.kept for x in steps}


def print_figures(name, draws):
    print(
        f"{name}:", ", ".join(f"{x} {spread([d[x] for d in draws])}" for x in draws[0]), flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--examples", type=int, default=10, help="for each theme")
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
        for name, settings in (("Tuned encoder", params), ("Frozen encoder", frozen)):
            draws = [
                trainer.figures(
                    draw(train, arguments.examples, seed), test, out_of_scope, seed=seed, **settings
                )
                for seed in range(arguments.draws)
            ]
            print_figures(name, draws)


if __name__ == "__main__":
    main()
