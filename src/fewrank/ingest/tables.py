"""The four input tables: their columns, and the files in data/raw that hold them."""

import re
from dataclasses import dataclass
from pathlib import Path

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

    def column(self, heading: str) -> str:
        """The column that a heading stands for. Metadata keeps the name it was given."""
        plain = re.sub(r"[\s\-]+", "_", heading.strip().casefold())
        for name in (plain, _ALIASES.get(plain)):
            if name in self.required + self.optional:
                return name
        return heading.strip()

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
