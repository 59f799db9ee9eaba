"""The queries that a team wants graded, in a text file with one on each line."""

import os
from collections.abc import Iterable
from pathlib import Path

from fewrank.errors import DataError
from fewrank.records import query_key
from fewrank.storage import merge_by_line, private_file


def read_queries_to_judge(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8. Save the file as UTF-8.") from None
    return [text for line in lines if (text := line.strip())]


def add_queries_to_judge(path: Path, texts: Iterable[str]) -> int:
    """How many were new. They are on disk when this returns."""
    known, new = set(map(query_key, read_queries_to_judge(path))), dict[str, str]()
    for text in texts:
        if (key := query_key(text)) not in known:
            new.setdefault(key, " ".join(text.split()))
    if new:
        merge_by_line(path)
        unfinished = private_file(path).read_bytes()[-1:] not in (b"", b"\n")
        with path.open("ab") as stream:
            stream.write(("\n" * unfinished + "\n".join(new.values()) + "\n").encode())
            stream.flush()
            os.fsync(stream.fileno())
    return len(new)
