"""Loads a release's models and its index."""

from dataclasses import replace
from pathlib import Path

from fewrank.errors import ReleaseError
from fewrank.releases.hosts.choice import host_of
from fewrank.releases.release import Release
from fewrank.search.bundle import Bundle
from fewrank.search.index import Index
from fewrank.search.searcher import Searcher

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
    index = Index.open(release.folder / release.index, host_of(release).open(release))
    searcher = replace(
        bundle.searcher(index, lapsed), synonyms=release.synonyms(), folds_copies=True
    )
    return searcher.with_grades(graded)
