"""Tunes the encoder so that queries land near their relevant passages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fewrank.training.loop import contrastive_loss, similarities, tune
from fewrank.training.retriever.mining import MinedPassage, TuningExample
from fewrank.training.trainable import Trainable

QUERIES_PER_STEP = 16
# An encoder that keeps its vectors in a narrow cone is torn apart by a temperature for wide ones.
_TEMPERATURE_PER_VARIANCE, _TEMPERATURES = 0.07, (0.02, 0.05)
# A passage's opening teaches as much as the whole of it, in as little as a third of the time.
_OPENING_TOKENS = 64


def automatic_steps(queries: int) -> int:
    return min(200, round(2 * queries**0.5))


def tune_on_queries(
    model: Trainable, examples: Sequence[TuningExample], steps: int, learning_rate: float, seed: int
) -> None:
    """Each query brings a positive and a negative, and meets those of the others in its batch."""
    upcoming = batches(examples, np.random.default_rng(seed))
    unread = max(0, model.tokenizer.room("document") - _OPENING_TOKENS)
    openings = replace(model.tokenizer, max_tokens=model.tokenizer.max_tokens - unread)
    sample = [example.positives[0].content for example in examples[:QUERIES_PER_STEP]]
    variance = model.outputs(openings.singles(sample, "document")).var(axis=0).sum()
    temperature = float(np.clip(_TEMPERATURE_PER_VARIANCE * variance, *_TEMPERATURES))

    def next_loss() -> Tensor:
        batch, pieces = next(upcoming)
        queries = model.run(model.tokenizer.singles([each.query for each in batch], "query"))
        passages = model.run(openings.singles([piece.content for piece in pieces], "document"))
        gains = torch.tensor([[each.gain(piece) for piece in pieces] for each in batch])
        negative = torch.tensor([[each.may_repel(piece) for piece in pieces] for each in batch])
        return contrastive_loss(similarities(queries, passages) / temperature, gains, negative)

    tune(model, next_loss, steps, learning_rate, "Tuning on queries")


def batches(
    examples: Sequence[TuningExample], random: np.random.Generator
) -> Iterator[tuple[list[TuningExample], list[MinedPassage]]]:
    """Endless shuffled passes over the examples. Higher grades are drawn more often."""
    while True:
        order = random.permutation(len(examples))
        for numbers in np.array_split(order, max(1, round(len(order) / QUERIES_PER_STEP))):
            batch, pieces = [examples[number] for number in numbers], []
            for example in batch:
                gains = np.array([example.gain(piece) for piece in example.positives])
                pieces.append(example.positives[random.choice(len(gains), p=gains / gains.sum())])
                if example.negatives:
                    pieces.append(example.negatives[random.integers(len(example.negatives))])
            yield batch, list(dict.fromkeys(pieces))
