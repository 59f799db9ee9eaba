"""Builds and opens an index: a store of passages, with the statistics of their terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from fewrank.models.classifier import Classifier
from fewrank.models.transformer import Encoder
from fewrank.records import Document
from fewrank.search.analysis import Analyzer
from fewrank.search.bags import Bags, TermStatistics
from fewrank.search.passages import split_passages
from fewrank.stores.base import Entry, Store
from fewrank.stores.embedded import EmbeddedStore, write_store

_BATCH = 512
_STATISTICS_FILE = "statistics.npz"


@dataclass(frozen=True)
class Index:
    store: Store
    statistics: TermStatistics

    @classmethod
    def open(cls, folder: Path) -> "Index":
        return cls(EmbeddedStore(folder), TermStatistics.load(folder / _STATISTICS_FILE))


@dataclass(frozen=True)
class Indexer:
    """The classifier, if there is one, gives a theme to each document that has none."""

    encoder: Encoder
    analyzer: Analyzer
    classifier: Classifier | None
    exact_up_to: int

    def build(self, documents: Sequence[Document], folder: Path) -> Index:
        statistics = TermStatistics.empty()

        def entries() -> Iterator[Entry]:
            nonlocal statistics
            for start in tqdm(range(0, len(documents), _BATCH), "Indexing", disable=None):
                batch = self._entries(documents[start : start + _BATCH])
                terms = [terms for entry in batch for terms in entry.terms]
                statistics = statistics.including(Bags.of(terms))
                yield from batch

        folder.mkdir(parents=True, exist_ok=True)
        write_store(folder, entries(), self.exact_up_to)
        statistics.save(folder / _STATISTICS_FILE)
        return Index.open(folder)

    def _entries(self, documents: Sequence[Document]) -> list[Entry]:
        split = split_passages(documents, self.encoder.tokenizer)
        contents = [passage.content for passages in split for passage in passages]
        vectors = self.encoder.encode(contents, "document")
        entries, start = [], 0
        for document, passages, theme in zip(
            documents, split, self._themes(documents), strict=True
        ):
            terms = [self.analyzer.hashes(passage.content, indexing=True) for passage in passages]
            own = vectors[start : start + len(passages)]
            entries.append(Entry(document.id, theme, document.metadata, passages, terms, own))
            start += len(passages)
        return entries

    def _themes(self, documents: Sequence[Document]) -> list[str | None]:
        if self.classifier is None:
            return [document.theme for document in documents]
        unlabelled = [document.text for document in documents if document.theme is None]
        predictions = iter(self.classifier.classify(unlabelled))
        return [document.theme or next(predictions).label for document in documents]
