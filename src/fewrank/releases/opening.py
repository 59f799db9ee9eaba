"""Loads a release's models, to serve with them or to index a changed corpus."""

from dataclasses import replace
from pathlib import Path

from fewrank.errors import ReleaseError
from fewrank.releases.indexing import index_corpus
from fewrank.releases.release import Corpus, Release, seal_index
from fewrank.search.bundle import Bundle
from fewrank.search.index import Index
from fewrank.search.searcher import Searcher
from fewrank.storage import copy_tree, staged

_PARTS = ("encoder", "reranker", "classifier", "ranking", "whitening")


def bundle_of(release: Release, cache: Path | None = None) -> Bundle:
    release.verify(contents=False)
    parts = {name: release.folder / name for name in _PARTS}
    return Bundle(release.manifest["language"], **parts, cache=cache)


def searcher_of(release: Release, cache: Path | None = None) -> Searcher:
    if release.index is None:
        raise ReleaseError(
            f"Release {release.folder.name} was made without documents, so it only classifies. "
            "Add documents to data/raw and run again."
        )
    bundle = bundle_of(release, cache)
    graded, lapsed = release.read_grades()
    index = Index.open(release.folder / release.index, release.collection)
    return bundle.searcher(index, lapsed).with_grades(graded)


def with_index_of(release: Release, corpus: Corpus, cache: Path) -> Release:
    """The release with an index of `corpus`. Only passages that are not cached are encoded."""
    current = Release(release.folder, corpus.index_name)
    if not current.is_whole(contents=False):
        bundle = bundle_of(Release(release.folder, None), cache)
        with staged(release.folder / corpus.index_name) as folder:
            index_corpus(bundle, corpus, folder, release)
            seal_index(folder, corpus)
    return with_grades_of(current, corpus)


def with_grades_of(release: Release, corpus: Corpus) -> Release:
    if corpus.grades is None:
        return release
    target = release.folder / corpus.grades.name
    graded = replace(release, grades=target)
    if not graded.has_whole_grades():
        with staged(target) as folder:
            copy_tree(corpus.grades, folder)
    return graded
