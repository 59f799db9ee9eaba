"""The encoder and the reranker, as they are served."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer
from tqdm import tqdm

from fewrank.errors import ModelError
from fewrank.models.cache import OutputCache
from fewrank.models.network import GRAPH_FILE, ModelCard, Network
from fewrank.models.tokenizer import ModelTokenizer, Role
from fewrank.records import Floats

# Inputs between two writes to the cache: all that an interrupted run loses.
_CHUNK = 256


def load_tokenizer(folder: Path) -> ModelTokenizer:
    card = ModelCard.load(folder)
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return ModelTokenizer(backend, card.max_tokens, card.prompts)


class _Transformer:
    """An exported model folder. Its parts load on first use, so cached work costs no loading."""

    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        self.folder = folder
        self.card = ModelCard.load(folder)
        self._cache = OutputCache(cache, self.card.fingerprint) if cache else None

    @cached_property
    def tokenizer(self) -> ModelTokenizer:
        return load_tokenizer(self.folder)

    @cached_property
    def network(self) -> Network:
        return Network(self.folder / GRAPH_FILE)

    def _outputs(
        self,
        inputs: Sequence[tuple[str, str]],
        tokenize: Callable[[list[tuple[str, str]]], list[Encoding]],
    ) -> Floats:
        known = self._cache.get(inputs) if self._cache else {}
        missing = [item for item in dict.fromkeys(inputs) if item not in known]
        starts = range(0, len(missing), _CHUNK)
        for start in tqdm(starts, "Encoding", disable=None) if len(starts) > 2 else starts:
            chunk = missing[start : start + _CHUNK]
            outputs = self.network(tokenize(chunk))
            if not np.isfinite(outputs).all():
                raise ModelError(f"{self.card.source} gave NaN or infinity. Choose another model.")
            fresh = dict(zip(chunk, outputs, strict=True))
            known.update(fresh)
            if self._cache:
                self._cache.put(fresh)
        return np.array([known[item] for item in inputs], np.float32).reshape(-1, self.card.width)


class Encoder(_Transformer):
    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        """Unit vectors, shaped (texts, width). Pass bare texts: the role's prompt is added here."""
        prompt = self.card.prompts.get(role, "")
        return self._outputs(
            [(prompt, text) for text in texts],
            lambda chunk: self.tokenizer.singles([text for _, text in chunk], role),
        )


class Reranker(_Transformer):
    def score(self, query: str, passages: Sequence[str]) -> Floats:
        """The cross-encoder's logit for each passage; higher is more relevant."""
        pairs = [(query, passage) for passage in passages]
        return self._outputs(pairs, lambda chunk: self.tokenizer.pairs(chunk))[:, 0]
