"""Torch models in the form that the training loop and the exporter need."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import logging

from fewrank.errors import ModelError
from fewrank.models.hub import load_pretrained
from fewrank.models.network import CARD_FILE, ModelCard
from fewrank.models.tokenizer import ROLES, SLOTS, ModelTokenizer, Task, Tokens
from fewrank.records import Floats
from fewrank.training.prompts import encoder_prompts, reranker_prompts, template
from fewrank.training.routes import route
from fewrank.training.suitability import check_encoder, check_reranker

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
        self.tasks: Sequence[Task] = ("pair",) if isinstance(model, CrossEncoder) else ROLES
        # Whether queries go through other modules than documents.
        self.routed = route(model, self.tasks[0]) != route(model, self.tasks[-1])
        self.tokenizer = self._tokenizer(prompts)

    @property
    def config(self) -> Any:
        """A table of static embeddings counts as one layer."""
        body = self.model.transformers_model
        return SimpleNamespace(num_hidden_layers=1) if body is None else body.config

    def takes_types(self, task: Task) -> bool:
        reader = route(self.model, task)[0]
        return task == "pair" and "token_type_ids" in reader.tokenizer.model_input_names

    def forward(
        self, task: Task, ids: Tensor, types: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """Unit vectors from an encoder, or logits from a cross-encoder."""
        given = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
        features: dict[str, Any] = {key: each for key, each in given.items() if each is not None}
        if self._answers_at_its_end(task):
            features["logits_to_keep"] = 1
        for module in route(self.model, task):
            static = isinstance(module, StaticEmbedding)
            features = _averaged(module, features) if static else module(features)
        if task == "pair":
            scores: Tensor = features["scores"].float().reshape(-1, 1)
            return scores
        vectors = features["sentence_embedding"][:, : self.model.truncate_dim]
        return torch.nn.functional.normalize(vectors.float())

    def run(self, inputs: Sequence[Tokens]) -> Tensor:
        """Outputs in the order given."""
        order = sorted(range(len(inputs)), key=lambda at: (inputs[at].task, -len(inputs[at])))
        pieces: list[list[Tokens]] = []
        for tokens in (inputs[at] for at in order):
            if not pieces or not self._fits(pieces[-1], tokens):
                pieces.append([])
            pieces[-1].append(tokens)
        outputs = [self._run_padded(piece) for piece in pieces]
        return torch.cat(outputs)[torch.tensor(order).argsort()]

    def outputs(self, inputs: Sequence[Tokens]) -> Floats:
        with torch.inference_mode():
            return self.run(inputs).numpy()

    def _answers_at_its_end(self, task: Task) -> bool:
        return getattr(route(self.model, task)[0], "transformer_task", "") == "text-generation"

    def _fits(self, piece: list[Tokens], tokens: Tokens) -> bool:
        limit, padded = _PIECE_TOKENS[self.model.device.type], len(piece[0]) * (len(piece) + 1)
        padding = padded - sum(map(len, piece)) - len(tokens)
        allowed = 0 if self._answers_at_its_end(tokens.task) else limit / 16
        return tokens.task == piece[0].task and padded <= limit and padding <= allowed

    def _run_padded(self, piece: Sequence[Tokens]) -> Tensor:
        def pad(rows: list[list[int]], value: int = 0) -> Tensor:
            tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
            return pad_sequence(tensors, True, value).to(self.model.device)

        task = piece[0].task
        filler = getattr(route(self.model, task)[0].tokenizer, "pad_token_id", None) or 0
        output: Tensor = self(
            task,
            pad([each.ids for each in piece], filler),
            pad([each.type_ids for each in piece]) if self.takes_types(task) else None,
            pad([[1] * len(each) for each in piece]),
        )
        return output

    def _tokenizer(self, prompts: dict[str, str]) -> ModelTokenizer:
        readers = {task: route(self.model, task)[0] for task in self.tasks}
        made = {task: template(each, task, prompts.get(task, "")) for task, each in readers.items()}
        templates: dict[str, str] = {task: text for task, text in made.items() if text is not None}
        for task, text in templates.items():
            if not all(slot in text for slot in SLOTS[: 1 + (task == "pair")]):
                raise ModelError(
                    f"The chat template of {self.source} has no place for a {task} as it stands. "
                    "Choose a model that was published for sentence-transformers."
                )

        def reading(task: Task) -> ModelTokenizer:
            backend = self._backend(readers[task])
            limit = _max_tokens(readers[task], backend, task)
            return ModelTokenizer(backend, limit, prompts, templates)

        main = reading(self.tasks[-1])
        if self.routed or getattr(readers.get("query"), "query_length", None):
            return replace(main, queries=reading("query"))
        return main

    def _backend(self, reader: Any) -> Tokenizer:
        backend = getattr(reader.tokenizer, "backend_tokenizer", reader.tokenizer)
        if not isinstance(backend, Tokenizer):
            raise ModelError(f"{self.source} has no tokenizer.json to serve. Choose another model.")
        return Tokenizer.from_str(backend.to_str())


def load_encoder(source: str | Path, prompts: dict[str, str] | None = None) -> Trainable:
    """Load from the model hub or a folder. `prompts`, keyed by role, override the model's own."""
    model, card = _load(SentenceTransformer, source), _card(source)
    chosen = encoder_prompts(model, str(source), (card.prompts if card else {}) | (prompts or {}))
    # Saved with the model, so that plain sentence-transformers encodes as fewrank does.
    model.prompts, model.default_prompt_name = chosen, None
    check_encoder(model, str(source))
    return Trainable(model, card.source if card else str(source), chosen)


def load_reranker(source: str | Path) -> Trainable:
    model, card = _load(CrossEncoder, source), _card(source)
    check_reranker(model, str(source))
    return Trainable(model, card.source if card else str(source), reranker_prompts(model))


def _load(kind: type[SentenceTransformer | CrossEncoder], source: str | Path) -> Any:
    options = {"device": "cpu", "model_kwargs": {"dtype": torch.float32}}
    needs = "config.json" if kind is CrossEncoder else "modules.json"
    return load_pretrained(kind, str(source), needs, **options)


def _card(source: str | Path) -> ModelCard | None:
    return ModelCard.load(Path(source)) if Path(source, CARD_FILE).exists() else None


def _max_tokens(reader: Any, backend: Tokenizer, task: Task) -> int:
    if isinstance(reader, StaticEmbedding):
        limits = [(backend.truncation or {}).get("max_length")]
    else:
        own = getattr(reader, f"{task}_length", None) or reader.max_seq_length
        limits = [own, reader.processing_kwargs.get("text", {}).get("max_length")]
    return int(min(filter(None, [*limits, _MAX_TOKENS])))


def _averaged(table: StaticEmbedding, features: dict[str, Tensor]) -> dict[str, Tensor]:
    """What the module gives, but from padded ids and in operators that trace."""
    vectors = torch.nn.functional.embedding(features["input_ids"], table.embedding.weight)
    present = features["attention_mask"][..., None].to(vectors.dtype)
    return {"sentence_embedding": (vectors * present).sum(dim=1) / present.sum(dim=1).clamp(min=1)}
