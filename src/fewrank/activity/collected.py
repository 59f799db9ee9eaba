"""Grades and themes given by people, in a file that is only ever appended to."""

import json
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from fewrank.errors import DataError, QueryError
from fewrank.records import plain_text


@dataclass(frozen=True)
class Collected:
    """What stands after undoing. `texts` and `grades` are keyed by the query's plain text."""

    texts: dict[str, str] = field(default_factory=dict)
    grades: dict[str, dict[str, int]] = field(default_factory=dict)
    themes: dict[str, str] = field(default_factory=dict)


def add_grade(path: Path, query: str, document: str, grade: int) -> str:
    return _append(path, {"query": query, "document_id": document, "grade": grade})


def add_theme(path: Path, document: str, theme: str) -> str:
    return _append(path, {"document_id": document, "label": theme})


def undo(path: Path, event: str) -> None:
    """Withdraw a grade or a theme. What it had replaced stands again."""
    if event not in _standing(path):
        raise QueryError(f"There is no grade or theme {event} to undo.")
    _append(path, {"undo": event})


def read_collected(path: Path) -> Collected:
    """Of two grades for one result, or two themes for one document, the later stands."""
    collected = Collected()
    try:
        for event in _standing(path).values():
            if "grade" in event:
                plain = plain_text(event["query"])
                collected.texts.setdefault(plain, event["query"])
                collected.grades.setdefault(plain, {})[event["document_id"]] = int(event["grade"])
            else:
                collected.themes[event["document_id"]] = event["label"]
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} holds a line that fewrank did not write: {error!r}.") from error
    return collected


def _standing(path: Path) -> dict[str, dict[str, str]]:
    events: dict[str, dict[str, str]] = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        # A line that a crash cut short was never acknowledged.
        with suppress(ValueError):
            event = json.loads(line)
            if "undo" in event:
                events.pop(event["undo"], None)
            else:
                events[event["id"]] = event
    return events


def _append(path: Path, facts: dict[str, object]) -> str:
    """Return the event's id once it is on disk."""
    key, now = uuid.uuid4().hex[:16], datetime.now(UTC).isoformat(timespec="seconds")
    line = json.dumps({"id": key, "at": now} | facts, ensure_ascii=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        stream.seek(max(0, stream.tell() - 1))
        torn = stream.read(1) not in (b"", b"\n")
        stream.write(b"\n" * torn + line.encode() + b"\n")
        stream.flush()
        os.fsync(stream.fileno())
    return key
