"""The front door: searches and classifies with whichever release is live."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property

from fewrank.errors import QueryError, ReleaseError
from fewrank.models.classifier import Classifier
from fewrank.records import Prediction, Result
from fewrank.releases.opening import bundle_of, searcher_of
from fewrank.releases.registry import read_state, release_of
from fewrank.releases.release import Release
from fewrank.search.searcher import Explanation, Searcher
from fewrank.stores.base import Filters
from fewrank.workspace import Workspace

MAX_QUERY_CHARACTERS = 10_000
MAX_RESULTS = 10_000

FilterValues = Mapping[str, str | Sequence[str]] | None


class OpenRelease:
    """One release, with its parts loaded on first use."""

    def __init__(self, release: Release) -> None:
        self.release = release

    @cached_property
    def _searcher(self) -> Searcher:
        return searcher_of(self.release)

    @cached_property
    def _classifier(self) -> Classifier:
        if classifier := bundle_of(self.release).load_classifier():
            return classifier
        raise ReleaseError(
            f"Release {self.release.folder.name} was made without labels, so it cannot classify. "
            "Add labels to data/raw and run again."
        )

    def search(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Result]:
        return self._searcher.search(*self._request(text, k, filters))

    def explain(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Explanation]:
        return self._searcher.explain(*self._request(text, k, filters))

    def classify(self, texts: str | Sequence[str]) -> list[Prediction]:
        cleaned = [_clean(text) for text in ([texts] if isinstance(texts, str) else texts)]
        if "" in cleaned:
            raise QueryError(f"Text {cleaned.index('') + 1} is empty, so it has no theme.")
        return self._classifier.classify(cleaned)

    def _request(self, text: str, k: int, filters: FilterValues) -> tuple[str, int, Filters]:
        if len(text) > MAX_QUERY_CHARACTERS:
            raise QueryError(f"A query holds at most {MAX_QUERY_CHARACTERS:,} characters.")
        if not text.strip():
            raise QueryError("The query is empty.")
        if not 1 <= k <= MAX_RESULTS:
            raise QueryError(f"k is {k}; it must be from 1 to {MAX_RESULTS:,}.")
        fields = self._searcher.index.store.fields
        wanted: dict[str, list[str]] = {}
        for name, values in (filters or {}).items():
            field = _clean(name).casefold()
            if field not in fields:
                raise QueryError(
                    f"No document has the field {name!r}. Filter on: {', '.join(sorted(fields))}."
                )
            listed = values if isinstance(values, list | tuple | set) else [values]
            wanted.setdefault(field, []).extend(_clean(str(value)) for value in listed)
        return _clean(text), k, wanted


class LiveRelease:
    """Each call is answered by one release: the one that is live when the call begins."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._open: OpenRelease | None = None
        self.current()

    def current(self) -> OpenRelease:
        """The release that is live now. It stays the same through later switches."""
        state = read_state(self._workspace)
        record = state.record(state.live)
        if record is None:
            raise ReleaseError("There is no release yet. Make one with `fewrank run`.")
        release = release_of(self._workspace, record)
        opened = self._open
        if opened is None or opened.release != release:
            opened = self._open = OpenRelease(release)
        return opened

    def search(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Result]:
        """The best `k` documents. `filters` gives each field the value, or values, to match."""
        return self.current().search(text, k, filters)

    def explain(self, text: str, k: int = 10, filters: FilterValues = None) -> list[Explanation]:
        """The results of `search`, each with the parts of its score."""
        return self.current().explain(text, k, filters)

    def classify(self, texts: str | Sequence[str]) -> list[Prediction]:
        """A prediction for each text, in order."""
        return self.current().classify(texts)


def _clean(text: str) -> str:
    """The form in which ingest stores text. A byte that was not text becomes a question mark."""
    return unicodedata.normalize("NFC", text.strip()).encode(errors="replace").decode()
