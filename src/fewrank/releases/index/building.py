"""Indexes a file of documents, starting from an earlier index where few of them differ."""

import heapq
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from fewrank.records import Document
from fewrank.releases.index.names import LAYOUT
from fewrank.releases.release import CORPUS_FILE, FILES_FILE, Corpus, Release
from fewrank.search.bundle import Bundle
from fewrank.storage import copy_tree, count_records, read_json_or, stream_records, write_json
from fewrank.stores.embedded import EmbeddedStore

LAYOUT_FILE = "layout.json"
# Past this share of changed or deleted documents, an index is built afresh from cached vectors.
_REBUILT_FROM = 0.3


def index_corpus(bundle: Bundle, corpus: Corpus, folder: Path, release: Release | None) -> None:
    """The index of `release` is copied and changed, if the same models made it."""
    documents, earlier = corpus.documents, None
    if release and release.index and release.is_whole(contents=True):
        earlier = release.folder / release.index
    layout = {"layout": LAYOUT, "models": bundle.indexing_hash()}
    wanted, changed = stream_records(documents, Document), list[str]()
    if earlier and read_json_or(earlier / LAYOUT_FILE, None) == layout:
        store = EmbeddedStore(earlier)
        room = max(0, int((_REBUILT_FROM - store.deleted_share) * store.documents))
        ids = list(islice(changed_ids(earlier / CORPUS_FILE, documents), room + 1))
        if len(ids) <= room:
            copy_tree(earlier, folder)
            for inherited in (CORPUS_FILE, FILES_FILE):
                (folder / inherited).unlink()
            changed, again = ids, set(ids)
            wanted = (document for document in wanted if document.id in again)
    indexer = bundle.indexer(corpus.exact_up_to, corpus.workers, corpus.gpus_per_worker)
    indexer.build(wanted, folder, without=changed, count=len(changed) or count_records(documents))
    write_json(folder / LAYOUT_FILE, layout)


def changed_ids(old: Path, new: Path) -> Iterator[str]:
    """The documents added, edited or deleted between two files, each in the order of its ids."""
    both = (stream_records(path, Document) for path in (old, new))
    for key, versions in groupby(heapq.merge(*both, key=lambda x: x.id), key=lambda x: x.id):
        first, *others = versions
        if others != [first]:
            yield key
