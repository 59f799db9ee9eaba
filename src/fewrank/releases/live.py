"""Searches and classifies with whichever release is live."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from fewrank.errors import QueryError, ReleaseError, UnknownDocumentError
from fewrank.evaluation.reference import Reference
from fewrank.models.classifier import Classifier
from fewrank.models.transformer import Encoder, Reranker
from fewrank.records import Document, Prediction, Result
from fewrank.releases.hosts.choice import host_of
from fewrank.releases.opening import bundle_of, searcher_of
from fewrank.releases.registry import live_record, read_state, release_of
from fewrank.releases.release import Release
from fewrank.search.queries.fields import (
    FilterValues,
    clean,
    field_named,
    order_named,
    store_filters,
)
from fewrank.search.queries.syntax import parse
from fewrank.search.results.arranging import Counts
from fewrank.search.searcher import PLAIN, Explanation, Options, Searcher
from fewrank.stores.base import Entry, Filters
from fewrank.workspace import Workspace

__all__ = ["FilterValues", "LiveRelease", "OpenRelease", "clean"]

MAX_QUERY_CHARACTERS = 10_000
MAX_RESULTS = 10_000
MAX_PASSAGES = MAX_OPERATORS = 100

Metadata = Mapping[str, str] | Sequence[Mapping[str, str]] | None
Answer = TypeVar("Answer")


class Asked(TypedDict, total=False):
    """How many `passages` each result lists; the field to `sort` the relevant results by, with
    any `:asc` or `:desc`; and the id of a document to find others `like`, in place of a query."""

    passages: int
    sort: str | None
    like: str | None


class OpenRelease:
    """One release, with its parts loaded on first use. With a `cache`, it keeps to one thread."""

    def __init__(self, release: Release, cache: Path | None = None) -> None:
        self.release, self._cache = release, cache
        self.id = release.folder.name
        self._loaded: tuple[Encoder, Reranker | None] | None = None

    def followed_by(self, release: Release) -> "OpenRelease":
        """Where only the index or the grades have changed, the models stay loaded."""
        following = OpenRelease(release, self._cache)
        if release.folder == self.release.folder:
            following._loaded = self._loaded
        return following

    @cached_property
    def searcher(self) -> Searcher:
        searcher = searcher_of(self.release, self._cache, self._loaded)
        self._loaded = searcher.encoder, searcher.reranker
        return searcher

    @cached_property
    def classifier(self) -> Classifier | None:
        return bundle_of(self.release, self._cache).load_classifier()

    @cached_property
    def reference(self) -> Reference:
        return self.release.reference()

    def search(
        self, text: str = "", k: int = 10, filters: FilterValues = None, **options: Unpack[Asked]
    ) -> list[Result]:
        checked = self.options(**options)
        return self.searcher.search(*self.request(text, k, filters, checked), checked)

    def explain(
        self, text: str = "", k: int = 10, filters: FilterValues = None, **options: Unpack[Asked]
    ) -> list[Explanation]:
        checked = self.options(**options)
        return self.searcher.explain(*self.request(text, k, filters, checked), checked)

    def counts(
        self,
        text: str = "",
        filters: FilterValues = None,
        *,
        fields: Sequence[str] | None = None,
        like: str | None = None,
    ) -> Counts:
        options = self.options(like=like)
        text, _, wanted = self.request(text, 1, filters, options)
        names = [field_named(name, self.searcher.index) for name in fields] if fields else None
        return self.searcher.counts(text, wanted, names, options.like)

    def document(self, key: str) -> Document:
        entry = self._entry(key)
        if (text := host_of(self.release).text(self.release, entry.id)) is None:
            raise UnknownDocumentError(f"The document {entry.id[:200]!r} has just been deleted.")
        return Document(entry.id, text, entry.metadata, entry.theme)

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

    def request(
        self, text: str, k: int, filters: FilterValues, options: Options = PLAIN
    ) -> tuple[str, int, Filters]:
        """The arguments as the searcher takes them, if they are valid."""
        if len(text) > MAX_QUERY_CHARACTERS:
            raise QueryError(f"A query holds at most {MAX_QUERY_CHARACTERS:,} characters.")
        if len(parse(text).operators) > MAX_OPERATORS:
            raise QueryError(f"A query holds at most {MAX_OPERATORS} phrases and exclusions.")
        if options.like is not None and text.strip():
            raise QueryError("Give either a query, or a document to be like.")
        if options.like is None and not text.strip():
            raise QueryError("The query is empty.")
        if not 1 <= k <= MAX_RESULTS:
            raise QueryError(f"k is {k}; it must be from 1 to {MAX_RESULTS:,}.")
        return clean(text), k, store_filters(filters, self.searcher.index, self._language)

    def options(
        self, passages: int = 0, sort: str | None = None, like: str | None = None
    ) -> Options:
        """These arguments as the searcher takes them, if they are valid."""
        if not 0 <= passages <= MAX_PASSAGES:
            raise QueryError(f"passages is {passages}; it must be from 0 to {MAX_PASSAGES}.")
        order = None if sort is None else order_named(sort, self.searcher.index, self._language)
        return Options(passages, order, None if like is None else self._entry(like).id)

    @property
    def _language(self) -> str:
        return self.searcher.analyzer.language

    def _entry(self, key: str) -> Entry:
        """Ids keep the form in which they were written, so an accent may be composed or not."""
        forms = [key.encode(errors="replace").decode(), clean(key)]
        for form in (*forms, unicodedata.normalize("NFD", forms[1])):
            for entry in self.searcher.index.store.whole_entries([form]):
                return entry
        raise UnknownDocumentError(f"There is no document {clean(key)[:200]!r}.")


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
            opened = self._open = opened.followed_by(release) if opened else OpenRelease(release)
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

    def search(
        self, text: str = "", k: int = 10, filters: FilterValues = None, **options: Unpack[Asked]
    ) -> list[Result]:
        """The best `k` documents. `filters` gives each field the value, or values, to match."""
        return self.ask(lambda release: release.search(text, k, filters, **options))

    def explain(
        self, text: str = "", k: int = 10, filters: FilterValues = None, **options: Unpack[Asked]
    ) -> list[Explanation]:
        """The results of `search`, each with the parts of its score."""
        return self.ask(lambda release: release.explain(text, k, filters, **options))

    def counts(
        self,
        text: str = "",
        filters: FilterValues = None,
        *,
        fields: Sequence[str] | None = None,
        like: str | None = None,
    ) -> Counts:
        """How many of the results that are not weak have each value of `fields`, or of any."""
        return self.ask(lambda release: release.counts(text, filters, fields=fields, like=like))

    def document(self, key: str) -> Document:
        """The whole document with this id."""
        return self.ask(lambda release: release.document(key))

    def classify(self, texts: str | Sequence[str], metadata: Metadata = None) -> list[Prediction]:
        """A prediction for each text, in order. `metadata` is one mapping, or one for each text."""
        return self.ask(lambda release: release.classify(texts, metadata))
