"""The pipeline as a Prefect flow, with one task for each stage of dvc.yaml."""

import sys
import time
from contextlib import nullcontext
from typing import Any

# Importing fewrank turns telemetry off, so it comes before Prefect.
from fewrank.errors import FewrankError, PassingError
from fewrank.evaluation.metrics import TITLES
from fewrank.pipeline.dag import only_run, reproduce, stage_names
from fewrank.pipeline.late_runs import is_still_needed
from fewrank.storage import read_json
from fewrank.workspace import Workspace

# isort: split
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run


def may_pass(_task: Any, _run: Any, state: Any) -> bool:
    """Bad data and bad parameters would only fail again."""
    error = state.result(raise_on_failure=False)
    return isinstance(error, PassingError) or not isinstance(error, FewrankError)


RETRIED: dict[str, Any] = {
    "retries": 3,
    "retry_delay_seconds": [10, 60, 300],
    "retry_condition_fn": may_pass,
}


def is_needed(workspace: Workspace, job: str) -> bool:
    return is_still_needed(workspace, job, flow_run.scheduled_start_time.timestamp())


# DVC decides what is current. Prefect's cache would answer without looking at the files.
@task(task_run_name="{stage}", cache_policy=NO_CACHE)
def run_stage(workspace: Workspace, stage: str) -> str | None:
    """How long the stage took, or None if it was up to date."""
    started = time.monotonic()
    outcome = f"done in {time.monotonic() - started:.0f} s" if reproduce(workspace, stage) else None
    print(f"  {stage}: {outcome or 'up to date'}", file=sys.stderr)
    return outcome


@flow(name="fewrank")
def pipeline(root: str = ".", unattended: bool = False, begun: bool = False) -> list[str]:
    """Bring every stage up to date, and return the names of those that ran.

    An `unattended` run waits for one that is under way, and retries passing faults. One that is
    `begun` has a caller who holds the workspace's lock and has run the first stage.
    """
    workspace = Workspace.at(root)
    run = run_stage.with_options(**RETRIED) if unattended else run_stage
    with nullcontext() if begun else only_run(workspace, wait=unattended):
        if unattended and not is_needed(workspace, "retrain"):
            return []
        outcomes = {stage: run(workspace, stage) for stage in stage_names(workspace)[begun:]}
        show(workspace, outcomes)
    return [stage for stage, outcome in outcomes.items() if outcome]


def show(workspace: Workspace, outcomes: dict[str, str | None]) -> None:
    stages = [{"stage": stage, "outcome": x or "up to date"} for stage, x in outcomes.items()]
    create_table_artifact(stages, "stages")
    systems = read_json(workspace.reports / "metrics.json")
    figures = [
        {"system": name} | {TITLES.get(key, key): value for key, value in own.items()}
        for name, own in systems.items()
        if own
    ]
    create_table_artifact(figures, "figures")
    verdict = read_json(workspace.verdict)["message"] if outcomes["release"] else "Nothing changed."
    create_markdown_artifact(verdict, "verdict")
