"""How the last refresh and the last runs ended, for the monitor and for `fewrank status`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias, get_args

from fewrank.storage import read_json_or, write_json
from fewrank.workspace import Workspace

Job: TypeAlias = Literal["run", "refresh", "monitor"]
JOBS: tuple[Job, ...] = get_args(Job)


@dataclass(frozen=True)
class Outcome:
    """`failures` counts those in a row, up to this one. A rejected candidate is a failed run."""

    at: str
    message: str
    failures: int


def last_outcome(workspace: Workspace, job: Job) -> Outcome | None:
    saved = read_json_or(workspace.logs / f"last_{job}.json", None)
    return Outcome(**saved) if saved else None


def record_outcome(workspace: Workspace, job: Job, message: str, failed: bool = False) -> None:
    last, now = last_outcome(workspace, job), datetime.now(UTC).isoformat(timespec="seconds")
    outcome = Outcome(now, message, (1 + (last.failures if last else 0)) * failed)
    write_json(workspace.made_logs() / f"last_{job}.json", vars(outcome))
