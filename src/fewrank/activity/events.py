"""The lines of data/collected.jsonl, each of which records one thing that a person did."""

import json
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

from fewrank.errors import DataError
from fewrank.records import MAX_GRADE, query_key

UNSURE: Literal["unsure"] = "unsure"
CLEARED: Literal["cleared"] = "cleared"
Answer: TypeAlias = int | Literal["unsure", "cleared"]
"""A grade, or that the judge cannot tell, or that they take their grade away."""


@dataclass(frozen=True, slots=True)
class Event:
    """A `grade` for a query and a document, a `label` for a document, or an `undo` of either.

    `sketch` identifies the passage that was graded. A grade that `settles` stands in place of every
    judge's. `judge` is empty where nobody was named.
    """

    id: str
    at: datetime
    judge: str = ""
    query: str = ""
    document_id: str = ""
    grade: Answer | None = None
    settles: bool = False
    sketch: str = ""
    label: str = ""
    undo: str = ""

    @property
    def key(self) -> str:
        """That of its query."""
        return _cached_key(self.query)

    def line(self) -> bytes:
        """In ASCII, which survives being saved again in most encodings."""
        facts = {x.name: own for x in fields(self) if (own := getattr(self, x.name)) != x.default}
        return json.dumps(facts | {"at": self.at.isoformat()}).encode() + b"\n"


_cached_key = lru_cache(maxsize=1024)(query_key)
_TEXTS = ("id", "judge", "query", "document_id", "sketch", "label", "undo")


def whole_lines(content: bytes) -> bytes:
    """Without a last line that a crash cut short, which was never acknowledged."""
    start = content.rfind(b"\n") + 1
    last = content[start:].strip(b"\0 \r")
    cut_short = not last or (last.startswith(b"{") and not last.endswith(b"}"))
    return content[:start] if cut_short else content


def read_events(path: Path, content: bytes, start: int = 0) -> list[Event]:
    """Those from byte `start` of the file's content on."""
    events = []
    for number, line in enumerate(content[start:].splitlines(), content.count(b"\n", 0, start) + 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                events.append(_event(text))
        except UnicodeDecodeError:
            raise DataError(f"{path}, line {number}: not UTF-8. Save the file as UTF-8.") from None
        except (KeyError, TypeError, ValueError):
            raise DataError(
                f"{path}, line {number}: not a grade, a theme or an undo as fewrank writes them. "
                "Mend or delete the line."
            ) from None
    return events


def _event(line: str) -> Event:
    facts = json.loads(line)
    at = datetime.fromisoformat(facts["at"]).astimezone(UTC)
    texts = {name: facts[name] for name in _TEXTS if name in facts}
    grade = facts.get("grade")
    is_answer = grade in (UNSURE, CLEARED) or (type(grade) is int and 0 <= grade <= MAX_GRADE)
    needed = {"query", "document_id"} if is_answer else {"document_id", "label"}
    if (
        not all(isinstance(text, str) for text in texts.values())
        or not (needed <= texts.keys() or "undo" in texts)
        or (grade is not None and not is_answer)
    ):
        raise ValueError(line)
    return Event(at=at, grade=grade, settles=facts.get("settles") is True, **texts)
