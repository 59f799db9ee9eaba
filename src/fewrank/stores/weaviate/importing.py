"""Writes documents to a collection as they come, and deletes them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.query import Filter

from fewrank.errors import StoreError
from fewrank.storage import batched
from fewrank.stores.numbers import numbers_of
from fewrank.stores.weaviate.connection import connected, describe_failure
from fewrank.stores.weaviate.filtering import where_filter
from fewrank.stores.weaviate.schema import Sent, add_number_properties, objects_of
from fewrank.stores.weaviate.shards import wait_until_indexed

BATCH_OBJECTS, SENDERS = 500, 2
_BATCH_CHARACTERS = 5_000_000
# Documents arrive a shard at a time. These keep the server busy while the next is encoded.
WAITING_BATCHES = 12


def send(
    name: str,
    documents: Iterable[Sent],
    revision: str,
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """`progress` is told how many of the documents have arrived whole."""

    def insert(batch: list[Any], whole: int) -> int:
        with connected() as client:
            # Writing to a collection that has vanished would create it, holding only this batch.
            if not client.collections.exists(name):
                raise StoreError(f"Weaviate's collection {name} vanished. Run again.")
            if errors := _for_writing(client, name).insert_many(batch).errors:
                raise StoreError(
                    f"Weaviate {describe_failure(next(iter(errors.values())).message)}"
                )
        return whole

    senders, waiting = ThreadPoolExecutor(SENDERS), deque[Future[int]]()
    try:
        for batch, whole in _batches(_with_their_fields(name, documents), revision):
            waiting.append(senders.submit(insert, batch, whole))
            while waiting and (len(waiting) > WAITING_BATCHES or waiting[0].done()):
                progress(waiting.popleft().result())
        for future in waiting:
            progress(future.result())
    finally:
        senders.shutdown(cancel_futures=True)
    wait_until_indexed(name)


def delete(name: str, ids: Iterable[str], but: str | None = None) -> None:
    """Every passage of these documents, `but` those of that revision."""
    other = Filter.by_property("revision").not_equal(but) if but else None
    for batch in batched(ids, BATCH_OBJECTS):
        where = where_filter({"id": batch}, other)
        with connected() as client:
            # One call deletes 10,000 objects at most.
            while (outcome := _for_writing(client, name).delete_many(where)).matches:
                if outcome.failed:
                    raise StoreError(f"Weaviate could not delete from {name}. Is it read-only?")


def _for_writing(client: Any, name: str) -> Any:
    """A search asks one replica, so a write must have reached them all."""
    return client.collections.use(name).with_consistency_level(ConsistencyLevel.ALL).data


def _with_their_fields(name: str, documents: Iterable[Sent]) -> Iterator[Sent]:
    """Each document, once the collection has a property for each of its fields of numbers."""
    known = set[str]()
    for document in documents:
        if new := numbers_of(document.entry.metadata).keys() - known:
            with connected() as client:
                add_number_properties(client, name, new)
            known |= new
        yield document


def _batches(documents: Iterable[Sent], revision: str) -> Iterator[tuple[list[Any], int]]:
    """Objects to send together, and how many documents are whole once they have arrived."""
    batch, size, whole = list[Any](), 0, 0
    for document in documents:
        items: Sequence[Any] = list(objects_of(document, revision))
        for item in items:
            batch.append(item)
            whole += item is items[-1]
            size += sum(len(cell) for cell in item.properties.values() if isinstance(cell, str))
            if len(batch) == BATCH_OBJECTS or size > _BATCH_CHARACTERS:
                yield batch, whole
                batch, size = [], 0
    if batch:
        yield batch, whole
