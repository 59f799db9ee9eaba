"""Keeps what `dvc push` would send up with the live release, in a workspace that pushes."""

from importlib.util import find_spec

from fewrank.activity.upkeep import last_outcome
from fewrank.releases.registry import read_state
from fewrank.workspace import Workspace


def make_ready_to_push(workspace: Workspace) -> None:
    """A clone that has never run is left alone, since a changed dvc.lock would stop its pulls."""
    state, settings = read_state(workspace), workspace.root.glob(".dvc/config*")
    has_remote = any(b"remote" in file.read_bytes() for file in settings)
    is_behind = state.changed_at > state.snapshot_at
    # DVC is slow to import, and an install that only serves lacks it.
    if has_remote and is_behind and last_outcome(workspace, "run") and find_spec("dvc"):
        from fewrank.pipeline.snapshot import record_snapshot

        record_snapshot(workspace)
