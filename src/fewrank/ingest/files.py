"""Which files in data/raw hold which table, and which are not data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fewrank.ingest.tables import JUDGMENTS, LABELS, QUERIES, TABLES, Table
from fewrank.storage import digest

_DATA_SUFFIX = r"\.(csv|tsv|jsonl?|ndjson|parquet|xlsx)"
_NOT_DATA = {
    "it is hidden": r"\..*|__macosx",
    "it is an editor's lock or working file": r"~.*|#.*#|.*\.(lock|lck|sw[op])",
    "it is DVC's pointer": r".*\.dvc",
    "it is another program's own file": rf"_(?!.*{_DATA_SUFFIX}).*|thumbs\.db|desktop\.ini|.*\.crc"
    r"|(readme|licen[cs]e)(\.(md|txt))?|(dataset_infos?|dataset_dict|state)\.json",
    "it is a backup, or unfinished": r".*~|bak|backups?|old|tmp|temp|trash|.*\.part"
    r"|.*\.(bak\d*|backup|old|orig|prev|previous|save|copy|tmp|temp|partial|crdownload)(\..*)?"
    r"|.*(conflicted copy|\.sync-conflict-).*",
}
# What a file manager or a person adds to a name. Without the original, these are just names.
_COPY_MARK = re.compile(
    r"^copy of |([ _-]+(copy|kopie|copie|copia|cópia|bak|backup|old|orig)( ?\(?\d+\)?)?"
    r"| ?\((\d+|copy|another copy)\)|\.\d{4}-?\d\d-?\d\d[\w-]*)(?=\.|$)",
    re.IGNORECASE,
)


@dataclass
class Listing:
    """The files of each table by its name, and for each other file why it is not read."""

    tables: dict[str, list[Path]] = field(default_factory=lambda: {x.name: [] for x in TABLES})
    unread: dict[Path, str] = field(default_factory=dict)

    @property
    def read(self) -> list[Path]:
        return [file for files in self.tables.values() for file in files]


def list_raw(raw: Path) -> Listing:
    listing, folder = Listing(), _data_folder(raw)
    for path, reason in _walk(raw):
        if reason:
            listing.unread[path] = reason
        elif table := table_named(path.relative_to(folder).parts[0]):
            listing.tables[table.name].append(path)
        else:
            listing.unread[path] = "its name is that of no table"
    return listing


def files_digest(raw: Path, collected: Path) -> str:
    """Changes when anything that ingest reads does. Names count, since they can give a split."""
    files = list_raw(raw).read
    names = [file.relative_to(raw).as_posix() for file in files]
    return digest(*files, *files_under(collected), salt=repr(names))


def labels_and_judgments_digest(raw: Path, collected: Path) -> str:
    """Labels and judgments as they were written. Their records also change when a document goes."""
    tables = list_raw(raw).tables
    files = [file for table in (LABELS, QUERIES, JUDGMENTS) for file in tables[table.name]]
    return digest(*files, *(file for file in files_under(collected) if file.stat().st_size))


def files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    return [file for file, reason in _walk(path) if not reason]


def _walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each file, with any reason why it is not data. Such a folder is listed, not entered."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        reason = _why_not_data(path)
        yield from _walk(path) if path.is_dir() and not reason else [(path, reason)]


def _why_not_data(path: Path) -> str | None:
    for reason, pattern in _NOT_DATA.items():
        if re.fullmatch(pattern, path.name.casefold()):
            return reason
    original = _COPY_MARK.sub("", path.name)
    if original not in ("", path.name) and path.with_name(original).exists():
        return f"it is a copy of {original}"
    return None


def table_named(name: str) -> Table | None:
    first, *others = name.casefold().split(".")
    by_name = (table for table in TABLES if first in (table.name, table.beir_name))
    by_suffix = (table for table in TABLES if table.beir_name and table.beir_name in others[-1:])
    return next(by_name, None) or next(by_suffix, None)


def _data_folder(raw: Path) -> Path:
    """data/raw, or the one BEIR folder that was unpacked into it."""
    inside = [x for x in raw.iterdir() if not _why_not_data(x)] if raw.is_dir() else []
    is_beir = len(inside) == 1 and any(inside[0].glob("corpus.jsonl*"))
    return inside[0] if is_beir and not table_named(inside[0].name) else raw
