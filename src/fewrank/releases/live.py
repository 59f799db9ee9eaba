"""Searches and classifies with whichever release is live."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from fewrank.errors import QueryError, ReleaseError
from fewrank.evaluation.reference import Reference
from fewrank.models.classifier import Classifier
from fewrank.records import Prediction, Result
from fewrank.releases.opening import bundle_of, searcher_of
from fewrank.releases.registry import live_record, read_state, release_of
from fewrank.releases.release import Release
from fewrank.search.searcher import Explanation, Searcher
from fewrank.stores.base import Filters
from fewrank.stores.dates import DATE_RANGES, range_prefixes
from fewrank.workspace import Workspace

MAX_QUERY_CHARACTERS = 10_000
MAX_RESULTS = 10_000

FilterValues = Mapping[str, str | Sequence[str]] | None
Metadata = Mapping[str, str] | Sequence[Mapping[str, str]] | None
Answer = TypeVar("Answer")


class OpenRelease:
    """One release, with its parts loaded on first use. With a `cache`, it keeps to one thread."""

    def __init__(self, release: Release, cache: Path | None = None) -> None:
        self.release, self._cache = release, cache
        self.id = release.folder.name

    @cached_property
    def searcher(self) -> Searcher:
        return searcher_of(self.release, self._cache)

    @cached_property
    def classifier(self) -> Classifier | None:
        return bundle_of(self.release, self._cache).load_classifier()

    @cached_property
    def reference(self) -> Reference:
        return self.release.reference()

    def search(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Result]:
        return self.searcher.search(*self.request(text, k, filters))

    def explain(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Explanation]:
        return self.searcher.explain(*self.request(text, k, filters))

    def classify(self, texts: str | Sequence[str], metadata: Metadata = None) -> list[Prediction]:
        if self.classifier is None:
            raise ReleaseError(
                f"Release {self.id} was made without labels, so it cannot classify. "
                "Add labels to data/raw and run again."
            )
        cleaned = [clean(text) for text in ([texts] if isinstance(texts, str) else texts)]
        if "" in cleaned:
            raise QueryError(f"Text {cleaned.index('') + 1} is empty, so it has no theme.")
        rows = [metadata] * len(cleaned) if isinstance(metadata, Mapping) else metadata or []
        if rows and len(rows) != len(cleaned):
            raise QueryError(f"There are {len(cleaned)} texts, and metadata for {len(rows)}.")
        given = [{clean(name): clean(str(value)) for name, value in x.items()} for x in rows]
        return self.classifier.classify(cleaned, given)

    def request(self, text: str, k: int, filters: FilterValues) -> tuple[str, int, Filters]:
        """The arguments as the searcher takes them, if they are valid."""
        if len(text) > MAX_QUERY_CHARACTERS:
            raise QueryError(f"A query holds at most {MAX_QUERY_CHARACTERS:,} characters.")
        if not text.strip():
            raise QueryError("The query is empty.")
        if not 1 <= k <= MAX_RESULTS:
            raise QueryError(f"k is {k}; it must be from 1 to {MAX_RESULTS:,}.")
        fields = self.searcher.index.store.fields
        wanted: dict[str, list[str]] = {}
        for name, values in (filters or {}).items():
            field = clean(name).casefold()
            listed = values if isinstance(values, list | tuple | set) else [values]
            texts = [clean(str(value)) for value in listed]
            if field == "date" and any(".." in text for text in texts):
                ranges = (text if ".." in text else f"{text}..{text}" for text in texts)
                field, texts = DATE_RANGES, [x for each in ranges for x in range_prefixes(each)]
            if field not in fields:
                known = ", ".join(sorted(fields - {DATE_RANGES}))
                raise QueryError(f"No document has the field {name!r}. Filter on: {known}.")
            wanted.setdefault(field, []).extend(texts)
        return clean(text), k, wanted


def parse_filters(conditions: Sequence[str]) -> dict[str, list[str]]:
    """From texts of the form FIELD=VALUE."""
    filters: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise QueryError(f"Write FIELD=VALUE, not {condition!r}.")
        filters.setdefault(name, []).append(value)
    return filters


class LiveRelease:
    """Each call is answered by one release: the one that is live when the call begins."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._open: OpenRelease | None = None
        self.current()

    def current(self) -> OpenRelease:
        """The release that is live now. It stays the same through later switches."""
        release = release_of(self._workspace, live_record(read_state(self._workspace)))
        opened = self._open
        if opened is None or opened.release != release:
            opened = self._open = OpenRelease(release)
        return opened

    def ask(self, question: Callable[[OpenRelease], Answer]) -> Answer:
        """A switch can remove an index as it is being read. The new release then answers."""
        while True:
            opened = self.current()
            try:
                return question(opened)
            except Exception:
                if self.current().release == opened.release:
                    raise

    def search(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Result]:
        """The best `k` documents. `filters` gives each field the value, or values, to match."""
        return self.ask(lambda release: release.search(text, k, filters))

    def explain(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Explanation]:
        """The results of `search`, each with the parts of its score."""
        return self.ask(lambda release: release.explain(text, k, filters))

    def classify(self, texts: str | Sequence[str], metadata: Metadata = None) -> list[Prediction]:
        """A prediction for each text, in order. `metadata` is one mapping, or one for each text."""
        return self.ask(lambda release: release.classify(texts, metadata))


def clean(text: str) -> str:
    """The form in which ingest stores text. A byte that was not text becomes a question mark."""
    return unicodedata.normalize("NFC", text.strip()).encode(errors="replace").decode()
