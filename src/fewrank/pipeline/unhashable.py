"""Keeps from DVC the files in data/raw that would stop it. Ingest still reads or reports them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fewrank.storage import write_text
from fewrank.workspace import Workspace

_MARK = "# fewrank keeps the next line, since DVC cannot hash this file.\n"


def hide_unhashable(workspace: Workspace) -> None:
    file = workspace.root / ".dvcignore"
    before = file.read_text(encoding="utf-8") if file.exists() else ""
    names = sorted(x.relative_to(workspace.root).as_posix() for x in _unhashable(workspace.raw))
    # A wildcard stands for whatever a pattern cannot spell.
    lines = "".join(f"{_MARK}/{re.sub(r'[^A-Za-z0-9./_-]', '?', name)}\n" for name in names)
    if (after := lines + re.sub(f"{_MARK}.*\n", "", before)) != before:
        write_text(file, after)


def _unhashable(folder: Path) -> Iterator[Path]:
    """Broken links, pipes, what may not be read, and names that are not UTF-8."""
    for path in folder.iterdir() if folder.is_dir() else []:
        is_text = not re.search("[\ud800-\udfff]", path.name)
        if not (is_text and (path.is_file() or path.is_dir()) and os.access(path, os.R_OK)):
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _unhashable(path)
