"""Brings the live search up to the documents and the grades. It is outside DVC's graph."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fewrank.ingest.tables import sources_digest
from fewrank.params import Params
from fewrank.records import Document
from fewrank.releases.grades import write_grades
from fewrank.releases.registry import changing, live_record, release_of
from fewrank.releases.release import LAYOUT, Corpus, Release
from fewrank.releases.switching import follow_corpus, tidy_store
from fewrank.storage import read_json_or, write_json, write_records
from fewrank.workspace import Workspace

_LAST_REFRESH = ".refreshed.json"


def refresh(workspace: Workspace, params: Params) -> bool:
    """Whether the live search changed."""
    memo = workspace.releases / _LAST_REFRESH
    with changing(workspace) as state, TemporaryDirectory(dir=workspace.releases) as scratch:
        record, corpus = live_record(state), None
        live = release_of(workspace, record)
        whole = live.is_whole(contents=False)
        state.weaviate = store_settings(params)
        read = [LAYOUT, sources_digest(workspace), params.model_dump(include={"ingest", "index"})]
        # Reading a large corpus takes far longer than hashing it.
        known = whole and read_json_or(memo, None) == [*read, record.index, record.grades]
        if record.index and not known:
            corpus = _read_corpus(workspace, params, live, Path(scratch))
        release = follow_corpus(workspace, state, record, corpus)
        record = live_record(state)
    write_json(memo, [*read, record.index, record.grades])
    tidy_store(workspace)
    return not whole or release != live


def store_settings(params: Params) -> dict[str, Any] | None:
    return params.weaviate.model_dump() if params.store == "weaviate" else None


def _read_corpus(workspace: Workspace, params: Params, live: Release, folder: Path) -> Corpus:
    from fewrank.activity.collected import read_collected
    from fewrank.errors import DataError
    from fewrank.ingest.dataset import read_searched

    collected = read_collected(workspace.collected)
    standing = live.read_grades()[0] if live.has_whole_grades() else []
    documents, graded, notes = read_searched(workspace.raw, params, collected, standing)
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    if not documents:
        raise DataError(f"{workspace.raw} holds no documents, so the live search would be lost.")
    write_records(file := folder / "documents.jsonl", Document, documents)
    grades = write_grades(folder / "grades", graded, file, live)
    return Corpus(file, **vars(params.index), grades=grades)
