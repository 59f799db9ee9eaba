import shutil
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from support import fewrank as fewrank_command
from support import (
    read_csv,
    release_equal_models,
    repro,
    run_stages,
    set_params,
    wait_for,
    write_csv,
)

import fewrank
from fewrank.errors import StoreError
from fewrank.jobs.erase import erase
from fewrank.jobs.monitor import monitor
from fewrank.params import load_params
from fewrank.releases.hosts import weaviate as hosts
from fewrank.releases.registry import State, live_record, read_state
from fewrank.releases.switching import roll_back
from fewrank.stages.refresh import refresh
from fewrank.stores.weaviate import importing
from fewrank.stores.weaviate.connection import connected
from fewrank.workspace import Workspace

QUERY = "landlord kept the deposit"


@pytest.fixture
def published(weaviate, workspace):
    set_params(workspace, store="weaviate", release={"keep": 2})
    run_stages(workspace, "release")
    yield workspace
    hosts.WeaviateHost({}).tidy(workspace, State())


def collection(workspace):
    return live_record(read_state(workspace)).collection


def own_collections(workspace):
    with connected() as client:
        return {x for x in client.collections.list_all() if x.startswith(hosts._prefix(workspace))}


def ids(results):
    return [found.id for found in results]


@contextmanager
def searching(workspace, answers):
    """Searches all through the block. None may fail, or differ from every one of `answers`."""
    live, found, stop = fewrank.open(workspace.root), [], threading.Event()

    def search():
        while not stop.wait(0.01):
            try:
                found.append(ids(live.search(QUERY)))
            except Exception as error:
                found.append(error)

    thread = threading.Thread(target=search)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert found and [each for each in found if each not in answers] == []


def test_one_setting_moves_the_search_and_ranking_stays(trained, published):
    embedded, live = fewrank.open(trained.root), fewrank.open(published.root)
    assert read_state(published).live == read_state(trained).live and collection(published)
    asked = [(row["text"], None) for row in read_csv(trained.raw / "queries.csv")]
    asked += [(QUERY, {"court": "High Court", "date": "2015.."}), (QUERY, {"court": "High"})]
    same = [ids(live.search(x, 5, f)) == ids(embedded.search(x, 5, f)) for x, f in asked]
    assert sum(same) >= len(same) - 3 and all(same[-2:])
    assert len(live.search(QUERY, 1000)) == 240
    assert "key-for" not in "".join(x.read_text() for x in published.releases.rglob("*.json"))
    set_params(published, store="embedded")
    run_stages(published, "release")
    assert collection(published) is None


def test_searches_never_fail_through_promotion_rollback_and_a_killed_import(published, monkeypatch):
    first, answers = collection(published), [ids(fewrank.open(published.root).search(QUERY))]
    monkeypatch.setattr(importing, "_BATCH_OBJECTS", 10)
    monkeypatch.setattr(importing, "SUSPECT_DOCUMENTS", 20)
    sent, objects_of = [], importing.objects_of

    def dying(entry, revision):
        sent.append(entry.id)
        if len(sent) == 150:
            raise KeyboardInterrupt
        return objects_of(entry, revision)

    monkeypatch.setattr(importing, "objects_of", dying)
    with searching(published, answers):
        with pytest.raises(KeyboardInterrupt):
            release_equal_models(published)
        assert collection(published) == first
        [begun] = own_collections(published) - {first}
        run_stages(published, "release")
        assert collection(published) == begun and len(sent) < 150 + 170
        sent_before = len(sent)
        roll_back(published)
        assert collection(published) == first and len(sent) == sent_before
    set_params(published, seed=1, weaviate={"quantization": "rq", "shards": 2})
    with searching(published, answers):
        release_equal_models(published, mark=0.456)
        # A sharded and quantized collection can swap two close results.
        answers.append(ids(fewrank.open(published.root).search(QUERY)))
    assert len(own_collections(published)) == 2 and begun not in own_collections(published)
    with connected() as client:
        alias = client.alias.get(alias_name=hosts._prefix(published) + "live")
    assert alias.collection == collection(published)


def test_a_refresh_changes_the_collection_and_a_rollback_brings_no_document_back(published):
    live, first = fewrank.open(published.root), collection(published)
    release_equal_models(published)
    second, gone = collection(published), live.search(QUERY)[0].id
    rows = [row for row in read_csv(published.raw / "documents.csv") if row["id"] != gone]
    write_csv(
        published.raw / "documents.csv", [*rows, {"id": "new", "text": "A zeppelin crashed."}]
    )
    refresh(published, load_params(published.params))
    for expected in (second, first):
        assert collection(published) == expected
        assert live.search("zeppelin")[0].id == "new" and gone not in ids(live.search(QUERY, 1000))
        if expected == second:
            roll_back(published)


def test_a_copy_of_the_workspace_never_touches_the_original_collections(published, tmp_path):
    before, copy = (
        own_collections(published),
        Workspace.at(shutil.copytree(published.root, tmp_path / "c")),
    )
    write_csv(copy.raw / "documents.csv", read_csv(copy.raw / "documents.csv")[1:])
    refresh(copy, load_params(copy.params))
    assert collection(copy) not in before and own_collections(published) == before
    assert len(fewrank.open(published.root).search(QUERY, 1000)) == 240
    hosts.WeaviateHost({}).tidy(copy, State())


def test_a_vanished_collection_is_rebuilt_though_dvc_is_up_to_date(published):
    assert repro(published) == ["release"] and repro(published) == []
    with connected() as client:
        client.collections.delete(collection(published))
    assert (
        "has lost this release" in fewrank_command(published, "search", QUERY, check=False).stderr
    )
    assert repro(published) == ["release"]
    assert fewrank.open(published.root).search(QUERY)


def test_a_server_that_cannot_be_used_says_why_and_the_release_stays(
    weaviate, published, monkeypatch
):
    if weaviate is None:
        pytest.skip("This test kills the server, so it needs one of its own.")
    live, before = fewrank.open(published.root), read_state(published)
    answer = live.search(QUERY)
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="refused the key"):
        patch.setenv("WEAVIATE_API_KEY", "wrong")
        release_equal_models(published)
    weaviate.kill()
    started = time.monotonic()
    with pytest.raises(StoreError, match="is down"):
        live.search(QUERY)
    assert time.monotonic() - started < 30
    with pytest.raises(StoreError, match="is down"):
        run_stages(published, "release")
    weaviate.start()
    with connected() as client:
        wait_for(lambda: client.collections.exists(collection(published)))
        client.collections.use(collection(published)).config.update_shards("READONLY")
    write_csv(
        published.raw / "documents.csv",
        [*read_csv(published.raw / "documents.csv"), {"id": "n", "text": "x"}],
    )
    with pytest.raises(StoreError, match="read-only"):
        refresh(published, load_params(published.params))
    assert read_state(published) == before and ids(live.search(QUERY))[0] == answer[0].id


def test_erasing_reaches_the_collections_of_earlier_releases(published):
    release_equal_models(published)
    rows = read_csv(published.raw / "documents.csv")
    write_csv(published.raw / "documents.csv", rows[1:])
    erase(published, load_params(published.params), [rows[0]["id"]])
    with connected() as client:
        held = [
            {each.properties["document"] for each in client.collections.use(name).iterator()}
            for name in own_collections(published)
        ]
    assert held == [{row["id"] for row in rows[1:]}] * 2


def test_what_a_killed_server_loses_is_noticed_and_restored(weaviate, published):
    if weaviate is None:
        pytest.skip("This server is not the tests' own, so it cannot be killed.")
    params, file = load_params(published.params), published.raw / "documents.csv"

    def lost_by_a_crash():
        weaviate.kill()
        weaviate.start()
        wait_for(is_answering)
        return lost()

    def is_answering():
        with suppress(StoreError):
            return fewrank.open(published.root).search(QUERY)

    def lost():
        entries = fewrank.open(published.root).current().searcher.index.local.whole_entries()
        return len(importing._unreachable(collection(published), list(entries)))

    if (count := lost_by_a_crash()) < 3:
        pytest.skip("This server lost nothing in a crash, so there is nothing to restore.")
    alarms = {x.signal: x.now for x in monitor(published, params).checks if x.alarm}
    assert alarms["unreachable_documents"] == count
    outcome = refresh(published, params)
    assert outcome.changed and f"lost {count} documents" in outcome.notes[0] and not lost()
    assert not refresh(published, params)

    rows = read_csv(file)
    write_csv(file, [row | {"text": f"On appeal. {row['text']}"} for row in rows[:40]] + rows[40:])
    refresh(published, params)
    lost_by_a_crash()
    run_stages(published, "ingest", "index", "release")
    assert not lost()
