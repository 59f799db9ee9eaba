"""Torch models in the form that the training loop and the exporter need."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import logging

from fewrank.errors import ModelError
from fewrank.models.hub import load_pretrained
from fewrank.models.network import CARD_FILE, ModelCard
from fewrank.models.tokenizer import ModelTokenizer
from fewrank.records import Floats

logging.disable_progress_bar()  # type: ignore[no-untyped-call]

_MAX_TOKENS = 512
# Texts of like length go through together, up to this many tokens, a sixteenth of them padding.
_PIECE_TOKENS = {"cpu": 1024, "cuda": 16384}


class Trainable(torch.nn.Module):
    """A sentence-transformers model that maps token ids to one row of output for each text."""

    def __init__(
        self, model: SentenceTransformer | CrossEncoder, source: str, prompts: dict[str, str]
    ) -> None:
        super().__init__()
        self.model = model.float().eval()
        self.source = source
        backend = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
        max_tokens = min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        self.tokenizer = ModelTokenizer(backend, max_tokens, prompts)
        self.takes_types = isinstance(model, CrossEncoder) and (
            "token_type_ids" in model.tokenizer.model_input_names
        )

    @property
    def config(self) -> Any:
        return getattr(self.model.transformers_model, "config", None)

    def forward(
        self, input_ids: Tensor, token_type_ids: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """Unit vectors from an encoder, or logits from a cross-encoder."""
        features = {"input_ids": input_ids}
        if token_type_ids is not None:
            features["token_type_ids"] = token_type_ids
        if mask is not None:
            features["attention_mask"] = mask
        if isinstance(self.model, CrossEncoder):
            logits: Tensor = self.model.model(**features).logits
            return logits.float()
        return torch.nn.functional.normalize(self.model(features)["sentence_embedding"].float())

    def run(self, encodings: Sequence[Encoding]) -> Tensor:
        """Outputs in the order given."""
        order = sorted(range(len(encodings)), key=lambda index: -len(encodings[index]))
        limit, pieces = _PIECE_TOKENS[self.model.device.type], list[list[Encoding]]()
        for encoding in (encodings[index] for index in order):
            piece = pieces[-1] if pieces else []
            padded = len(piece[0]) * (len(piece) + 1) if piece else math.inf
            padding = padded - sum(map(len, piece)) - len(encoding)
            if padded > limit or padding > limit / 16:
                pieces.append([])
            pieces[-1].append(encoding)
        outputs = [self._run_padded(piece) for piece in pieces]
        return torch.cat(outputs)[torch.tensor(order).argsort()]

    def outputs(self, encodings: Sequence[Encoding]) -> Floats:
        with torch.inference_mode():
            return self.run(encodings).numpy()

    def _run_padded(self, encodings: Sequence[Encoding]) -> Tensor:
        def pad(rows: list[list[int]], value: int = 0) -> Tensor:
            padded = pad_sequence([torch.tensor(row) for row in rows], True, value)
            return padded.to(self.model.device)

        output: Tensor = self(
            pad([each.ids for each in encodings], self.model.tokenizer.pad_token_id or 0),
            pad([each.type_ids for each in encodings]) if self.takes_types else None,
            pad([each.attention_mask for each in encodings]),
        )
        return output


def load_encoder(source: str | Path, prompts: dict[str, str] | None = None) -> Trainable:
    """Load from the model hub or a folder. `prompts`, keyed by role, override the model's own."""
    model = _load(SentenceTransformer, source)
    chosen = _own_prompts(model, str(source)) | (prompts or {})
    if any(chosen.values()) and not all(getattr(each, "include_prompt", True) for each in model):
        raise ModelError(f"{source} pools without its prompt, which fewrank cannot serve.")
    # Saved with the model, so that plain sentence-transformers encodes as fewrank does.
    model.prompts, model.default_prompt_name = chosen, None
    return Trainable(model, _origin(source), chosen)


def load_reranker(source: str | Path) -> Trainable:
    model = _load(CrossEncoder, source)
    if model.num_labels != 1:
        raise ModelError(
            f"{source} gives {model.num_labels} scores for a pair, and a reranker must give one. "
            "Set models.reranker to a ranking cross-encoder."
        )
    return Trainable(model, _origin(source), {})


def _load(kind: type[SentenceTransformer | CrossEncoder], source: str | Path) -> Any:
    needs = "config.json" if kind is CrossEncoder else "modules.json"
    options = {"device": "cpu", "model_kwargs": {"dtype": torch.float32}}
    return load_pretrained(kind, str(source), needs, **options)


def _origin(source: str | Path) -> str:
    return ModelCard.load(Path(source)).source if Path(source, CARD_FILE).exists() else str(source)


def _own_prompts(model: SentenceTransformer, source: str) -> dict[str, str]:
    named = {name: prompt for name, prompt in model.prompts.items() if prompt}
    # E5 was trained with these prompts, but its published configurations omit them.
    if not named and "e5" in Path(source).name.lower().split("-"):
        return {"query": "query: ", "document": "passage: "}
    default = named.get(model.default_prompt_name or "", "")
    document = next((named[key] for key in ("document", "passage", "corpus") if key in named), "")
    return {"query": named.get("query", default), "document": document or default}
