"""Brings the live index up to the documents, with no training and outside DVC's graph."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fewrank.ingest.tables import sources_digest
from fewrank.params import Params
from fewrank.records import Document
from fewrank.releases.registry import changing, live_record, release_of
from fewrank.releases.release import LAYOUT, Corpus
from fewrank.releases.switching import follow_corpus, tidy_store
from fewrank.storage import read_json_or, write_json, write_records
from fewrank.workspace import Workspace

_LAST_REFRESH = ".refreshed.json"


def refresh(workspace: Workspace, params: Params) -> bool:
    """Whether the live index changed."""
    memo = workspace.releases / _LAST_REFRESH
    with changing(workspace) as state, TemporaryDirectory(dir=workspace.releases) as scratch:
        record, corpus = live_record(state), None
        whole = release_of(workspace, record).is_whole(contents=False)
        state.weaviate = store_settings(params)
        read = [LAYOUT, sources_digest(workspace), params.model_dump(include={"ingest", "index"})]
        # Reading a large corpus takes far longer than hashing it.
        known = whole and read_json_or(memo, None) == [*read, record.index]
        if record.index and not known:
            corpus = Corpus(_read_documents(workspace, params, Path(scratch)), **vars(params.index))
        release = follow_corpus(workspace, state, record, corpus)
    write_json(memo, [*read, release.index])
    tidy_store(workspace)
    return not whole or (release.index, release.collection) != (record.index, record.collection)


def store_settings(params: Params) -> dict[str, Any] | None:
    return params.weaviate.model_dump() if params.store == "weaviate" else None


def _read_documents(workspace: Workspace, params: Params, folder: Path) -> Path:
    from fewrank.activity.collected import read_collected
    from fewrank.errors import DataError
    from fewrank.ingest.dataset import read_documents

    documents = read_documents(workspace.raw, params, read_collected(workspace.collected))
    if not documents:
        raise DataError(f"{workspace.raw} holds no documents, so the live search would be lost.")
    write_records(folder / "documents.jsonl", Document, documents)
    return folder / "documents.jsonl"
