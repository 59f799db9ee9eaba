"""Asks a language model for grades: cached, bounded, and with every failure counted."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewrank.judge.answers import Answer, Reply, read_reply
from fewrank.judge.demonstrations import Demonstration
from fewrank.judge.language_models import LanguageModel, NoAnswer
from fewrank.judge.prompt import Prompt, as_text
from fewrank.storage import private_file

_FAILURES_IN_A_ROW = 10


class OutOfCalls(Exception):
    """No more calls may be made. What was answered is cached, so a later run goes on."""


@dataclass
class CallBudget:
    """The calls left, and what became of those made."""

    calls_left: int
    counts: Counter[str] = field(default_factory=Counter)
    failures_in_a_row: int = 0
    last_failure: str | None = None


class Grader:
    def __init__(
        self, model: LanguageModel, top_grade: int, cache: Path, budget: CallBudget
    ) -> None:
        self.model, self.top_grade, self._budget = model, top_grade, budget
        self._answers = sqlite3.connect(private_file(cache), timeout=60, isolation_level=None)
        self._answers.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, answer)")

    def __call__(self, query: str, passage: str, shown: Sequence[Demonstration]) -> Answer | None:
        """None where the model gave no grade."""
        prompt, budget = Prompt(query, passage, self.top_grade, shown), self._budget
        reasons = self.model.reasons
        asked = [self.model.name, reasons, as_text(prompt.messages(reasons=reasons))]
        key = hashlib.sha256(json.dumps(asked).encode()).digest()
        cached = self._answers.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
        try:
            reply = json.loads(cached[0]) if cached else self._ask(prompt)
            if not (answer := read_reply(reply, self.top_grade)):
                raise NoAnswer("unparsable answers", f"it answered {reply[-200:]!r}")
        except NoAnswer as failure:
            budget.counts[failure.kind] += 1
            budget.last_failure = failure.detail or failure.kind
            budget.failures_in_a_row += 1
            return None
        if not cached:
            budget.failures_in_a_row = 0
            row = key, json.dumps(reply)
            self._answers.execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", row)
        return answer

    def _ask(self, prompt: Prompt) -> Reply:
        budget = self._budget
        if budget.failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise OutOfCalls(f"{_FAILURES_IN_A_ROW} calls in a row gave no grade")
        if budget.calls_left <= 0:
            raise OutOfCalls("judge.max_calls was reached")
        budget.calls_left -= 1
        budget.counts["calls"] += 1
        return self.model(prompt)
