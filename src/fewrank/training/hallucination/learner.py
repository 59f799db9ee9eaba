"""A transformer that classifies from token embeddings, so that generated ones can train it."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter
from typing import TypeAlias

import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from fewrank.errors import ModelError
from fewrank.models.hub import load_transformer

Text: TypeAlias = str | tuple[str, str]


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
        if prompt:
            words = [self._ids(f" {word}") for word in prompt.words]
            if list(map(len, words)) != [1] * classes:
                raise ModelError(f"Give one word for each class, each a single token of {source}.")
            # Scoring the whole vocabulary would take a third of the time.
            vocabulary, rows = self.body.get_output_embeddings(), [word for [word] in words]
            self.head = torch.nn.Linear(vocabulary.in_features, classes)
            self.head.load_state_dict({k: x[rows] for k, x in vocabulary.state_dict().items()})
            self.body.set_output_embeddings(self.head)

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
            return guesses.float()
        mean = (output.last_hidden_state * attention[..., None]).sum(1) / attention.sum(1)[:, None]
        scores: Tensor = self.head(mean).float()
        return scores

    def predict(self, texts: Sequence[Text]) -> list[int]:
        """The class of each text."""
        return list(self.scores(texts).argmax(dim=1).tolist())

    def scores(self, texts: Sequence[Text]) -> Tensor:
        frames = self.frames(texts)
        order = frames.attention.sum(dim=1).argsort()
        with torch.inference_mode():
            found = [self(frames[at], self.embed(frames[at])) for at in torch.split(order, 32)]
        return torch.cat(found).cpu()[order.argsort()]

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
