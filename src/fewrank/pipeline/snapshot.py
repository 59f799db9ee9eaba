"""Has DVC record a live release that changed between runs, so that `dvc push` sends that one."""

from contextlib import suppress

from dvc.lock import LockError
from dvc.repo import Repo

from fewrank.errors import RunUnderWayError
from fewrank.pipeline.dag import only_run
from fewrank.pipeline.expiry import expire_old_outputs
from fewrank.pipeline.shared_files import share_identical_files
from fewrank.releases.registry import changing, write_snapshot
from fewrank.workspace import Workspace


def record_snapshot(workspace: Workspace) -> None:
    """A run that is under way records it at its end. If DVC is busy, the next refresh does."""
    with suppress(RunUnderWayError, LockError), only_run(workspace):
        with changing(workspace) as state, Repo(str(workspace.root)) as repo, repo.lock:
            write_snapshot(workspace, state)
            # Not `dvc commit`, which would also vouch for inputs that the gate has never seen.
            for output in repo.index.outs:
                if output.fs_path == str(workspace.live_snapshot):
                    output.save()
                    output.commit()
                    output.stage.dump(update_pipeline=False)
        expire_old_outputs(workspace)
        share_identical_files(workspace)
