"""Builds, changes and opens an index: a store of passages, with the statistics of their terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fewrank.models.classifier import Classifier
from fewrank.models.transformer import Encoder
from fewrank.progress import progress
from fewrank.records import Document
from fewrank.search.analysis import Analyzer
from fewrank.search.passages import split_passages
from fewrank.search.results.baseline import Baseline
from fewrank.search.term_counts import TermCounts, TermStatistics
from fewrank.search.word_index import WORDS_FILE, WordIndex, WordIndexWriter
from fewrank.storage import weighed_batches
from fewrank.stores.base import Entry, Store
from fewrank.stores.embedded import EmbeddedStore
from fewrank.stores.embedded_writer import StoreWriter

_SHARD_CHARACTERS = 500_000
_STATISTICS_FILE = "statistics.npz"


@dataclass(frozen=True)
class Index:
    """`store` is searched. `local` is the folder's own store, of which any other is a copy.

    The last two are None for an index from before layout 3.
    """

    store: Store
    statistics: TermStatistics
    local: EmbeddedStore
    stored_words: WordIndex | None
    baseline: Baseline | None

    @classmethod
    def open(cls, folder: Path, store: Store | None = None) -> "Index":
        """A `store` is searched in place of the folder's own."""
        local = EmbeddedStore(folder)
        words = WordIndex.open(folder) if has_word_index(folder) else None
        return cls(store or local, load_statistics(folder), local, words, Baseline.load(folder))

    @cached_property
    def words(self) -> WordIndex:
        """Where none is stored, a temporary one is made from the passages."""
        return self.stored_words or WordIndex.temporary(
            Document(each.id, "\n".join(x.text for x in each.passages), each.metadata)
            for each in self.local.whole_entries()
        )


def has_word_index(folder: Path) -> bool:
    """An index from before layout 3 has none, no pages, and the terms of the earlier analysis."""
    return (folder / WORDS_FILE).exists()


def load_statistics(folder: Path) -> TermStatistics:
    return TermStatistics.load(folder / _STATISTICS_FILE)


@dataclass(frozen=True)
class Indexer:
    """The classifier, if there is one, gives a theme to each document that has none.

    `machines` scales how many documents are taken at once, to keep further workers busy.
    """

    encoder: Encoder
    analyzer: Analyzer
    classifier: Classifier | None
    exact_up_to: int
    machines: int = 1

    def build(
        self,
        documents: Iterable[Document],
        folder: Path,
        without: Sequence[str] = (),
        count: int | None = None,
    ) -> Index:
        """Add `documents` to any index that is in `folder`, after deleting the ids `without`."""
        exists = (folder / _STATISTICS_FILE).exists()
        statistics = load_statistics(folder) if exists else TermStatistics.empty()
        writer, words = StoreWriter(folder), WordIndexWriter(folder / WORDS_FILE)
        words.delete(without)
        if without and (gone := writer.delete(without)):
            statistics = statistics.including(TermCounts.of(gone), -1)
        shown = progress(documents, "Documents indexed", count)
        # A document takes memory however short it is.
        room = _SHARD_CHARACTERS * self.machines
        for shard in weighed_batches(shown, lambda document: len(document.text) + 100, room):
            entries = self._entries(shard)
            statistics = statistics.including(
                TermCounts.of([x for each in entries for x in each.terms])
            )
            writer.add(entries)
            words.add(shard)
        writer.finish(self.exact_up_to)
        words.finish().close()
        Baseline.measure(self.encoder, EmbeddedStore(folder)).save(folder)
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
        unlabelled = [document for document in documents if document.theme is None]
        texts, metadata = [x.text for x in unlabelled], [x.metadata for x in unlabelled]
        predictions = iter(self.classifier.classify(texts, metadata))
        return [document.theme or next(predictions).label for document in documents]
