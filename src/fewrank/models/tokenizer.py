"""Turns text into token ids. Training and serving share it, so a prompt is applied in one place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from tokenizers import Encoding, Tokenizer

Role: TypeAlias = Literal["query", "document"]
Task: TypeAlias = Role | Literal["pair"]
ROLES: tuple[Role, Role] = ("query", "document")

SLOTS = ("{fewrank_first}", "{fewrank_second}")
"""Where a template takes its text, or its query and its passage."""
_SLOT = re.compile("|".join(map(re.escape, SLOTS)))


@dataclass(frozen=True)
class Tokens:
    """One input of a model, and the text or pair that it was made from."""

    ids: list[int]
    type_ids: list[int]
    task: Task
    texts: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class ModelTokenizer:
    """A task's template, if any, is its whole input, with the prompt and every special token.

    `queries` takes over for a model that reads its queries in another way than its documents.
    """

    backend: Tokenizer
    max_tokens: int
    prompts: dict[str, str]
    templates: dict[str, str] = field(default_factory=dict)
    queries: "ModelTokenizer | None" = None

    def __post_init__(self) -> None:
        self.backend.no_padding()
        self.backend.no_truncation()
        # A "[SEP]" that a user wrote is text.
        self.backend.encode_special_tokens = True

    def __deepcopy__(self, _: object) -> "ModelTokenizer":
        """A copy of the backend would forget that special tokens are text."""
        return self

    def of(self, task: Task) -> "ModelTokenizer":
        return self.queries if self.queries and task == "query" else self

    def bare(self, texts: Sequence[str]) -> list[Encoding]:
        """Every token of each text, with no prompt and no special tokens."""
        return list(self.backend.encode_batch(list(texts), add_special_tokens=False))

    def room(self, task: Task) -> int:
        """How many tokens of text fit beside the prompt and the special tokens."""
        [empty] = self.pairs([("", "")]) if task == "pair" else self.singles([""], task)
        return self.of(task).max_tokens - len(empty)

    def opening(self, text: str, tokens: int) -> str:
        """As much of `text` as takes this many tokens."""
        text = _shortened(text, tokens)
        offsets = self.bare([text])[0].offsets
        return text[: offsets[tokens][0]].rstrip() if 0 < tokens < len(offsets) else text

    def singles(self, texts: Sequence[str], role: Role) -> list[Tokens]:
        if self.of(role) is not self:
            return self.of(role).singles(texts, role)
        if role in self.templates:
            return [self._filled(role, (text,)) for text in texts]
        limit = self.max_tokens - self.backend.num_special_tokens_to_add(False)
        prompt = self.prompts.get(role, "")
        encodings = self._prompted(prompt, [_shortened(text, limit) for text in texts])
        return [
            self._closed(role, (text,), _cut(encoding, limit))
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Encode (query, passage) pairs. A long query takes at most half of the room."""
        if "pair" in self.templates:
            return [self._filled("pair", pair) for pair in pairs]
        limit = self.max_tokens - self.backend.num_special_tokens_to_add(True)
        asked = self._prompted(self.prompts.get("pair", ""), [pair[0] for pair in pairs])
        queries = [_cut(query, limit // 2) for query in asked]
        passages = self.bare([pair[1] for pair in pairs])
        return [
            self._closed("pair", pair, query, _cut(passage, limit - len(query)))
            for pair, query, passage in zip(pairs, queries, passages, strict=True)
        ]

    @cached_property
    def _special(self) -> re.Pattern[str]:
        added = self.backend.get_added_tokens_decoder().values()
        spellings = [re.escape(each.content) for each in added if each.special]
        return re.compile("|".join(spellings) or "(?!)")

    @cached_property
    def _trusting(self) -> Tokenizer:
        """Reads special tokens as such, for the model's own words. Users' go in `_defused`."""
        return Tokenizer.from_str(self.backend.to_str())

    def _defused(self, text: str) -> str:
        """`text` with a space put into anything that spells a special token."""
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _prompted(self, prompt: str, texts: list[str]) -> list[Encoding]:
        if not prompt or not self._special.search(prompt):
            return self.bare([prompt + text for text in texts])
        whole = [prompt + self._defused(text) for text in texts]
        return list(self._trusting.encode_batch(whole, add_special_tokens=False))

    def _closed(
        self, task: Task, texts: tuple[str, ...], first: Encoding, second: Encoding | None = None
    ) -> Tokens:
        whole = self.backend.post_process(first, second)
        return Tokens(whole.ids, whole.type_ids, task, texts)

    def _filled(self, task: Task, texts: tuple[str, ...]) -> Tokens:
        """The texts are cut, and never the template: a model may answer at its end."""
        kept = [self._defused(_shortened(text, self.max_tokens)) for text in texts]
        whole = self._rendered(task, kept)
        if task == "pair" and len(whole) > self.max_tokens and any(kept):
            kept[0] = self.opening(kept[0], self.room(task) // 2)
            whole = self._rendered(task, kept)
        for at in reversed(range(len(kept))):
            # Tokens can merge across the edges of a text, so one cut may fall short.
            while len(whole) > self.max_tokens and kept[at]:
                fitting = len(self.bare([kept[at]])[0]) - (len(whole) - self.max_tokens)
                kept[at] = self.opening(kept[at], fitting)[: len(kept[at]) - 1]
                whole = self._rendered(task, kept)
        return Tokens(whole.ids, whole.type_ids, task, texts)

    def _rendered(self, task: Task, texts: list[str]) -> Encoding:
        whole = _SLOT.sub(lambda slot: texts[SLOTS.index(slot[0])], self.templates[task])
        return self._trusting.encode(whole, add_special_tokens=False)


def _shortened(text: str, tokens: int) -> str:
    """More characters than this many tokens span in any real text, so that less is tokenized."""
    return text[: 40 * max(0, tokens)]


def _cut(encoding: Encoding, limit: int) -> Encoding:
    encoding.truncate(limit)
    return encoding
