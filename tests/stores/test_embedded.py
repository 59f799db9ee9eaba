import numpy as np
import pytest

from fewrank.records import Passage
from fewrank.stores import vectors
from fewrank.stores.base import Entry
from fewrank.stores.embedded import EmbeddedStore, write_store

COUNT = 3000
AREAS = ["law", "labour law", "Law", 'it\'s "odd" OR 1=1']
VECTORS = np.random.default_rng(0).normal(size=(COUNT, 16)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


def terms(*hashes):
    return np.array(hashes, np.uint32)


@pytest.fixture(scope="module", params=[COUNT, 0], ids=["exact", "approximate"])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    entries = (
        Entry(
            str(n),
            "rare" if n % 500 == 0 else None,
            {"Área": AREAS[n % 4]},
            [Passage(f"text {n}")],
            [terms(n, COUNT + n % 7)],
            VECTORS[n : n + 1],
        )
        for n in range(COUNT)
    )
    write_store(folder, entries, exact_up_to=request.param)
    assert (folder / "vectors.usearch").exists() == (request.param < COUNT)
    return EmbeddedStore(folder)


def numbers(entries):
    return {int(entry.id) for entry in entries}


@pytest.mark.parametrize("filters", [{}, {"área": ["law"]}])
def test_vector_search_finds_the_nearest(store, filters, monkeypatch):
    monkeypatch.setattr(vectors, "_SCAN_UP_TO", 10)
    allowed = np.arange(0, COUNT, 4 if filters else 1)
    found = 0
    for vector in VECTORS[:20]:
        nearest = set(allowed[np.argsort(-VECTORS[allowed] @ vector)[:10]])
        found += len(nearest & numbers(store.search(vector, None, 10, filters)))
    assert found >= 195


def test_the_rarer_term_decides(store):
    [entry] = store.search(None, terms(42, COUNT + 1), 1, {})
    assert (entry.id, entry.passages, entry.metadata) == (
        "42",
        [Passage("text 42")],
        {"Área": "Law"},
    )
    assert np.array_equal(entry.vectors[0], VECTORS[42])


@pytest.mark.parametrize("position", range(4))
def test_filters_match_whole_values(store, position):
    found = store.search(VECTORS[0], terms(COUNT), 30, {"área": [AREAS[position]]})
    assert {number % 4 for number in numbers(found)} == {position}


def test_values_of_a_field_are_alternatives_and_fields_all_hold(store):
    filters = {"theme": ["rare"], "id": ["500", "501", "1000"]}
    assert numbers(store.search(VECTORS[0], None, 10, filters)) == {500, 1000}
    assert numbers(store.fetch(["500", "501", "missing"], VECTORS[0], filters)) == {500}
    assert store.search(VECTORS[0], terms(1), 10, {"theme": ["none"]}) == []
