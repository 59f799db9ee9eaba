"""Theme accuracy with the metadata before the text, beside the text alone.

    python benchmarks/metadata.py DATA/liar --columns speaker party context
    python benchmarks/metadata.py DATA/cacm

A folder holds train.csv and test.csv, or is laid out as data/raw with dates: the newest labels
then test. Without --columns, validation chooses as it does by default.
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from themes import MINILM, Trainer, print_figures, read_labels

from fewrank.ingest.dataset import read_dataset
from fewrank.params import Params


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=int, default=2000, help="at most, to train on")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--newest", type=int, default=300, help="how many dated labels test")
    parser.add_argument("--columns", nargs="+")
    arguments = parser.parse_args()
    if (arguments.folder / "train.csv").exists():
        train, test = (read_labels(arguments.folder / name) for name in ("train.csv", "test.csv"))
    else:
        labels = read_dataset(arguments.folder, Params()).labels
        labels.sort(key=lambda label: label.metadata["date"])
        train, test = labels[: -arguments.newest], labels[-arguments.newest :]
    print(f"{len(train)} training labels, {len(test)} test labels")
    with TemporaryDirectory() as scratch:
        trainer = Trainer(scratch, MINILM, train)
        for name, columns in (("Text alone", []), ("With metadata", arguments.columns or "auto")):
            settings = {"themes": {"metadata": columns}, "hallucinate": {"use": False}}
            draws = []
            for seed in range(arguments.draws):
                labels = random.Random(seed).sample(train, min(len(train), arguments.labels))
                draws.append(trainer.figures(labels, test, seed=seed, **settings))
            print_figures(name, draws)


if __name__ == "__main__":
    main()
