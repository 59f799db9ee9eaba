"""Brings the live search up to the documents and the grades. It is outside DVC's graph."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fewrank.activity.upkeep import record_outcome
from fewrank.errors import DataError, LockedError
from fewrank.params import Params
from fewrank.releases.hosts.choice import host_of, mend_store, tidy_store, use_store
from fewrank.releases.index.following import follow_corpus
from fewrank.releases.index.grades import with_grades
from fewrank.releases.registry import changing, live_record, release_of
from fewrank.releases.release import Corpus, Release
from fewrank.stages.pushing import make_ready_to_push
from fewrank.stages.sources import (
    deletions,
    record_deletions,
    served_documents,
    sources_digest,
)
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
    outcome = update_live(workspace, params, allow_deletions)
    make_ready_to_push(workspace)
    return outcome


def update_live(
    workspace: Workspace, params: Params, allow_deletions: bool = False, patience: float = -1
) -> Refreshed:
    """With `patience`, it waits only that many seconds for another change of the live release."""
    try:
        return _refresh(workspace, params, allow_deletions, patience)
    except LockedError:
        raise
    except Exception as error:
        # A full disk must not hide the cause.
        with suppress(OSError):
            record_outcome(workspace, "refresh", f"It failed. {error}", failed=True)
        raise


def _refresh(
    workspace: Workspace, params: Params, allow_deletions: bool, patience: float
) -> Refreshed:
    with (
        changing(workspace, patience) as state,
        TemporaryDirectory(dir=workspace.releases) as scratch,
    ):
        record, corpus, notes = live_record(state), None, list[str]()
        live, sources = release_of(workspace, record), sources_digest(workspace, params)
        whole = live.is_whole(contents=False)
        use_store(state, params)
        mended = mend_store(workspace, state, live, notes)
        if record.index and not (whole and state.sources == sources and _suits(live, params)):
            corpus, sources = _read(workspace, params, live, Path(scratch), allow_deletions, notes)
        elif served := live.corpus():
            corpus = replace(served, **vars(params.index))
        release = follow_corpus(workspace, state, record, corpus)
        state.follow(sources)
        # Another store or another kind of index is also news to DVC.
        state.version += release != live
        outcome = Refreshed(mended or not whole or release != live, notes)
        record_outcome(workspace, "refresh", str(outcome))
    tidy_store(workspace)
    return outcome


def _suits(live: Release, params: Params) -> bool:
    """Whether its documents are at hand, or it is a clone's and needs none."""
    stays_on_server = live.collection and params.store == "weaviate"
    return bool(live.corpus() or (stays_on_server and host_of(live).is_whole(live)))


def _read(
    workspace: Workspace,
    params: Params,
    live: Release,
    folder: Path,
    allow_deletions: bool,
    notes: list[str],
) -> tuple[Corpus, str]:
    """The corpus, and the digest of the files as they were when it was read."""
    # The libraries that read tables take seconds to import.
    from fewrank.stages.reading import read_again

    standing = live.standing_grades(), live.synonyms()
    read = read_again(workspace, params, served_documents(live), standing, folder, notes)
    if not read.documents.count:
        raise DataError(f"{workspace.raw} holds no documents, so the live search would be lost.")
    gone = deletions(workspace, live, read.documents, params, allow_deletions)
    record_deletions(workspace, gone, notes)
    corpus = Corpus(read.documents, **vars(params.index))
    return with_grades(corpus, read.graded, read.synonyms, live, folder), read.sources
