"""One release on disk: fixed models, and an index for each corpus that they have seen."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fewrank.errors import ReleaseError
from fewrank.storage import digest, list_files, read_json, write_json

FORMAT_VERSION = 1
LAYOUT = 2
"""Raised when documents are indexed in another way, so that older indexes are built again."""
REFERENCE_FILE, REPORT_FILE = "reference.json", "report.html"
MANIFEST_FILE = "release.json"
CORPUS_FILE = "documents.jsonl"
FILES_FILE = "files.json"


@dataclass(frozen=True)
class Corpus:
    """A file of documents, with the `index` section of params.yaml."""

    documents: Path
    exact_up_to: int
    workers: str = "local"
    gpus_per_worker: float = 0

    @cached_property
    def index_name(self) -> str:
        return f"index-{digest(self.documents, salt=str(LAYOUT))}-{self.exact_up_to}"


@dataclass(frozen=True)
class Release:
    """`index` names the index in use, and is None for a release that only classifies.

    `collection` names that index's copy on a Weaviate server, if it is searched there.
    """

    folder: Path
    index: str | None
    collection: str | None = None

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = self._read(MANIFEST_FILE)
        if manifest["format"] != FORMAT_VERSION:
            raise ReleaseError(
                f"Release {self.folder.name} has format {manifest['format']}, and this fewrank "
                f"reads format {FORMAT_VERSION}. Upgrade fewrank."
            )
        return manifest

    def _read(self, name: str) -> Any:
        try:
            return read_json(self.folder / name)
        except (OSError, ValueError) as error:
            raise self._damaged(name) from error

    def _damaged(self, name: str) -> ReleaseError:
        return ReleaseError(
            f"Release {self.folder.name} is damaged: {name} is missing or changed. "
            "`fewrank run` rebuilds it, and `fewrank rollback` switches to an earlier one."
        )

    def verify(self, contents: bool) -> None:
        """Check every file's size, which is instant, and if asked its `contents` too."""
        files = dict(self.manifest["files"])
        if self.index:
            listed = self._read(f"{self.index}/{FILES_FILE}")
            files |= {f"{self.index}/{name}": facts for name, facts in listed.items()}
        for name, (size, expected) in files.items():
            file = self.folder / name
            if not file.is_file() or file.stat().st_size != size:
                raise self._damaged(name)
            if contents and digest(file) != expected:
                raise self._damaged(name)

    def is_whole(self, contents: bool) -> bool:
        try:
            self.verify(contents)
        except ReleaseError:
            return False
        return True

    def corpus(self) -> Corpus | None:
        """What the index was built from, if it has one and the documents are still there."""
        if self.index and (documents := self.folder / self.index / CORPUS_FILE).exists():
            return Corpus(documents, int(self.index.rpartition("-")[2]))
        return None


def seal_index(folder: Path, corpus: Corpus) -> None:
    """Keep the documents beside their index: a rollback indexes them for the older models."""
    shutil.copyfile(corpus.documents, folder / CORPUS_FILE)
    write_json(folder / FILES_FILE, list_files(folder))
