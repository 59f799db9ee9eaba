"""Turns text into token ids. Training and serving share it, so a prompt is applied in one place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tokenizers import Encoding, Tokenizer

Role: TypeAlias = Literal["query", "document"]


@dataclass(frozen=True)
class ModelTokenizer:
    backend: Tokenizer
    max_tokens: int
    prompts: dict[str, str]

    def __post_init__(self) -> None:
        self.backend.no_padding()
        self.backend.no_truncation()
        # A "[SEP]" that a user wrote is text.
        self.backend.encode_special_tokens = True

    def __deepcopy__(self, _: object) -> "ModelTokenizer":
        """A copy of the backend would forget that special tokens are text."""
        return self

    def bare(self, texts: Sequence[str]) -> list[Encoding]:
        """Every token of each text, with no prompt and no special tokens."""
        return list(self.backend.encode_batch(list(texts), add_special_tokens=False))

    def room(self, role: Role) -> int:
        """How many tokens of text fit beside the prompt and the special tokens."""
        return self.max_tokens - len(self.singles([""], role)[0])

    def singles(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        return self.prompted([(self.prompts.get(role, ""), text) for text in texts])

    def prompted(self, inputs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """Encode (prompt, text) pairs."""
        limit = self.max_tokens - self.backend.num_special_tokens_to_add(False)
        encodings = self.bare([prompt + text[: _longest(limit)] for prompt, text in inputs])
        return [self.backend.post_process(_cut(encoding, limit)) for encoding in encodings]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """Encode (query, passage) pairs. A long query takes at most half of the room."""
        limit = self.max_tokens - self.backend.num_special_tokens_to_add(True)
        queries = [_cut(query, limit // 2) for query in self.bare([pair[0] for pair in pairs])]
        passages = self.bare([pair[1] for pair in pairs])
        return [
            self.backend.post_process(query, _cut(passage, limit - len(query)))
            for query, passage in zip(queries, passages, strict=True)
        ]


def _longest(tokens: int) -> int:
    """More characters than this many tokens span in any real text, so that less is tokenized."""
    return 40 * tokens


def _cut(encoding: Encoding, limit: int) -> Encoding:
    encoding.truncate(limit)
    return encoding
