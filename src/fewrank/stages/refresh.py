"""Brings the live search up to the documents and the grades. It is outside DVC's graph."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from fewrank.activity.upkeep import record_outcome
from fewrank.errors import DataError
from fewrank.params import Params
from fewrank.records import Document
from fewrank.releases.hosts.choice import mend_store, tidy_store, use_store
from fewrank.releases.index.following import follow_corpus
from fewrank.releases.index.grades import with_grades
from fewrank.releases.registry import changing, live_record, release_of
from fewrank.releases.release import Corpus, Release
from fewrank.stages.sources import deletions, record_deletions, served_documents, sources_digest
from fewrank.storage import stream_records, write_records
from fewrank.workspace import Workspace


@dataclass(frozen=True)
class Refreshed:
    """True if the live search changed. `notes` say what was skipped, kept or guessed."""

    changed: bool
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.changed

    def __str__(self) -> str:
        return "The live search is now up to date." if self.changed else "Nothing changed."


def refresh(workspace: Workspace, params: Params, allow_deletions: bool = False) -> Refreshed:
    try:
        outcome = _refresh(workspace, params, allow_deletions)
    except Exception as error:
        # A full disk must not hide the cause.
        with suppress(OSError):
            record_outcome(workspace, "refresh", f"It failed. {error}", failed=True)
        raise
    record_outcome(workspace, "refresh", str(outcome))
    return outcome


def _refresh(workspace: Workspace, params: Params, allow_deletions: bool) -> Refreshed:
    with changing(workspace) as state, TemporaryDirectory(dir=workspace.releases) as scratch:
        record, corpus, notes = live_record(state), None, list[str]()
        live, sources = release_of(workspace, record), sources_digest(workspace, params)
        whole = live.is_whole(contents=False)
        use_store(state, params)
        mended = mend_store(workspace, state, live, notes)
        # Reading a large corpus takes far longer than hashing it.
        served = live.corpus() if whole and state.sources == sources else None
        if record.index and not (served and served.exact_up_to == params.index.exact_up_to):
            corpus, sources = _read(workspace, params, live, Path(scratch), allow_deletions, notes)
        release = follow_corpus(workspace, state, record, corpus)
        state.follow(sources)
        # Another store or another kind of index is also news to DVC.
        state.version += release != live
    tidy_store(workspace)
    return Refreshed(mended or not whole or release != live, notes)


def _read(
    workspace: Workspace,
    params: Params,
    live: Release,
    folder: Path,
    allow_deletions: bool,
    notes: list[str],
) -> tuple[Corpus, str]:
    """The corpus, and the digest of the files as they were when it was read."""
    from fewrank.activity.collected import read_collected
    from fewrank.ingest.dataset import read_searched
    from fewrank.ingest.unfinished import finished_files

    standing = live.standing_grades(), live.synonyms()
    with finished_files(workspace.raw):
        sources, collected = sources_digest(workspace, params), read_collected(workspace.collected)
        documents, graded, synonyms = read_searched(
            workspace.raw,
            params,
            collected,
            served_documents(live),
            standing,
            notes,
            workspace.extracted,
        )
    if not documents:
        raise DataError(f"{workspace.raw} holds no documents, so the live search would be lost.")
    corpus = Corpus(folder / "documents.jsonl", **vars(params.index))
    write_records(corpus.documents, Document, documents)
    if corpus.index_name != live.index:
        gone = deletions(live, stream_records(corpus.documents, Document), params, allow_deletions)
        record_deletions(workspace, gone, notes)
    return with_grades(corpus, graded, synonyms, live, folder), sources
