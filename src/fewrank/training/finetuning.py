"""EmbedHalluc in full: fine-tunes a transformer on real and hallucinated token embeddings.

A hallucination borrows the frame of a real example of its class: its length, its special tokens
and any prompt. Only the words' embeddings are generated, before positions are added to them.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fewrank.training.hallucination.generator import Hallucinator
from fewrank.training.hallucination.learner import Learner, Prompt, Text
from fewrank.training.hallucination.thin_themes import TEACHER_TEMPERATURE
from fewrank.training.loop import tune

__all__ = ["Learner", "Prompt", "fine_tune"]

Augmentation: TypeAlias = Literal["none", "noise", "hallucination"]

_CHECKS = 6


def fine_tune(
    learner: Learner,
    texts: Sequence[Text],
    classes: Sequence[int],
    augmentation: Augmentation = "hallucination",
    teacher: Learner | None = None,
    steps: int = 100,
    learning_rate: float = 1e-4,
    seed: int = 0,
    *,
    batch: int = 8,
    validation: tuple[Sequence[Text], Sequence[int]] | None = None,
) -> None:
    """Train `learner` in place. A `teacher`, fine-tuned without augmentation, calibrates labels.

    With `validation` texts and their classes, the best of six checkpoints is kept.
    """
    frames, truth = learner.frames(texts), torch.tensor(classes)
    make = _maker(augmentation, learner.embed(frames) * frames.is_text[..., None], truth, seed)
    # Two streams, so that every kind of augmentation sees the same real batches.
    for_real, for_made = (torch.Generator().manual_seed(seed + stream) for stream in (0, 1))

    def next_loss() -> Tensor:
        real = torch.randperm(len(texts), generator=for_real)[:batch]
        if make is None:
            scores = learner(frames[real], learner.embed(frames[real]))
            return cross_entropy(scores, truth[real].to(scores.device))
        rows = torch.cat([real, torch.randperm(len(truth), generator=for_made)[: len(real)]])
        both, made = frames[rows], torch.arange(len(real), len(rows))
        inputs, frame = learner.embed(both), both[made]
        words = make(rows[made])[:, : inputs.shape[1]].float()
        inputs[made] = torch.where(both.is_text[made, :, None], words, inputs[made])
        scores = learner(both, inputs)
        of_real, of_made = scores.chunk(2)
        if teacher is None:
            return 2 * cross_entropy(scores, truth[rows].to(scores.device))
        with torch.no_grad():
            taught = teacher(frame, inputs[made, : frame.ids.shape[1]]).to(scores.device)
        soft = (taught / TEACHER_TEMPERATURE).softmax(dim=1)
        # Against fixed targets, cross-entropy has the gradient of the KL divergence.
        calibrated = TEACHER_TEMPERATURE**2 * cross_entropy(of_made / TEACHER_TEMPERATURE, soft)
        return cross_entropy(of_real, truth[real].to(scores.device)) + calibrated

    best: tuple[float, dict[str, Tensor]] | None = None

    def check(done: int) -> None:
        nonlocal best
        if validation and (steps - done) % max(1, steps // _CHECKS) == 0:
            right = learner.scores(validation[0]).argmax(dim=1) == torch.tensor(validation[1])
            if best is None or right.sum() >= best[0]:
                best = float(right.sum()), copy.deepcopy(learner.state_dict())

    tune(learner, next_loss, steps, learning_rate, "Fine-tuning", check)
    if best:
        learner.load_state_dict(best[1])


def _maker(
    augmentation: Augmentation, real: Tensor, classes: Tensor, seed: int
) -> Callable[[Tensor], Tensor] | None:
    """What makes a sequence of embeddings to stand in for each of some real rows."""
    if augmentation == "hallucination":
        generate = Hallucinator(real, classes, seed)
        return lambda rows: generate(classes[rows])
    if augmentation == "noise":
        spread, random = real[real != 0].std(), torch.Generator().manual_seed(seed)
        return lambda rows: real[rows] + spread * torch.randn(real[rows].shape, generator=random)
    return None
