"""EmbedHalluc at 16 examples a class, with as many again to choose the checkpoint.

    python benchmarks/hallucination.py DATA WORK sst2 cr
    python benchmarks/hallucination.py DATA WORK sst2 cr --prompted

Each result is kept in WORK, so a run that was stopped goes on where it was.
"""

import argparse
import random
from functools import cache
from pathlib import Path
from statistics import fmean

from themes import draw, read_labels, spread

from fewrank.storage import read_json, write_json
from fewrank.training.finetuning import Learner, Prompt, fine_tune

# Each with its augmentation, and whether the first arm's model calibrates the labels.
ARMS = {
    "none": ("none", False),
    "calibrated": ("hallucination", True),
    "hallucination": ("hallucination", False),
    "noise": ("noise", False),
}
SENTIMENT = Prompt("{0} It was {mask}.", ["terrible", "great"])


def accuracies(name, train, test, arguments, seed):
    names, examples = sorted({x.theme for x in train}), draw(train, 2 * arguments.examples, seed)
    taught, validation = (
        ([x.text for x in part], [names.index(x.theme) for x in part])
        for part in (examples[::2], examples[1::2])
    )

    @cache
    def trained(arm):
        augmentation, calibrated = ARMS[arm]
        prompt = SENTIMENT if arguments.prompted else None
        learner = Learner(arguments.encoder, len(names), prompt, max_tokens=40)
        settings = arguments.steps, arguments.learning_rate, seed
        teacher = trained("none") if calibrated else None
        fine_tune(
            learner, *taught, augmentation, teacher, *settings, batch=2, validation=validation
        )
        return learner

    for arm in arguments.arms:
        kind = "prompted" if arguments.prompted else "conventional"
        parts = Path(arguments.encoder).name, arguments.steps, name, kind, arm, seed
        if not (file := arguments.work / f"{'-'.join(map(str, parts))}.json").exists():
            found = trained(arm).predict([label.text for label in test])
            write_json(file, fmean(names[at] == x.theme for at, x in zip(found, test, strict=True)))
        yield read_json(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["none", "calibrated"])
    parser.add_argument("--prompted", action="store_true", help="for negative and positive texts")
    parser.add_argument("--examples", type=int, default=16)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--test-rows", type=int, default=500)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| |", " | ".join(arguments.arms), "|")
    for name in arguments.sets:
        train, test = (read_labels(arguments.data / name / x) for x in ("train.csv", "test.csv"))
        test = random.Random(0).sample(test, min(len(test), arguments.test_rows))
        draws = [[*accuracies(name, train, test, arguments, x)] for x in range(arguments.draws)]
        print("|", name, "|", " | ".join(map(spread, zip(*draws, strict=True))), "|", flush=True)


if __name__ == "__main__":
    main()
