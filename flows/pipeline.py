"""The pipeline as a Prefect flow, with one task for each stage of dvc.yaml."""

import sys
import time

# Importing fewrank turns telemetry off, so it comes before Prefect.
from fewrank.pipeline.dag import only_run, reproduce, stage_names
from fewrank.workspace import Workspace

# isort: split
from prefect import flow, task
from prefect.cache_policies import NO_CACHE


# DVC decides what is current. Prefect's cache would answer without looking at the files.
@task(task_run_name="{stage}", cache_policy=NO_CACHE)
def run_stage(workspace: Workspace, stage: str) -> bool:
    started = time.monotonic()
    ran = reproduce(workspace, stage)
    outcome = f"done in {time.monotonic() - started:.0f} s" if ran else "up to date"
    print(f"{stage}: {outcome}", file=sys.stderr)
    return ran


@flow(name="fewrank")
def pipeline(root: str = ".") -> list[str]:
    """Bring every stage up to date, and return the names of those that ran."""
    workspace = Workspace.at(root)
    with only_run(workspace):
        return [stage for stage in stage_names(workspace) if run_stage(workspace, stage)]
