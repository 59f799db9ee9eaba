"""Mean recall as labels are added in the theme queue's order, beside random order.

    python benchmarks/theme_queue.py DATA/banking77

It starts from one label a theme. Each round adds as many labels as there are themes, and fits the
head again, with the unlabelled documents. The encoder is not tuned.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from themes import Trainer, read_labels, spread

from fewrank.evaluation.themes import even_weights
from fewrank.models.classifier import logits
from fewrank.models.transformer import Encoder
from fewrank.training.themes.head import Examples, HeadRecipe
from fewrank.training.themes.labelled import name_as_text
from fewrank.training.themes.trainer import HeadTrainer
from fewrank.training.themes.unlabelled import Unlabelled, within_themes
from fewrank.training.themes.wanted import most_instructive


def replay(trainer, vectors, themes, queued, seed):
    """The head after each round."""
    order, targets = np.random.default_rng(seed).permutation(len(themes)), trainer.names.targets
    known = order[np.unique(themes[order], return_index=True)[1]]
    while True:
        given = vectors[known], targets[themes[known]]
        labels, rest = trainer.labels(*given), order[~np.isin(order, known)]
        near = rest[within_themes(vectors[rest], labels)]
        documents = Unlabelled.of(near.tolist(), vectors[near])
        yield lambda d=documents, given=given: replace(trainer, unlabelled=d)(*given)
        if queued:
            head = trainer.recipe.fit(labels)
            rest = most_instructive(documents, head, given[1].sum(axis=0), len(targets))
        known = np.r_[known, rest[: len(targets)]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=6000)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    train, test = (read_labels(arguments.folder / name) for name in ("train.csv", "test.csv"))
    train = [train[at] for at in np.random.default_rng(0).permutation(len(train))]
    train, names = train[: arguments.documents], sorted({label.theme for label in train})
    with TemporaryDirectory() as scratch:
        base = Trainer(scratch, "auto", train).base
        encoder = Encoder(base.base_encoder, base.workspace.cache)
        vectors, asked = (encoder.encode([x.text for x in xs], "document") for xs in (train, test))
        named = encoder.encode([*map(name_as_text, names)], "document")
    themes, truth = (np.array([names.index(x.theme) for x in xs]) for xs in (train, test))
    examples = Examples.of(named, np.eye(len(names), dtype=np.float32))
    trainer = HeadTrainer(HeadRecipe(False, balanced=True), examples)
    for title, queued, shown in (("Queue", True, (2, 3, 5)), ("Random", False, (2, 3, 5, 6, 10))):
        recalls = {size: [] for size in shown}
        for seed in range(arguments.draws):
            heads = replay(trainer, vectors, themes, queued, seed)
            for size, fit in zip(range(1, max(shown) + 1), heads, strict=False):
                if size in shown:
                    right = logits(fit(), asked).argmax(axis=1) == truth
                    recalls[size].append((right * even_weights(truth)).mean())
        print(title, *(f"| {n * len(names)} labels: {spread(x)}" for n, x in recalls.items()))


if __name__ == "__main__":
    main()
