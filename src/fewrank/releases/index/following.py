"""Gives a release its index, and keeps that up with the documents and the grades."""

import shutil
from dataclasses import replace
from pathlib import Path

from fewrank.releases.hosts.choice import host_for
from fewrank.releases.index.building import index_corpus
from fewrank.releases.index.new_documents import record_first_documents
from fewrank.releases.opening import bundle_of
from fewrank.releases.registry import Record, State, release_of
from fewrank.releases.release import CORPUS_FILE, FILES_FILE, Corpus, Release
from fewrank.storage import copy_tree, list_files, staged, write_json
from fewrank.workspace import Workspace


def add_first_index(release: Path, index: Path, corpus: Corpus) -> None:
    copy_tree(index, release / corpus.index_name)
    _add_documents_and_listing(release / corpus.index_name, corpus)
    record_first_documents(release, corpus.documents)


def follow_corpus(
    workspace: Workspace, state: State, record: Record, corpus: Corpus | None
) -> Release:
    """Bring a release's index up to `corpus`. A release that only classifies has none to bring."""
    release = before = release_of(workspace, record)
    if corpus and release.index:
        release = with_grades_of(_with_index_of(release, corpus, workspace.cache), corpus)
    release = host_for(state).publish(workspace, release, before)
    state.releases[state.releases.index(record)] = record.serving(release)
    return release


def with_grades_of(release: Release, corpus: Corpus) -> Release:
    if corpus.grades is None:
        return release
    target = release.folder / corpus.grades.name
    graded = replace(release, grades=target)
    if not graded.undamaged_grades():
        with staged(target) as folder:
            copy_tree(corpus.grades, folder)
    return graded


def _with_index_of(release: Release, corpus: Corpus, cache: Path) -> Release:
    """Only passages that are not cached are encoded."""
    current = Release(release.folder, corpus.index_name)
    if not current.is_whole(contents=False):
        bundle = bundle_of(Release(release.folder, None), cache)
        with staged(release.folder / corpus.index_name) as folder:
            index_corpus(bundle, corpus, folder, release)
            _add_documents_and_listing(folder, corpus)
    return current


def _add_documents_and_listing(folder: Path, corpus: Corpus) -> None:
    """Keep the documents beside their index: a rollback indexes them for the older models."""
    shutil.copyfile(corpus.documents, folder / CORPUS_FILE)
    write_json(folder / FILES_FILE, list_files(folder))
