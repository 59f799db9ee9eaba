"""EmbedHalluc at 16 examples a class, beside no augmentation and Gaussian noise at equal steps.

    python benchmarks/hallucination.py DATA sst2 cr mr trec

Where the labels have parents, as trec's do, those are the classes.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from themes import MINILM, draw, read_labels, spread

from fewrank.training.finetuning import Learner, fine_tune

ARMS = ("No augmentation", "Gaussian noise", "Hallucination", "With label calibration")


def accuracies(train, test, arguments, seed):
    names, examples = sorted({x.theme for x in train}), draw(train, arguments.examples, seed)
    texts, classes = [x.text for x in examples], [names.index(x.theme) for x in examples]
    teacher = None
    for kind, taught in (("none", 0), ("noise", 0), ("hallucination", 0), ("hallucination", 1)):
        learner = Learner(arguments.encoder, len(names), max_tokens=40)
        steps, rate = arguments.steps, arguments.learning_rate
        fine_tune(learner, texts, classes, kind, teacher if taught else None, steps, rate, seed)
        teacher = teacher or learner
        found = learner.predict([label.text for label in test])
        yield fmean(names[at] == label.theme for at, label in zip(found, test, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--examples", type=int, default=16)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    parser.add_argument("--test-rows", type=int, default=500)
    arguments = parser.parse_args()
    print("| |", " | ".join(ARMS), "|")
    for name in arguments.sets:
        train, test = (
            [
                replace(x, theme=x.parent or x.theme)
                for x in read_labels(arguments.data / name / file)
            ]
            for file in ("train.csv", "test.csv")
        )
        test = random.Random(0).sample(test, min(len(test), arguments.test_rows))
        draws = [[*accuracies(train, test, arguments, seed)] for seed in range(arguments.draws)]
        print("|", name, "|", " | ".join(map(spread, zip(*draws, strict=True))), "|", flush=True)


if __name__ == "__main__":
    main()
