"""EmbedHalluc in full: fine-tunes a transformer on real and hallucinated token embeddings.

A hallucination borrows the frame of a real example of its class: its length, its special tokens
and any prompt. Only the words' embeddings are generated, before positions are added to them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from fewrank.errors import ModelError
from fewrank.models.hub import load_transformer
from fewrank.training.hallucination.generator import Hallucinator
from fewrank.training.hallucination.thin_themes import TEACHER_TEMPERATURE
from fewrank.training.loop import tune

Text: TypeAlias = str | tuple[str, str]
Augmentation: TypeAlias = Literal["none", "noise", "hallucination"]

_BATCH = 8


@dataclass(frozen=True)
class Prompt:
    """A template such as "{0} It was {mask}.", with {1} for a pair's second text, and for each
    class the word that fills the mask."""

    template: str
    words: Sequence[str]


@dataclass(frozen=True)
class Frames:
    """Padded inputs. `is_text` marks the tokens of the texts themselves."""

    ids: Tensor
    types: Tensor
    attention: Tensor
    is_text: Tensor

    def __getitem__(self, rows: Tensor) -> "Frames":
        width = int(self.attention[rows].sum(dim=1).max())
        return Frames(*(each[rows, :width] for each in vars(self).values()))


class Learner(torch.nn.Module):
    """A linear head on the mean token, or with a `prompt` the model's own guess at the mask."""

    def __init__(
        self, source: str, classes: int, prompt: Prompt | None = None, max_tokens: int = 64
    ) -> None:
        super().__init__()
        self.tokenizer = load_transformer(AutoTokenizer, source, split_special_tokens=True)
        self.body = load_transformer(AutoModelForMaskedLM if prompt else AutoModel, source)
        self.head = torch.nn.Linear(self.body.config.hidden_size, classes)
        torch.nn.init.zeros_(self.head.weight)
        torch.nn.init.zeros_(self.head.bias)
        self._prompt, self._max_tokens = prompt, max_tokens
        self._words = [self._ids(f" {word}") for word in prompt.words] if prompt else []
        if prompt and list(map(len, self._words)) != [1] * classes:
            raise ModelError(f"Give one word for each class, each a single token of {source}.")

    def frames(self, texts: Sequence[Text]) -> Frames:
        rows = [self._frame([text] if isinstance(text, str) else list(text)) for text in texts]
        fills = (self.tokenizer.pad_token_id, 0, 0, False)
        columns = ([torch.tensor([x[at] for x in row]) for row in rows] for at in range(4))
        pad = torch.nn.utils.rnn.pad_sequence
        return Frames(*(pad(each, True, fill) for each, fill in zip(columns, fills, strict=True)))

    def embed(self, frames: Frames) -> Tensor:
        table = self.body.get_input_embeddings()
        embeddings: Tensor = table(frames.ids.to(table.weight.device)).detach().cpu()
        return embeddings

    def forward(self, frames: Frames, embeddings: Tensor) -> Tensor:
        device = self.body.device
        attention = frames.attention.to(device)
        inputs = {"inputs_embeds": embeddings.to(device), "attention_mask": attention}
        if getattr(self.body.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = frames.types.to(device)
        output = self.body(**inputs)
        if self._prompt:
            guesses: Tensor = output.logits[frames.ids == self.tokenizer.mask_token_id]
            return guesses[:, [word for [word] in self._words]].float()
        mean = (output.last_hidden_state * attention[..., None]).sum(1) / attention.sum(1)[:, None]
        scores: Tensor = self.head(mean).float()
        return scores

    def predict(self, texts: Sequence[Text]) -> list[int]:
        """The class of each text."""
        frames = self.frames(texts)
        order = frames.attention.sum(dim=1).argsort()
        with torch.inference_mode():
            found = [
                self(frames[at], self.embed(frames[at])).argmax(1) for at in torch.split(order, 32)
            ]
        return list(torch.cat(found).cpu()[order.argsort()].tolist())

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False)["input_ids"])

    def _frame(self, parts: list[str]) -> list[tuple[int, int, int, bool]]:
        """For each token its id, type, attention and whether it is text."""
        special, second = self.tokenizer, 0
        template = self._prompt.template if self._prompt else "{0}" + "{sep}{1}" * (len(parts) > 1)
        tokens = [(special.cls_token_id, 0, 1, False)]
        for literal, slot, _, _ in Formatter().parse(template + "{sep}"):
            tokens += [(each, second, 1, False) for each in self._ids(literal.rstrip())]
            if slot in ("0", "1"):
                words = self._ids(parts[int(slot)])[: self._max_tokens // len(parts)]
                tokens += [(each, second, 1, True) for each in words]
            elif slot:
                tokens.append((getattr(special, f"{slot}_token_id"), second, 1, False))
                second |= slot == "sep"
        return tokens


def fine_tune(
    learner: Learner,
    texts: Sequence[Text],
    classes: Sequence[int],
    augmentation: Augmentation = "hallucination",
    teacher: Learner | None = None,
    steps: int = 100,
    learning_rate: float = 1e-4,
    seed: int = 0,
) -> None:
    """Train `learner` in place. A `teacher`, fine-tuned without augmentation, calibrates labels."""
    frames, truth = learner.frames(texts), torch.tensor(classes)
    real = learner.embed(frames)
    make = _maker(augmentation, real * frames.is_text[..., None], truth, seed)
    # Two streams, so that every kind of augmentation sees the same real batches.
    for_real, for_made = (torch.Generator().manual_seed(seed + stream) for stream in (0, 1))

    def next_loss() -> Tensor:
        rows = torch.randperm(len(truth), generator=for_real)[:_BATCH]
        scores = learner(frames[rows], learner.embed(frames[rows]))
        loss = cross_entropy(scores, truth[rows].to(scores.device))
        if make is None:
            return loss
        rows = torch.randperm(len(truth), generator=for_made)[:_BATCH]
        frame = frames[rows]
        words = make(rows)[:, : frame.ids.shape[1]].float()
        made = torch.where(frame.is_text[..., None], words, learner.embed(frame))
        scores = learner(frame, made)
        if teacher is None:
            return loss + cross_entropy(scores, truth[rows].to(scores.device))
        with torch.no_grad():
            soft = (teacher(frame, made) / TEACHER_TEMPERATURE).softmax(dim=1).to(scores.device)
        # Against fixed targets, cross-entropy has the gradient of the KL divergence.
        return loss + TEACHER_TEMPERATURE**2 * cross_entropy(scores / TEACHER_TEMPERATURE, soft)

    tune(learner, next_loss, steps, learning_rate, "Fine-tuning")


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
