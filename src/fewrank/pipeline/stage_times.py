"""Announces each stage, with the time left if an earlier run tells."""

import sys
from collections.abc import Sequence

from fewrank.progress import duration
from fewrank.storage import read_json_or, write_json
from fewrank.workspace import Workspace

_FILE = "stage_seconds.json"


def announce(workspace: Workspace, stage: str, stages: Sequence[str]) -> None:
    place, seconds = stages.index(stage), read_json_or(workspace.logs / _FILE, {})
    line = f"Stage {place + 1} of {len(stages)}: {stage}"
    # After the first, nobody knows yet whether any other must run.
    if place and all(each in seconds for each in stages[place:]):
        left = duration(sum(seconds[each] for each in stages[place:]))
        line += f" (last time, this and the rest took {left})"
    print(line, file=sys.stderr, flush=True)


def record_time(workspace: Workspace, stage: str, seconds: float) -> None:
    file = workspace.made_logs() / _FILE
    write_json(file, read_json_or(file, {}) | {stage: round(seconds, 1)})
