"""Reads the stages from dvc.yaml and runs them one at a time. Only this package imports DVC."""

import json
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import NamedTemporaryFile

from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.rwlock import RWLOCK_FILE
from dvc.stage import PipelineStage
from dvc.utils.strictyaml import YAMLSyntaxError, YAMLValidationError
from filelock import FileLock, Timeout

from fewrank.errors import FAULT_VARIABLE, PassingError, RunUnderWayError, WorkspaceError
from fewrank.pipeline.child_processes import end_with_children
from fewrank.pipeline.expiry import expire_old_outputs
from fewrank.pipeline.shared_files import share_identical_files
from fewrank.pipeline.stage_times import announce, record_time
from fewrank.progress import duration
from fewrank.workspace import Workspace

_SECONDS_OF_SILENCE = 120


def stage_names(workspace: Workspace) -> list[str]:
    """Each stage after those that it depends on."""
    try:
        with Repo(str(workspace.root)) as repo:
            graph = repo.index.graph
            # DVC's edges point upstream.
            order = TopologicalSorter({stage: graph.successors(stage) for stage in graph})
            return [
                stage.name
                for stage in order.static_order()
                if isinstance(stage, PipelineStage) and Path(stage.path).parent == workspace.root
            ]
    except DvcException as error:
        raise WorkspaceError(f"DVC cannot read the pipeline: {error}") from error


def is_current(workspace: Workspace, *stages: str) -> bool:
    """Whether DVC would skip these. Asking it here spares a process for each."""
    try:
        with Repo(str(workspace.root)) as repo:
            return not repo.status([f"{workspace.root / 'dvc.yaml'}:{x}" for x in stages])
    except DvcException:
        return False


def reproduce(workspace: Workspace, stage: str) -> bool:
    """Bring one stage up to date, and say whether that took running it.

    DVC does not look upstream here, so the caller keeps the order and stops at a failure.
    """
    if is_current(workspace, stage):
        return False
    started = time.monotonic()
    announce(workspace, stage, stage_names(workspace))
    # Stage commands name `fewrank`, which must be this installation's.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    with (
        NamedTemporaryFile("r", encoding="utf-8") as error_file,
        subprocess.Popen(
            [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", stage],
            cwd=workspace.root,
            env=os.environ | {"PATH": path, FAULT_VARIABLE: error_file.name},
            stdout=subprocess.PIPE,
        ) as process,
    ):
        try:
            output = _output(process, stage, started)
        except BaseException:
            end_with_children(process.pid, workspace.root)
            raise
        cause = error_file.read()
    if process.returncode:
        failure = f"The {stage} stage failed. The live release has not changed. {cause}".strip()
        raise WorkspaceError(failure) if cause else PassingError(failure)
    if ran := b"Running stage" in output:
        record_time(workspace, stage, time.monotonic() - started)
    if ran and stage == "release":
        expire_old_outputs(workspace)
        share_identical_files(workspace)
    return ran


def _output(process: subprocess.Popen[bytes], stage: str, started: float) -> bytes:
    """A log is never silent for long, even through work that cannot count its steps."""
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_SECONDS_OF_SILENCE)[0]
        if not sys.stderr.isatty():
            print(f"  {stage}: {duration(time.monotonic() - started)} so far", file=sys.stderr)


@contextmanager
def only_run(workspace: Workspace, wait: bool = False) -> Iterator[None]:
    """DVC unlocks while a stage works, so two runs could otherwise interleave."""
    workspace.releases.mkdir(exist_ok=True)
    try:
        lock = FileLock(workspace.releases / ".run.lock").acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise RunUnderWayError("Another run is under way in this workspace. Wait for it.") from None
    with lock:
        _clear_half_written_files(workspace)
        yield


def _clear_half_written_files(workspace: Workspace) -> None:
    """A kill or a full disk can leave DVC's records half written, and DVC then refuses to work.

    Without dvc.lock, DVC takes each stage's outputs from its cache of runs.
    """
    with suppress(DvcException), Repo(str(workspace.root)) as repo, repo.lock:
        claims, record = Path(repo.tmp_dir, RWLOCK_FILE), workspace.root / "dvc.lock"
        try:
            json.loads(claims.read_bytes())
        except (FileNotFoundError, ValueError):
            claims.unlink(missing_ok=True)
        try:
            Lockfile(repo, str(record)).load()
        except (YAMLSyntaxError, YAMLValidationError):
            record.replace(workspace.made_logs() / "dvc.lock.damaged")
