"""The four input tables: their columns, and the files in data/raw that hold them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from fewrank.errors import ParamsError
from fewrank.storage import digest
from fewrank.workspace import Workspace

_ALIASES = {
    "_id": "id",
    "corpus_id": "document_id",
    "doc_id": "document_id",
    "score": "grade",
    "relevance": "grade",
}


@dataclass(frozen=True)
class Table:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    beir_name: str = ""
    headings: tuple[tuple[str, str], ...] = ()

    def with_headings(self, headings: Mapping[str, str]) -> "Table":
        """The table as it is in files that give these columns other headings."""
        if unknown := set(headings).difference(self.required + self.optional):
            raise ParamsError(
                f"ingest.columns.{self.name} names {min(unknown)!r}, and the columns are: "
                f"{', '.join(self.required + self.optional)}."
            )
        return replace(self, headings=tuple(headings.items()))

    def how_to_map(self, missing: Sequence[str]) -> str:
        if self.name not in (table.name for table in TABLES):
            return "Rename the heading."
        return (
            "Rename the heading, or map it in params.yaml: "
            f"ingest.columns.{self.name}.{(missing or self.required)[0]}: HEADING"
        )

    def column(self, heading: str) -> str:
        """The column that a heading stands for. Metadata keeps the name it was given."""
        return _column(self, heading)

    def columns(self, headings: Iterable[str]) -> list[str]:
        """A header in another case, as ID or Text shows it to be, is read in lower case."""
        return _columns(self, tuple(headings))

    def files(self, raw: Path) -> list[Path]:
        found = []
        for path in _visible(_data_folder(raw)):
            named = path.name.casefold().split(".")[0] in (self.name, self.beir_name)
            if named or (self.beir_name and path.suffix == f".{self.beir_name}"):
                found += files_under(path)
        return found


DOCUMENTS = Table("documents", ("id", "text"), ("title", "date"), beir_name="corpus")
LABELS = Table("labels", ("label",), ("id", "text", "parent_label", "date", "split"))
QUERIES = Table("queries", ("id", "text"), ("split",))
JUDGMENTS = Table("judgments", ("query_id", "document_id", "grade"), beir_name="qrels")
TABLES = (DOCUMENTS, LABELS, QUERIES, JUDGMENTS)


@lru_cache(maxsize=256)
def _columns(table: Table, headings: tuple[str, ...]) -> list[str]:
    recased = any(x != x.lower() and _plain(x) in table.required for x in headings)
    return [_column(table, heading.lower() if recased else heading) for heading in headings]


def _column(table: Table, heading: str) -> str:
    heading = unicodedata.normalize("NFC", heading.strip())
    mapped = {_plain(given): column for column, given in table.headings}
    if _plain(heading) in mapped:
        return mapped[_plain(heading)]
    for name in (_plain(heading), _ALIASES.get(_plain(heading))):
        if name in table.required + table.optional:
            # Another heading was mapped to this column, so this one is metadata.
            return f"original_{name}" if name in mapped.values() else name
    return heading


def _plain(heading: str) -> str:
    return re.sub(r"[\s\-]+", "_", heading.strip().casefold())


def sources_digest(workspace: Workspace) -> str:
    """Changes when anything that ingest reads does."""
    return digest(*files_under(workspace.raw), *files_under(workspace.collected))


def teaching_digest(raw: Path, collected: Path) -> str:
    """Labels and judgments as they were written. Their records also change when a document goes."""
    files = [file for table in (LABELS, QUERIES, JUDGMENTS) for file in table.files(raw)]
    return digest(*files, *(file for file in files_under(collected) if file.stat().st_size))


def files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    return [file for child in _visible(path) for file in files_under(child)]


def _visible(folder: Path) -> list[Path]:
    """Everything but hidden files, Excel's lock files and DVC's pointers."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [p for p in paths if not p.name.startswith((".", "~$")) and p.suffix != ".dvc"]


def _data_folder(raw: Path) -> Path:
    """data/raw, or the one BEIR folder that was unpacked into it."""
    corpora = list(raw.glob("*/corpus.jsonl"))
    return corpora[0].parent if len(corpora) == 1 and _visible(raw) == [corpora[0].parent] else raw
