"""Extracts files on every core, in processes that a bad file can end without harm."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from fewrank.errors import PassingError
from fewrank.ingest.extraction.extracted import MAX_MEMORY_BYTES, MAX_SECONDS, Extracted

_CRASHES = (
    signal.SIGSEGV,
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGILL,
    signal.SIGTRAP,
    signal.SIGFPE,
)
KILLED = Extracted(fault="the process that read it was killed, perhaps for want of memory")
"""The one outcome that another try may change."""


class _Worker:
    """Starts its process when it is first needed, and again after a file has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def extract(self, path: Path) -> Extracted:
        # -P keeps the folder that the command runs in from lending it modules.
        command = [sys.executable, "-P", "-m", "fewrank.ingest.extraction.worker"]
        process = self._process = self._process or subprocess.Popen(
            [*command, str(MAX_MEMORY_BYTES), str(MAX_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(str(path)).encode() + b"\n")
            process.stdin.flush()
        if (answer := process.stdout.readline()).endswith(b"\n"):
            return Extracted(**json.loads(answer))
        code = process.wait()
        self.stop()
        if code == -signal.SIGPROF:
            return Extracted(fault=f"reading it takes over {MAX_SECONDS} seconds; split it")
        if code == -signal.SIGKILL:
            return KILLED
        if -code in _CRASHES:
            return Extracted(fault="it is damaged, or takes more memory than a file may have")
        raise PassingError(f"The process that read {path.name} was stopped (status {code}).")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def extract_all(paths: Sequence[Path]) -> Iterator[tuple[Path, Extracted]]:
    """In the order in which they are done."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers, idle = [_Worker() for _ in range(cores)], SimpleQueue[_Worker]()
    for worker in workers:
        idle.put(worker)

    def extract(path: Path) -> tuple[Path, Extracted]:
        worker = idle.get()
        try:
            return path, worker.extract(path)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(cores)
    try:
        # A generator, so that a text is held only until it is handed on.
        for done in as_completed(threads.submit(extract, path) for path in paths):
            yield done.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
