"""Of several scheduled runs that start late, lets only the first do the work."""

import time

from filelock import FileLock

from fewrank.storage import read_json_or, write_json
from fewrank.workspace import Workspace


def is_still_needed(workspace: Workspace, job: str, due: float) -> bool:
    """Whether a run that was `due` at that time is still needed: none has started since."""
    file = workspace.made_logs() / "turns.json"
    with FileLock(workspace.logs / ".turns.lock"):
        started = read_json_or(file, {})
        if started.get(job, 0) > due:
            return False
        write_json(file, started | {job: time.time()})
    return True
