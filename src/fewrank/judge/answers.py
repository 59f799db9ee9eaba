"""Reads the grade out of a language model's answer."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

Reply: TypeAlias = str | list[float]
"""A model's text, or its probability of each grade from 0 up, which need not sum to one."""

_THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
_MARKS = r"[\s*_`\"'\[\]]*"
_NUMBER = (
    r"(?P<grade>[-\u2212]?\d+(?:[.,]\d+)?)"
    r"(?:[ *`]*(?:/|out of) *(?P<scale>\d+)|(?P<doubt> *(?:[-\u2013]|or|to) *\d))?"
)
_NAME = rf"\bgrade(?: *\([^)\n]*\))?{_MARKS}"
# In the order of how surely they give the grade, and not a number that the reasoning mentions.
_FORMS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"^[\W_]*(?:final +)?{_NAME}[:=]{_MARKS}{_NUMBER}",
        rf"{_NAME}[:=]{_MARKS}{_NUMBER}",
        rf"(?:^[\W_]*|[.!] +|^(?:the|my) +){_NAME}(?:is +)?{_NUMBER}[\W_]*\Z",
        rf"\A{_MARKS}{_NUMBER}[\W_]*\Z",
    )
]


@dataclass(frozen=True)
class Answer:
    """`grade` is the one that the model wrote, or found likeliest."""

    grade: int
    reasoning: str | None = None
    expected: float | None = None


def read_reply(reply: Reply, top_grade: int) -> Answer | None:
    if isinstance(reply, str):
        parsed = parse_answer(reply, top_grade)
        return Answer(*parsed) if parsed else None
    expected = sum(grade * share for grade, share in enumerate(reply)) / sum(reply)
    return Answer(reply.index(max(reply)), expected=expected)


def parse_answer(answer: str, top_grade: int) -> tuple[int, str | None] | None:
    """The grade and the reasoning. None unless it gives one whole grade on the scale."""
    text, reasoning = _THINKING.sub("", answer)[-4000:].strip(), None
    with suppress(ValueError, KeyError, TypeError):
        fields = json.loads(text[text.index("{") : text.rindex("}") + 1])
        fields = {name.casefold(): value for name, value in fields.items()}
        text, reasoning = f"Grade: {fields['grade']}", str(fields.get("reasoning") or "")
    last = next((found[-1] for form in _FORMS if (found := [*form.finditer(text)])), None)
    if last is None or last["doubt"] or int(last["scale"] or top_grade) != top_grade:
        return None
    grade = float(last["grade"].replace(",", ".").replace("\u2212", "-"))
    if not grade.is_integer() or not 0 <= grade <= top_grade:
        return None
    reasoning = reasoning or text[: last.start()].strip(" *`\n").removeprefix("Reasoning:")
    return int(grade), reasoning.strip() or None
