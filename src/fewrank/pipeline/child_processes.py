"""Ends every process that this one started, even if this one is killed outright."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from dvc.exceptions import DvcException
from dvc.lock import Lock
from dvc.repo import Repo

_MARK = "FEWRANK_STARTED_BY"
# Kept, since collecting one would close its pipe.
_watchers: list[subprocess.Popen[bytes]] = []


def end_children_with_this_process(root: Path) -> None:
    """A watcher waits on a pipe, which the system closes however this process ends."""
    mark = secrets.token_hex(8)
    _watchers.append(
        subprocess.Popen(
            [sys.executable, "-m", __name__, mark, root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    )
    # An orphan no longer knows its parent, but it keeps its environment.
    os.environ[_MARK] = mark


def end_with_children(pid: int, root: Path) -> None:
    """Ending DVC alone would leave its stage running and writing."""

    def family() -> Iterator[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            yield from [parent, *parent.children(recursive=True)]

    _kill(family(), root)


def _kill(processes: Iterable[psutil.Process], root: Path) -> None:
    """DVC rewrites its files in place under its lock, so it has three seconds to let go of that."""
    with ExitStack() as held:
        with suppress(DvcException, OSError):
            held.enter_context(Lock(Path(Repo.find_dvc_dir(root), "tmp", "lock")))
        for process in processes:
            with suppress(psutil.Error):
                process.kill()


def _processes_marked(mark: str) -> Iterator[psutil.Process]:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(_MARK) == mark:
                yield process


if __name__ == "__main__":
    sys.stdin.read()
    if any(_processes_marked(sys.argv[1])):
        _kill(_processes_marked(sys.argv[1]), Path(sys.argv[2]))
