"""The encoder and the reranker, as they are served."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
from tokenizers import Encoding, Tokenizer
from tqdm import tqdm

from fewrank.errors import ModelError
from fewrank.models.cache import OutputCache
from fewrank.models.network import GRAPH_FILE, ModelCard, Network
from fewrank.models.tokenizer import ModelTokenizer, Role
from fewrank.models.whitening import Whitening, unit
from fewrank.records import Floats
from fewrank.storage import batched

Shard: TypeAlias = list[tuple[str, str]]
Spread: TypeAlias = Callable[[list[Shard]], Iterable[Floats]]
"""Computes shards elsewhere, and gives their outputs in order."""

# Inputs between two writes to the cache: all that an interrupted run loses.
_SHARD = 256


def load_tokenizer(folder: Path) -> ModelTokenizer:
    card = ModelCard.load(folder)
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return ModelTokenizer(backend, card.max_tokens, card.prompts)


class _Transformer(ABC):
    """An exported model folder. Its parts load on first use, so cached work costs no loading."""

    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        self.folder = folder
        self.card = ModelCard.load(folder)
        self.spread: Spread | None = None
        self._cache = OutputCache(cache, self.card.fingerprint) if cache else None

    @cached_property
    def tokenizer(self) -> ModelTokenizer:
        return load_tokenizer(self.folder)

    @cached_property
    def network(self) -> Network:
        return Network(self.folder / GRAPH_FILE)

    @abstractmethod
    def _tokenize(self, shard: Shard) -> list[Encoding]: ...

    def compute(self, shard: Shard) -> Floats:
        """The outputs for one shard, here and on another machine's worker alike."""
        outputs = self.network(self._tokenize(shard))
        if not np.isfinite(outputs).all():
            raise ModelError(f"{self.card.source} gave NaN or infinity. Choose another model.")
        return outputs

    def _outputs(self, inputs: Shard) -> Floats:
        known = self._cache.get(inputs) if self._cache else {}
        shards = list(batched((x for x in dict.fromkeys(inputs) if x not in known), _SHARD))
        computed = self.spread(shards) if self.spread and shards else map(self.compute, shards)
        shown = tqdm(shards, "Encoding", disable=None, leave=False) if len(shards) > 2 else shards
        for shard, outputs in zip(shown, computed, strict=True):
            fresh = dict(zip(shard, outputs, strict=True))
            known.update(fresh)
            if self._cache:
                self._cache.put(fresh)
        return np.array([known[item] for item in inputs], np.float32).reshape(-1, self.card.width)


class Encoder(_Transformer):
    """`whitening` is a folder, which may hold one for this encoder."""

    def __init__(
        self, folder: Path, cache: Path | None = None, whitening: Path | None = None
    ) -> None:
        super().__init__(folder, cache)
        self.whitening = Whitening.load(whitening, self.card.fingerprint) if whitening else None

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        """Unit vectors, shaped (texts, width). Pass bare texts: the role's prompt is added here."""
        prompt = self.card.prompts.get(role, "")
        vectors = self._outputs([(prompt, text) for text in texts])
        return unit(self.whitening(vectors)) if self.whitening else vectors

    def _tokenize(self, shard: Shard) -> list[Encoding]:
        return self.tokenizer.prompted(shard)


class Reranker(_Transformer):
    def score(self, query: str, passages: Sequence[str]) -> Floats:
        """The cross-encoder's logit for each passage; higher is more relevant."""
        return self._outputs([(query, passage) for passage in passages])[:, 0]

    def _tokenize(self, shard: Shard) -> list[Encoding]:
        return self.tokenizer.pairs(shard)
