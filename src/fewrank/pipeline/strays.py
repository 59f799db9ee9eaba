"""Ends every process that this one started, even if this one is killed outright."""

import os
import secrets
import subprocess
import sys
from contextlib import suppress

_MARK = "FEWRANK_STARTED_BY"
# Kept, since collecting one would close its pipe.
_watchers: list[subprocess.Popen[bytes]] = []


def end_children_with_this_process() -> None:
    """A watcher waits on a pipe, which the system closes however this process ends."""
    mark = secrets.token_hex(8)
    _watchers.append(
        subprocess.Popen(
            [sys.executable, "-m", __name__, mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    )
    # An orphan no longer knows its parent, but it keeps its environment.
    os.environ[_MARK] = mark


def _watch(mark: str) -> None:
    import psutil

    sys.stdin.read()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(_MARK) == mark:
                process.kill()


if __name__ == "__main__":
    _watch(sys.argv[1])
