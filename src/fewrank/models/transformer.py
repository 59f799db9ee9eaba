"""The encoder and the reranker, as they are served."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
from tokenizers import Tokenizer

from fewrank.errors import ModelError
from fewrank.models.cache import OutputCache
from fewrank.models.network import GRAPH_FILE, QUERY_GRAPH_FILE, ModelCard, Network
from fewrank.models.tokenizer import ModelTokenizer, Role
from fewrank.models.whitening import Whitening, unit
from fewrank.progress import progress
from fewrank.records import Floats
from fewrank.storage import batched

Shard: TypeAlias = list[tuple[str, str]]
"""(query, passage) pairs for a reranker. For an encoder, (role, text) pairs of one role."""
Spread: TypeAlias = Callable[[list[Shard]], Iterable[Floats]]
"""Computes shards elsewhere, and gives their outputs in order."""

TOKENIZER_FILE, QUERY_TOKENIZER_FILE = "tokenizer.json", "serving.query.tokenizer"
# Inputs between two writes to the cache: all that an interrupted run loses.
_SHARD = 256


def serving_files(folder: Path) -> list[Path]:
    """All that serving reads of a model folder. The rest is for further tuning."""
    return sorted([*folder.glob("serving.*"), *folder.glob(TOKENIZER_FILE)])


def load_tokenizer(folder: Path, card: ModelCard) -> ModelTokenizer:
    backend = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    main = ModelTokenizer(backend, card.max_tokens, card.prompts, card.templates)
    if card.max_query_tokens is None:
        return main
    if card.routed:
        backend = Tokenizer.from_file(str(folder / QUERY_TOKENIZER_FILE))
    return replace(main, queries=replace(main, backend=backend, max_tokens=card.max_query_tokens))


class _Transformer(ABC):
    """An exported model folder. Its parts load on first use, so cached work costs no loading."""

    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        self.folder = folder
        self.card = ModelCard.load(folder)
        self.spread: Spread | None = None
        self._cache = OutputCache(cache, self.card.fingerprint) if cache else None

    @cached_property
    def tokenizer(self) -> ModelTokenizer:
        return load_tokenizer(self.folder, self.card)

    @cached_property
    def network(self) -> Network:
        return Network(self.folder / GRAPH_FILE)

    @abstractmethod
    def _run(self, shard: Shard) -> Floats: ...

    def compute(self, shard: Shard) -> Floats:
        """The outputs for one shard, here and on another machine's worker alike."""
        outputs = self._run(shard)
        if not np.isfinite(outputs).all():
            raise ModelError(f"{self.card.source} gave NaN or infinity. Choose another model.")
        return outputs

    def _outputs(self, inputs: Shard) -> Floats:
        known = self._cache.get(inputs) if self._cache else {}
        shards = list(batched((x for x in dict.fromkeys(inputs) if x not in known), _SHARD))
        computed = self.spread(shards) if self.spread and shards else map(self.compute, shards)
        shown = progress(shards, "Encoding batches") if len(shards) > 2 else shards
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

    @cached_property
    def query_network(self) -> Network:
        return Network(self.folder / QUERY_GRAPH_FILE) if self.card.routed else self.network

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        """Unit vectors, shaped (texts, width). Pass bare texts: the role's prompt is added here."""
        role = "document" if self._is_symmetric() else role
        vectors = self._outputs([(role, text) for text in texts])
        return unit(self.whitening(vectors)) if self.whitening else vectors

    def _is_symmetric(self) -> bool:
        """Whether a text has one vector for both roles, which then need not be computed twice."""
        around = self.card.prompts, self.card.templates
        alike = all(each.get("query") == each.get("document") for each in around)
        return alike and self.card.max_query_tokens is None

    def _run(self, shard: Shard) -> Floats:
        texts = [text for _, text in shard]
        if shard[0][0] == "query":
            return self.query_network(self.tokenizer.singles(texts, "query"))
        return self.network(self.tokenizer.singles(texts, "document"))


class Reranker(_Transformer):
    def score(self, query: str, passages: Sequence[str]) -> Floats:
        """The cross-encoder's logit for each passage; higher is more relevant."""
        return self._outputs([(query, passage) for passage in passages])[:, 0]

    def _run(self, shard: Shard) -> Floats:
        return self.network(self.tokenizer.pairs(shard))
