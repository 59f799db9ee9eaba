"""Grades and themes given by people, in a file that is only ever appended to."""

import json
import os
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import lock_descriptor

from fewrank.errors import DataError, QueryError
from fewrank.records import MAX_GRADE, query_key
from fewrank.storage import merge_by_line, private_file

_KINDS: tuple[dict[str, type], ...] = (
    {"query": str, "document_id": str, "grade": int},
    {"document_id": str, "label": str},
    {"undo": str},
)


@dataclass(frozen=True)
class Collected:
    """The grades and themes that were not undone. All but `themes` are by the query's key.
    `sketches` identify the passages that were graded."""

    texts: dict[str, str] = field(default_factory=dict)
    grades: dict[str, dict[str, float]] = field(default_factory=dict)
    themes: dict[str, str] = field(default_factory=dict)
    sketches: dict[str, dict[str, str]] = field(default_factory=dict)


def add_grade(path: Path, query: str, document: str, grade: int, sketch: str = "") -> str:
    return _append(
        path, {"query": query, "document_id": document, "grade": grade, "sketch": sketch}
    )


def add_theme(path: Path, document: str, theme: str) -> str:
    return _append(path, {"document_id": document, "label": theme})


def undo(path: Path, event: str) -> None:
    """Withdraw a grade or a theme. What it had replaced stands again."""
    if event not in (each["id"] for each in _events_not_undone(path)):
        raise QueryError(f"There is no grade or theme {event} to undo.")
    _append(path, {"undo": event})


def read_collected(path: Path) -> Collected:
    """Of two grades for one result, or two themes for one document, the later in time stands."""
    collected = Collected()
    for event in _events_not_undone(path):
        document = event["document_id"]
        if "grade" in event:
            key = query_key(event["query"])
            collected.texts.setdefault(key, event["query"])
            collected.grades.setdefault(key, {})[document] = event["grade"]
            collected.sketches.setdefault(key, {})[document] = event.get("sketch", "")
        else:
            collected.themes[document] = event["label"]
    return collected


def _events_not_undone(path: Path) -> list[dict[str, Any]]:
    events = _events(path, _whole_lines(path.read_bytes() if path.exists() else b""))
    undone = {event["undo"] for event in events if "undo" in event}
    return [event for event in events if "undo" not in event and event["id"] not in undone]


def _whole_lines(content: bytes) -> bytes:
    """Without a last line that a crash cut short, which was never acknowledged."""
    start = content.rfind(b"\n") + 1
    last = content[start:].strip(b"\0 \r")
    cut_short = not last or (last.startswith(b"{") and not last.endswith(b"}"))
    return content[:start] if cut_short else content


def _events(path: Path, content: bytes) -> list[dict[str, Any]]:
    """Oldest first, whatever order a merge left the lines in."""
    events = []
    for number, line in enumerate(content.splitlines(), 1):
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
    return sorted(events, key=lambda event: event["at"])


def _event(line: str) -> dict[str, Any]:
    event: dict[str, Any] = json.loads(line)
    event["at"] = datetime.fromisoformat(event["at"]).astimezone(UTC)
    known = any(all(type(event.get(name)) is kind for name, kind in x.items()) for x in _KINDS)
    if not known or not isinstance(event["id"], str) or not 0 <= event.get("grade", 0) <= MAX_GRADE:
        raise ValueError(line)
    return event


def _append(path: Path, facts: dict[str, object]) -> str:
    """Return the event's id once it is on disk. A file that cannot be read is left alone."""
    key = uuid.uuid4().hex[:16]
    merge_by_line(path)
    with private_file(path).open("r+b") as stream:
        lock_descriptor(stream.fileno())
        content = _whole_lines(stream.read())
        # A colleague's clock may run ahead, and a new grade must still replace theirs.
        after = [x["at"] + timedelta(microseconds=1) for x in _events(path, content)[-1:]]
        at = max([datetime.now(UTC), *after]).isoformat()
        stream.seek(len(content))
        stream.truncate()
        # In ASCII, which survives being saved again in most encodings.
        line = json.dumps({"id": key, "at": at} | facts).encode()
        stream.write(b"\n" * (content[-1:] not in (b"", b"\n")) + line + b"\n")
        stream.flush()
        os.fsync(stream.fileno())
    return key
