"""Erases the text of deleted documents from everything that fewrank keeps."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from fewrank.errors import DataError
from fewrank.evaluation.verdict import without_quotations
from fewrank.judge.demonstrations import Evolution
from fewrank.params import Params
from fewrank.pipeline.dag import only_run
from fewrank.pipeline.versions import delete_cached_versions, remotes
from fewrank.releases.hosts.choice import tidy_store
from fewrank.releases.hosts.journal import note_candidate
from fewrank.releases.index.following import follow_corpus
from fewrank.releases.index.names import COLLECTIONS
from fewrank.releases.registry import changing, live_record, release_of, write_snapshot
from fewrank.releases.release import REPORT_FILE, Release
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.refresh import update_live
from fewrank.stages.sources import served_documents
from fewrank.storage import write_text
from fewrank.workspace import Workspace

_TEXT_FILES = {
    "documents.jsonl", "records.sqlite", "probe.json", "training_labels.jsonl", "test_labels.jsonl",
    "texts.sqlite", "vocabulary.sqlite", "changes.jsonl", "written.jsonl", REPORT_FILE,
}  # fmt: skip


def erase(workspace: Workspace, params: Params, ids: Sequence[str]) -> list[str]:
    """Erase every document that has left data/raw, which `ids` must have done.

    Returns the places that may still hold one, and that fewrank cannot reach.
    """
    artifacts = Artifacts(workspace)
    with only_run(workspace):
        update_live(workspace, params)
        _index_afresh(workspace, ids)
        note_candidate(workspace, None)
        tidy_store(workspace)
        with changing(workspace) as state:
            live = release_of(workspace, live_record(state))
            # What a killed command left behind, and any release that is no longer on record.
            for folder in [*workspace.releases.iterdir(), *workspace.releases.glob("*/.*.partial")]:
                if folder.is_dir() and folder.name != COLLECTIONS and not state.record(folder.name):
                    shutil.rmtree(folder, ignore_errors=True)
            reports = (
                workspace.releases.glob(f"*/{REPORT_FILE}"),
                workspace.reports.glob(REPORT_FILE),
            )
            for report in chain(*reports):
                write_text(report, without_quotations(report.read_text(encoding="utf-8")))
            write_snapshot(workspace, state)
        for file in workspace.artifacts.rglob("*"):
            if _holds_text(file.name) and not file.is_relative_to(workspace.live_snapshot):
                file.unlink()
        for folder in (artifacts.index, workspace.extracted):
            shutil.rmtree(folder, ignore_errors=True)
        delete_cached_versions(workspace, _holds_text)
        _forget_demonstrations(workspace, live)
    return [
        "git's history, and every clone of it",
        *(f"the DVC remote {name}" for name in remotes(workspace)),
        "your own files and their backups, also where you gave them to DVC with `dvc add`",
        "Weaviate's backups, its files until it compacts them, and collections that this workspace "
        "no longer uses",
        "what a judge's endpoint was sent",
        "the models that trained on it, and its cached vectors, which hold no text",
    ]


def _index_afresh(workspace: Workspace, ids: Sequence[str]) -> None:
    """Bring every release to the live documents, in files that keep nothing of a deleted one."""
    # The second pass gives the indexes their usual names back.
    for afresh in (True, False):
        with changing(workspace) as state, TemporaryDirectory(dir=workspace.releases) as scratch:
            if corpus := release_of(workspace, live_record(state)).corpus():
                if kept := sorted(corpus.documents.named(ids)):
                    raise DataError(
                        f"{kept[0]} is still in data/raw or data/written. Delete it, then erase it."
                    )
                documents = corpus.documents.folded(Path(scratch))
                corpus = replace(corpus, documents=documents, afresh=afresh)
            for record in list(state.releases):
                if Release(workspace.releases / record.id, None).is_whole(contents=False):
                    follow_corpus(workspace, state, record, corpus)
                elif record.id != state.live:
                    state.releases.remove(record)


def _holds_text(name: str) -> bool:
    return PurePosixPath(name).name in _TEXT_FILES


def _forget_demonstrations(workspace: Workspace, live: Release) -> None:
    """The model's cached answers go too, since its reasoning can quote a passage."""
    workspace.judge_answers.unlink(missing_ok=True)
    if workspace.demonstrations.exists():
        evolution = Evolution.load(workspace.demonstrations)
        gone = {key: each.inputs["passage"] for key, each in evolution.demonstrations.items()}
        for document in served_documents(live) or ():
            gone = {key: passage for key, passage in gone.items() if passage not in document.text}
        evolution.forget(gone.keys())
        evolution.save(workspace.demonstrations)
