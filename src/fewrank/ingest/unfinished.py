"""Keeps a file that another program is still writing from being read."""

import time
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from fewrank.errors import BusyError
from fewrank.ingest.files import list_raw

QUIET_SECONDS = 2.0


@contextmanager
def finished_files(raw: Path) -> Iterator[None]:
    """Fails if a file is open for writing, or changes just before or during the block."""
    before = _times_and_sizes(raw)
    age = time.time() - max((changed for changed, _ in before.values()), default=0)
    time.sleep(min(QUIET_SECONDS, max(0, QUIET_SECONDS - age)))
    _fail_if_any(_being_written(before.keys()) | _changed(raw, before))
    try:
        yield
    finally:
        _fail_if_any(_changed(raw, before))


def _times_and_sizes(raw: Path) -> dict[Path, tuple[float, int]]:
    files = filter(Path.exists, list_raw(raw).read)
    return {file: ((x := file.stat()).st_mtime, x.st_size) for file in files}


def _changed(raw: Path, before: dict[Path, tuple[float, int]]) -> set[Path]:
    return {file for file, _ in before.items() ^ _times_and_sizes(raw).items()}


def _being_written(files: Set[Path]) -> set[Path]:
    """As far as the system shows: Linux gives the mode, for the processes of the same user."""
    paths, found = {str(file.resolve()): file for file in files}, set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            opened = (x for x in process.open_files() if getattr(x, "mode", "r") != "r")
            found |= {paths[each.path] for each in opened if each.path in paths}
    return found


def _fail_if_any(files: Set[Path]) -> None:
    if files:
        raise BusyError(f"{min(files).name} is still being written. Try again when it is whole.")
