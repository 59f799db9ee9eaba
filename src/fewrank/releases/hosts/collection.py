"""Fills one Weaviate collection from a stream of documents, and changes it in place later."""

import math
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fewrank.errors import StoreError
from fewrank.releases.hosts.journal import Journal
from fewrank.releases.index.building import LAYOUT_FILE, Wanted, recount
from fewrank.releases.index.documents import DocumentSet
from fewrank.releases.listing import write_listing
from fewrank.search.analysis import folded
from fewrank.search.index import COLLECTION_FILE
from fewrank.search.indexer import Indexer, Reusable, Shard
from fewrank.search.summary import SummaryWriter, load_statistics
from fewrank.search.word_index import words_of
from fewrank.storage import staged, write_json
from fewrank.stores.numbers import numbers_of
from fewrank.stores.weaviate import catalogue, checking, importing, shards
from fewrank.stores.weaviate.schema import Sent
from fewrank.stores.weaviate.store import WeaviateStore

_PROBES_FILE = "probes.npz"
_BYTES_PER_TOKEN = 4
# The cache would be a second copy of every vector, and the collection itself keeps them.
_CACHED_DOCUMENTS = 20_000


@dataclass(frozen=True)
class Collection:
    """The caller holds the journal's lock."""

    journal: Journal
    wanted: Wanted

    @property
    def name(self) -> str:
        return self.journal.collection

    def is_whole(self) -> bool:
        return checking.count(self.name) == load_statistics(self.journal.version()).passages

    def fill(self, settings: Mapping[str, Any]) -> None:
        """Send the journal's documents, going on from where an earlier attempt stopped."""
        journal, folder, documents = self.journal, self.journal.version(), self._held()
        indexer = self._indexer(self.wanted.reusable(), documents.count)
        room = _BYTES_PER_TOKEN * indexer.encoder.card.max_tokens
        shape = shards.Shape.of(settings, sum(math.ceil(x / room) for x in documents.sizes()))
        done, summary = self._begin(settings, shape), SummaryWriter(folder)
        indexer.count(islice(documents, done), summary)
        stream = indexer.shards(islice(documents, done, None), documents.count - done, summary)
        exact = checking.ExactSearch.load(folder / _PROBES_FILE)
        latest = deque[str](maxlen=checking.SUSPECT_DOCUMENTS)

        def observed(until: Callable[[int], bool]) -> Iterator[Shard]:
            nonlocal done
            for shard in stream:
                vectors = np.concatenate([entry.vectors for entry in shard.entries])
                exact.observe(summary.statistics.passages - len(vectors), vectors)
                exact.save(folder / _PROBES_FILE)
                latest.extend(document.id for document in shard.documents)
                done += len(shard.documents)
                yield shard
                if until(summary.statistics.passages):
                    return

        # A quantizer is trained as early as it can be, since it is there to save memory.
        for until in (shape.is_ready_to_train, lambda _: False):
            self._send(observed(until), first=done)
            shards.train_quantizer(self.name, shape, summary.statistics.passages)
        journal.latest = list(latest)
        if (found := checking.count(self.name)) != (passages := summary.statistics.passages):
            self.give_up()
            raise StoreError(f"Weaviate's {self.name} has {found} passages, not {passages}.")
        shards.check_shape(self.name, shape)
        self.mend(checking.lost_in_a_crash(self.name, journal.latest))
        exact.check_recall(self.name)
        self._finish(indexer, summary, folder, documents)
        journal.sent = None
        journal.save()

    def update(self) -> None:
        """Bring it to the wanted documents. An edited one is never absent meanwhile."""
        journal, before, now = self.journal, self._held(), self.wanted.corpus.documents
        if before.name == now.name and not journal.touched:
            return
        changed = [each.id for each in now.differences(before)]
        # What an interrupted change touched is sent again, whatever the documents have become.
        journal.touched = touched = sorted({*journal.touched, *changed})
        journal.save()
        indexer = self._indexer(Reusable(self._store()), len(touched))
        revision = self._send(indexer.shards(now.stream(touched), len(touched)))
        importing.delete(self.name, touched, but=revision)
        if before.name != now.name:
            with staged(journal.version(now.name)) as folder:
                summary = SummaryWriter(folder, journal.version())
                recount(indexer, summary, (before, now), changed)
                self._finish(indexer, summary, folder, now.link_into(folder))
        journal.held, journal.touched = now.name, []
        self._note_written(touched)

    def mend(self, lost: Sequence[str]) -> None:
        """Sending an unreachable object again does not mend it, but deleting it first does."""
        if not lost:
            return
        indexer = self._indexer(Reusable(self._store(), lambda _: True), 0)
        ready, unfinished = list(indexer.shards(self._held().stream(lost))), self.journal.touched
        # They are on record first, so that a mending that is interrupted is finished later.
        self.journal.touched = [*unfinished, *lost]
        self.journal.save()
        importing.delete(self.name, lost)
        self._send(ready)
        self.journal.touched = unfinished
        self._note_written(lost)

    def give_up(self) -> None:
        """It goes on serving any release that names it, and another takes its place."""
        self.journal.key = ""
        self.journal.save()

    def _begin(self, settings: Mapping[str, Any], shape: shards.Shape) -> int:
        """How many of the documents need not be sent."""
        if checking.count(self.name) is None:
            self.journal.sent = 0
            self.journal.save()
            catalogue.create(self.name, settings, shape)
            return 0
        # A crash may have lost the last that arrived, and more may have arrived than is known.
        sent, batches = self.journal.sent or 0, importing.WAITING_BATCHES + importing.SENDERS
        safe = max(0, sent - checking.SUSPECT_DOCUMENTS)
        in_doubt = islice(self._held(), safe, sent + batches * importing.BATCH_OBJECTS)
        self.journal.sent = safe
        self.journal.save()
        importing.delete(self.name, (document.id for document in in_doubt))
        return safe

    def _send(self, stream: Iterable[Shard], first: int | None = None) -> str:
        """The new revision. A first filling, from document `first` on, notes how far it comes."""
        journal, revision = self.journal, secrets.token_hex(6)

        def documents() -> Iterator[Sent]:
            for shard in stream:
                fields = {name for x in shard.entries for name, _ in x.filter_values()}
                numbered = {name for x in shard.entries for name in numbers_of(x.metadata)}
                journal.fields = sorted(fields.union(journal.fields))
                journal.numbered = sorted(numbered.union(journal.numbered))
                for document, entry, wording in zip(
                    shard.documents, shard.entries, shard.wordings, strict=True
                ):
                    later = [
                        [*map(folded, words_of(x.heading, x.text))] for x in entry.passages[1:]
                    ]
                    yield Sent(entry, document.text, wording, later)

        def note(sent: int) -> None:
            if first is not None:
                journal.sent = first + sent
                journal.save()

        importing.send(self.name, documents(), revision, note)
        return revision

    def _finish(
        self, indexer: Indexer, summary: SummaryWriter, folder: Path, documents: DocumentSet
    ) -> None:
        journal = self.journal
        facts = {"collection": self.name, "key": journal.key, "documents": documents.name}
        fields = {"fields": journal.fields, "numbered": journal.numbered}
        write_json(folder / COLLECTION_FILE, facts | fields)
        write_json(folder / LAYOUT_FILE, self.wanted.layout)
        indexer.finish(summary, folder)
        write_listing(folder, [] if folder == journal.version() else [journal.version()])

    def _note_written(self, ids: Sequence[str]) -> None:
        written = set(ids)
        latest = [*(key for key in self.journal.latest if key not in written), *ids]
        self.journal.latest = latest[-checking.SUSPECT_DOCUMENTS :]
        self.journal.save()

    def _held(self) -> DocumentSet:
        documents = DocumentSet.open(self.journal.version(), checked=False)
        assert documents is not None
        return documents

    def _store(self) -> WeaviateStore:
        return WeaviateStore(self.name, set(), set())

    def _indexer(self, reusable: Reusable | None, documents: int) -> Indexer:
        wanted = self.wanted
        if wanted.corpus.documents.count > _CACHED_DOCUMENTS:
            wanted = replace(wanted, bundle=replace(wanted.bundle, cache=None))
        return wanted.indexer(reusable, documents)
