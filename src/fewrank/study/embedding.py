"""Embeds texts with any model, once: every pooling comes from one pass, and is stored."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fewrank.errors import ModelError, ParamsError
from fewrank.models.cache import OutputCache
from fewrank.models.hub import load_transformer
from fewrank.progress import progress
from fewrank.records import Floats
from fewrank.storage import batched, digest

_POOLING = re.compile(r"layer:(-?\d+)|last:([1-9]\d*)|pair:(-?\d+),(-?\d+)")
_MAX_TOKENS, _BATCH = 256, 16


def layers_of(pooling: str) -> list[int]:
    """The hidden states that a pooling averages. 0 is the embeddings, and -1 the last layer."""
    if not (match := _POOLING.fullmatch(pooling)):
        raise ParamsError(f"The pooling {pooling!r} is none of layer:N, last:K and pair:A,B.")
    return list(range(-int(match[2]), 0)) if match[2] else [int(x) for x in match.groups() if x]


class Embedder:
    """A Hugging Face encoder or decoder, or a model at an OpenAI-compatible `endpoint`."""

    def __init__(
        self, name: str, poolings: Sequence[str], endpoint: str | None, cache: Path
    ) -> None:
        self.name, self._endpoint = name, endpoint
        self.poolings = ["its own"] if endpoint else list(poolings)
        self._layers = [] if endpoint else [layers_of(pooling) for pooling in poolings]
        files = sorted(filter(Path.is_file, Path(name).rglob("*"))) if Path(name).is_dir() else []
        self._cache = OutputCache(cache, digest(*files, salt=f"{name} {endpoint}"))

    def __call__(self, texts: Sequence[str]) -> dict[str, Floats]:
        """Vectors for each pooling, as they are: not scaled to one length."""
        known = self._cache.get([(pooling, text) for pooling in self.poolings for text in texts])
        missing = {x for x in texts if any((pooling, x) not in known for pooling in self.poolings)}
        batches = list(batched(sorted(missing, key=lambda text: (len(text), text)), _BATCH))
        for batch in progress(batches, self.name):
            tables = [self._ask(batch)] if self._endpoint else self._run(batch)
            if not np.isfinite(tables).all():
                raise ModelError(f"{self.name} gave NaN or infinity.")
            fresh = {
                (pooling, text): vector
                for pooling, table in zip(self.poolings, tables, strict=True)
                for text, vector in zip(batch, table, strict=True)
            }
            self._cache.put(fresh)
            known |= fresh
        return {pooling: np.array([known[pooling, x] for x in texts]) for pooling in self.poolings}

    def _ask(self, texts: list[str]) -> Floats:
        import openai

        try:
            answer = self._client.embeddings.create(
                model=self.name, input=[x[:8000] for x in texts]
            )
        except openai.APIError as error:
            raise ModelError(
                f"The endpoint failed for {self.name}: {type(error).__name__}."
            ) from error
        return np.array(
            [x.embedding for x in sorted(answer.data, key=lambda x: x.index)], np.float32
        )

    @cached_property
    def _client(self) -> Any:
        from fewrank.models.endpoint import endpoint_client

        return endpoint_client(str(self._endpoint))

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModel, AutoTokenizer

        tokenizer = load_transformer(AutoTokenizer, self.name, padding_side="right")
        model = load_transformer(AutoModel, self.name, dtype="float32")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        model = model.get_encoder() if model.config.is_encoder_decoder else model
        return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")

    def _run(self, texts: list[str]) -> list[Floats]:
        import torch

        tokenizer, model = self._model
        limit = min(_MAX_TOKENS, tokenizer.model_max_length)
        inputs = tokenizer(
            texts, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        with torch.inference_mode():
            states = model(**inputs.to(model.device), output_hidden_states=True).hidden_states
        # Padding has no weight.
        weights = inputs["attention_mask"] / inputs["attention_mask"].sum(dim=1, keepdim=True)
        means = torch.stack([(state * weights[..., None]).sum(dim=1) for state in states])
        if any(not -len(states) <= layer < len(states) for own in self._layers for layer in own):
            raise ParamsError(f"{self.name} has the layers 0 to {len(states) - 1} only.")
        return [means[layers].mean(dim=0).cpu().numpy() for layers in self._layers]
