"""Few-shot examples that evolve, as in Cognify's LMFewShot (arXiv:2502.08056)."""

import hashlib
import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import asdict, dataclass, field
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

from fewrank.storage import read_json, write_json

Option: TypeAlias = list[str]
"""The ids of the demonstrations that go into one prompt."""

# A wrong answer would teach the mistake.
_LEAST_SCORE = 0.7


@dataclass(frozen=True)
class Demonstration:
    inputs: dict[str, str]
    output: int
    reasoning: str | None = None

    @property
    def input_id(self) -> str:
        return _hash(self.inputs)

    @property
    def id(self) -> str:
        return _hash(asdict(self))


@dataclass
class Evolution:
    """`top` holds [score, input id, demonstration id] for the best `max_num` demonstrations."""

    max_num: int = 2
    allow_duplicate: bool = False
    disable_evolve: bool = False
    rounds: int = 0
    demonstrations: dict[str, Demonstration] = field(default_factory=dict)
    options: list[Option] = field(default_factory=lambda: [[]])
    best_scores: dict[str, float] = field(default_factory=dict)
    top: list[tuple[float, str, str]] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Evolution":
        saved = read_json(path)
        known = {key: Demonstration(**each) for key, each in saved["demonstrations"].items()}
        return cls(**saved | {"demonstrations": known, "top": [*map(tuple, saved["top"])]})

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    def shown(self, option: Option) -> list[Demonstration]:
        return [self.demonstrations[key] for key in option]

    def forget(self, ids: Set[str]) -> None:
        self.demonstrations = {k: x for k, x in self.demonstrations.items() if k not in ids}
        self.options = [option for option in self.options if ids.isdisjoint(option)]
        self.top = [entry for entry in self.top if entry[2] not in ids]

    def user_options(self, given: Sequence[Demonstration]) -> list[list[Demonstration]]:
        """Every combination of `max_num` of the user's own, which never compete for the top."""
        return [*map(list, combinations(given, min(self.max_num, len(given))))] if given else []

    def evolve(self, scored: Iterable[tuple[Demonstration, float]]) -> bool:
        """Take up one trial's demonstrations, and say whether that made a new option."""
        if self.disable_evolve:
            return False
        for demonstration, score in sorted(scored, key=lambda each: (each[1], each[0].id)):
            if score > self.best_scores.get(demonstration.input_id, -1):
                self.best_scores[demonstration.input_id] = score
                if score >= _LEAST_SCORE:
                    self._offer(demonstration, score)
        option = sorted(key for _, _, key in self.top)
        if option in self.options:
            return False
        self.options.append(option)
        return True

    def _offer(self, demonstration: Demonstration, score: float) -> None:
        own = [entry for entry in self.top if entry[1] == demonstration.input_id]
        if own and not self.allow_duplicate:
            self.top.remove(own[0])
        elif len(self.top) >= self.max_num:
            lowest = min(self.top)
            if score < lowest[0] or (self.allow_duplicate and score == lowest[0]):
                return
            self.top.remove(lowest)
        self.top.append((score, demonstration.input_id, demonstration.id))
        self.demonstrations[demonstration.id] = demonstration


def cost(demonstrations: Sequence[Demonstration]) -> int:
    return len(demonstrations) + 1


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
