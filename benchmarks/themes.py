"""Few-shot theme accuracy, tuned beside frozen, over several draws of the examples.

python benchmarks/themes.py DATA/banking77
"""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

from fewrank.evaluation.metrics import correct_themes
from fewrank.models.classifier import Classifier
from fewrank.params import Models, Params, Tuning
from fewrank.records import Label
from fewrank.stages import base, themes
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import link_tree, write_json, write_records
from fewrank.workspace import Workspace


def read_labels(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return [Label(row["text"].strip(), row["label"]) for row in csv.DictReader(stream)]


def draw(labels, examples, seed):
    by_theme = defaultdict(list)
    for label in labels:
        by_theme[label.theme].append(label)
    sample = random.Random(seed).sample
    return [
        each for group in by_theme.values() for each in sample(group, min(examples, len(group)))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.csv and test.csv (text, label)")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--examples", type=int, default=10, help="for each theme")
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    train, test = (read_labels(arguments.folder / f"{name}.csv") for name in ("train", "test"))

    with TemporaryDirectory() as scratch:
        first = Artifacts(Workspace(Path(scratch)))
        first.probe.parent.mkdir(parents=True)
        write_json(first.probe, [label.text for label in train[:: len(train) // 24]])
        write_json(first.language, {"code": "en", "multilingual": False})
        base.run(first, Params(models=Models(encoder=arguments.encoder, reranker="none")))
        for name, steps in (("Tuned encoder", "auto"), ("Frozen encoder", 0)):
            accuracies = []
            for seed in range(arguments.draws):
                artifacts = Artifacts(Workspace(Path(scratch, f"{steps}-{seed}")))
                link_tree(first.workspace.artifacts, artifacts.workspace.artifacts)
                labels = draw(train, arguments.examples, seed)
                write_records(artifacts.training_labels, Label, labels)
                themes.run(artifacts, Params(seed=seed, themes=Tuning(steps=steps)))
                classifier = Classifier.load(artifacts.classifier, first.workspace.cache)
                predictions = classifier.classify([label.text for label in test])
                accuracies.append(100 * fmean(correct_themes(predictions, test)))
            spread = stdev(accuracies) if len(accuracies) > 1 else 0
            draws = ", ".join(f"{accuracy:.1f}" for accuracy in accuracies)
            print(f"{name}: {fmean(accuracies):.1f} ± {spread:.1f} ({draws})")


if __name__ == "__main__":
    main()
