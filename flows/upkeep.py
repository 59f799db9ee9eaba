"""The flows that keep a search well, and the deployments that `fewrank schedule` serves."""

import hashlib
from typing import TYPE_CHECKING, Any

# Importing fewrank turns telemetry off, so it comes before Prefect.
from fewrank.errors import FewrankError, ParamsError
from fewrank.jobs.alarm import RETRAIN, notify, respond, start_cool_down
from fewrank.params import load_params
from fewrank.releases.registry import read_state
from fewrank.workspace import Workspace

# isort: split
from pipeline import RETRIED, is_needed, pipeline
from prefect import flow, serve, task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import DeploymentEventTrigger, emit_event

if TYPE_CHECKING:
    from fewrank.monitoring.report import Findings

retried: dict[str, Any] = RETRIED | {"cache_policy": NO_CACHE}


@task(**retried)
def update_index(workspace: Workspace) -> str:
    from fewrank.stages.refresh import refresh

    outcome = refresh(workspace, load_params(workspace.params))
    return "\n\n".join([str(outcome), *(f"Note: {note}" for note in outcome.notes)])


@task(**retried)
def tell(workspace: Workspace, kind: str, facts: dict[str, object]) -> None:
    notify(workspace, load_params(workspace.params), kind, facts)


@task(**retried)
def grade_with_model(workspace: Workspace) -> None:
    from fewrank.jobs.judge import judge

    outcome = judge(workspace, load_params(workspace.params))
    create_table_artifact([{k: str(value) for k, value in vars(outcome).items()}], "judge")


@task(**retried)
def look_for_drift(workspace: Workspace) -> "Findings":
    from fewrank.jobs.monitor import monitor

    return monitor(workspace, load_params(workspace.params))


@flow(name="fewrank-refresh")
def refresh(root: str = ".") -> None:
    """Bring the live search up to the documents and the grades, or say why that was refused."""
    workspace = Workspace.at(root)
    if not is_needed(workspace, "refresh"):
        return
    try:
        create_markdown_artifact(update_index(workspace), "refresh")
    except FewrankError as error:
        text = f"The search could not be refreshed. {error}"
        facts = {"text": text, "release": read_state(workspace).live, "retrain": False}
        emit_event("fewrank.alarm", resource(workspace), payload=facts)
        tell(workspace, "refresh", {**facts})
        raise


@flow(name="fewrank-monitor")
def monitor(root: str = ".") -> None:
    """Look for drift, and on an alarm tell someone and start a retrain if one could help."""
    workspace = Workspace.at(root)
    if not is_needed(workspace, "monitor"):
        return
    params = load_params(workspace.params)
    if params.judge.model:
        # A judge that fails shows as a failed task, and must not keep the monitor from looking.
        grade_with_model(workspace, return_state=True)
    findings = look_for_drift(workspace)
    create_table_artifact([vars(check) for check in findings.checks], "checks")
    if findings.verdict != "alarm":
        create_markdown_artifact(findings.message, "monitor")
        return
    response = respond(workspace, params, len(findings.drifted_queries))
    text = f"{findings.message} {response.message}"
    create_markdown_artifact(text, "monitor")
    facts = {"text": text, "release": findings.release, "retrain": response.start}
    emit_event("fewrank.alarm", resource(workspace), payload=facts)
    if response.start:
        emit_event("fewrank.retrain-wanted", resource(workspace))
        start_cool_down(workspace, RETRAIN)
    tell(workspace, response.kind, facts)


def resource(workspace: Workspace) -> dict[str, str]:
    """Workspaces that share a Prefect server must not answer each other's alarms."""
    key = hashlib.sha256(str(workspace.root).encode()).hexdigest()[:8]
    return {"prefect.resource.id": f"fewrank.workspace.{key}"}


def schedule(workspace: Workspace) -> None:
    """Serve the three deployments until interrupted."""
    crons, own = load_params(workspace.params).schedule, resource(workspace)
    suffix, root = own["prefect.resource.id"].rpartition(".")[2], {"root": str(workspace.root)}
    on_alarm = DeploymentEventTrigger(expect={"fewrank.retrain-wanted"}, match={**own})
    for name, cron in vars(crons).items():
        try:
            CronSchedule(cron=cron or "0 0 * * *")
        except ValueError as error:
            raise ParamsError(f"params.yaml: schedule.{name} is no cron line: {cron!r}") from error
    deployments: list[Any] = [
        refresh.to_deployment(f"refresh-{suffix}", cron=crons.refresh, parameters=root),
        monitor.to_deployment(f"monitor-{suffix}", cron=crons.monitor, parameters=root),
        pipeline.to_deployment(
            f"retrain-{suffix}",
            cron=crons.retrain,
            parameters=root | {"unattended": True},
            triggers=[on_alarm],
        ),
    ]
    serve(*deployments, print_starting_message=False)
