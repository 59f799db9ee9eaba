"""Grades and themes given by people, in a file that is only ever appended to."""

import os
import threading
import uuid
from bisect import insort
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any
from zlib import crc32

from filelock import lock_descriptor

from fewrank.activity.events import Answer, Event, read_events, whole_lines
from fewrank.activity.votes import Votes, judge_key
from fewrank.errors import QueryError
from fewrank.storage import merge_by_line, private_file

_TIME = attrgetter("at")


@dataclass(frozen=True)
class Collected:
    """The grades and themes that stand. All but `themes` are by the query's key and the document.

    `grades` are combined from the `votes`. `sketches` identify the passages that were graded.
    """

    texts: dict[str, str] = field(default_factory=dict)
    grades: dict[str, dict[str, float]] = field(default_factory=dict)
    themes: dict[str, str] = field(default_factory=dict)
    sketches: dict[str, dict[str, str]] = field(default_factory=dict)
    votes: dict[str, dict[str, Votes]] = field(default_factory=dict)


class History:
    """A file's events. Each list is oldest first, whatever order a merge left the lines in.

    `changes` has the query's key and the document of each grade and each undo of one, as they were
    read, so that what is worked out from them can follow.
    """

    def __init__(self) -> None:
        self.events: dict[str, Event] = {}
        self.results: dict[str, dict[str, list[Event]]] = {}
        self.labels: dict[str, list[Event]] = {}
        self.judges: dict[str, list[Event]] = {}
        self.changes: list[tuple[str, str]] = []
        self.undone: set[str] = set()
        self.latest = datetime.min.replace(tzinfo=UTC)

    def add(self, event: Event) -> None:
        self.latest = max(self.latest, event.at)
        if event.undo:
            self.undone.add(event.undo)
            if (undone := self.events.get(event.undo)) and undone.query:
                self.changes.append((undone.key, undone.document_id))
            return
        self.events[event.id] = event
        if event.grade is None:
            own = self.labels.setdefault(event.document_id, [])
        else:
            self.changes.append((event.key, event.document_id))
            own = self.results.setdefault(event.key, {}).setdefault(event.document_id, [])
        insort(own, event, key=_TIME)
        insort(self.judges.setdefault(judge_key(event.judge), []), event, key=_TIME)

    def standing(self, events: Iterable[Event]) -> Iterator[Event]:
        return (event for event in events if event.id not in self.undone)

    def answers(self, key: str, document: str) -> tuple[dict[str, Event], Event | None]:
        """For one result: each judge's latest answer, and any grade that settles it."""
        answers, settling = {}, None
        for event in self.standing(self.results.get(key, {}).get(document, ())):
            if event.settles:
                settling = event if isinstance(event.grade, int) else None
            else:
                answers[judge_key(event.judge)] = event
        return answers, settling

    def votes(self, key: str, document: str) -> Votes:
        answers, settling = self.answers(key, document)
        return Votes({judge: _grade(x) for judge, x in answers.items()}, _grade(settling))

    def theme(self, document: str) -> Event | None:
        """The latest stands, since whoever gave it saw the one before."""
        return next(self.standing(reversed(self.labels.get(document, ()))), None)

    def collected(self) -> Collected:
        found = Collected()
        for key, documents in self.results.items():
            for document, events in documents.items():
                if not (standing := list(self.standing(events))):
                    continue
                votes = found.votes.setdefault(key, {})[document] = self.votes(key, document)
                if (grade := votes.combined) is not None:
                    graded = [event for event in standing if isinstance(event.grade, int)]
                    found.grades.setdefault(key, {})[document] = grade
                    found.sketches.setdefault(key, {})[document] = graded[-1].sketch
        for event in sorted(self.standing(self.events.values()), key=_TIME):
            if isinstance(event.grade, int) and event.key in found.grades:
                found.texts.setdefault(event.key, event.query)
        found.themes.update({key: x.label for key in self.labels if (x := self.theme(key))})
        return found


class CollectedFile:
    """Keeps the file's history in memory, and parses only the lines that are new.

    Threads can share it, and other processes can append to the file or replace it meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._history = path, threading.RLock(), History()
        self._stamp: tuple[int, ...] = ()
        self._length = self._checksum = 0

    @contextmanager
    def reading(self) -> Iterator[History]:
        """The history as it is on disk now. No thread adds to it until the block ends."""
        with self._lock:
            self._catch_up()
            yield self._history

    def append(self, key: str | None = None, **facts: Any) -> str:
        """Return the event's id once it is on disk. A file that cannot be read is left alone.

        An event is written once, however often its `key` is sent.
        """
        merge_by_line(self._path)
        with self._lock, private_file(self._path).open("r+b") as stream:
            lock_descriptor(stream.fileno())
            self._catch_up()
            # A colleague's clock may run ahead, and a new answer must still follow theirs.
            at = max(datetime.now(UTC), self._history.latest + timedelta(microseconds=1))
            event = Event(key or uuid.uuid4().hex[:16], at, **facts)
            if known := self._history.events.get(event.id):
                if replace(known, at=at, sketch=event.sketch) != event:
                    raise QueryError(f"{event.id} is the id of another event.")
                if event.id in self._history.undone:
                    raise QueryError("It was saved, and has since been undone.")
                # The writer may have stopped between writing and syncing.
                os.fsync(stream.fileno())
                return event.id
            stream.seek(max(0, self._length - 1))
            line = b"\n" * (self._length > 0 and stream.read(1) != b"\n") + event.line()
            stream.truncate(self._length)
            stream.write(line)
            stream.flush()
            os.fsync(stream.fileno())
            self._history.add(event)
            self._length, self._checksum = self._length + len(line), crc32(line, self._checksum)
            self._stamp = _stamp(os.fstat(stream.fileno()))
        return event.id

    def _catch_up(self) -> None:
        stamp = _stamp(self._path.stat()) if self._path.exists() else ()
        if stamp == self._stamp:
            return
        content = whole_lines(self._path.read_bytes() if stamp else b"")
        appended = crc32(content[: self._length]) == self._checksum
        events = read_events(self._path, content, self._length if appended else 0)
        self._history = self._history if appended else History()
        for event in events:
            self._history.add(event)
        self._stamp, self._length, self._checksum = stamp, len(content), crc32(content)


@lru_cache(maxsize=4)
def collected_file(path: Path) -> CollectedFile:
    return CollectedFile(path)


def add_grade(
    path: Path,
    query: str,
    document: str,
    grade: Answer,
    sketch: str = "",
    *,
    judge: str = "",
    settles: bool = False,
    event: str | None = None,
) -> str:
    facts = {"query": query, "document_id": document, "grade": grade, "sketch": sketch}
    return collected_file(path).append(event, judge=judge, settles=settles, **facts)


def add_theme(
    path: Path, document: str, theme: str, *, judge: str = "", event: str | None = None
) -> str:
    return collected_file(path).append(event, judge=judge, document_id=document, label=theme)


def undo(path: Path, event: str, judge: str = "") -> None:
    """Withdraw a grade or a theme. What it had replaced stands again."""
    file = collected_file(path)
    with file.reading() as history:
        if event not in history.events or event in history.undone:
            raise QueryError(f"There is no grade or theme {event} to undo.")
        file.append(judge=judge, undo=event)


def read_collected(path: Path) -> Collected:
    with CollectedFile(path).reading() as history:
        return history.collected()


def _grade(event: Event | None) -> int | None:
    return event.grade if event and isinstance(event.grade, int) else None


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
