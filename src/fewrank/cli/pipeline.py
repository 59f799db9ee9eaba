"""Commands that make a workspace and run its pipeline."""

import gc
import importlib
import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from fewrank.cli.output import deletions_option, print_line
from fewrank.errors import FAULT_VARIABLE, FewrankError, PassingError, WorkspaceError
from fewrank.workspace import Workspace


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--sample", is_flag=True, help="Add the sample of fictional case law.")
@click.pass_obj
def init(folder: Path, directory: Path, sample: bool) -> None:
    """Make a workspace in DIRECTORY."""
    from fewrank.pipeline.create import create_workspace

    workspace = create_workspace(folder / directory, sample)
    print_line(f"Made a workspace in {workspace.root}.")
    if not sample:
        print_line("Copy your folder of files to its data/raw/documents, or tables into data/raw.")
    print_line("Next, in the workspace: fewrank run")


@click.command()
@deletions_option
@click.pass_obj
def run(folder: Path, allow_deletions: bool) -> None:
    """Run the pipeline as a Prefect flow. Stages that are up to date are skipped."""
    from fewrank.evaluation.summary import standing
    from fewrank.pipeline.dag import is_current, only_run, reproduce, stage_names
    from fewrank.pipeline.prefect_server import temporary_server
    from fewrank.releases.registry import live_record, read_state
    from fewrank.stages.sources import ALLOW_DELETIONS
    from fewrank.storage import read_json

    workspace, temporary = _prepared(folder), not os.environ.get("PREFECT_API_URL")
    if allow_deletions:
        os.environ[ALLOW_DELETIONS] = "1"
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")
    with only_run(workspace):
        server, ran = None, []
        if temporary:
            # It takes ten seconds to start, so it starts before anyone knows that it is needed.
            (home := workspace.made_logs() / "prefect-temporary").mkdir(0o700, exist_ok=True)
            # Prefect also takes a server from any prefect.toml or .env in the current folder.
            os.chdir(home)
            server = temporary_server(home)
            # Nobody reads this server, so a stop need not wait for it to be told.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, lambda number, _: os._exit(128 + number))
        first, *others = stage_names(workspace)
        reproduce(workspace, first)
        if not (server and is_current(workspace, *others)):
            pipeline = _flows(workspace, "pipeline")["pipeline"]
            if server:
                server.wait()
            ran = pipeline(str(workspace.root), begun=True)
    verdict = read_json(workspace.verdict)
    print_line(verdict["message"] if "release" in ran else _checked(workspace))
    # Not the verdict's own sentence, which a rollback may have outdated.
    live = live_record(read_state(workspace))
    print_line(standing(live.name, live.metrics, bool(live.index)))
    print_line(f"Next: {verdict['next_step']}")
    print_line(f"Report: {workspace.reports / 'report.html'}")


def _checked(workspace: Workspace) -> str:
    """DVC cannot see whether a store's server still holds what it was given."""
    from fewrank.params import load_params
    from fewrank.stages.refresh import Refreshed, refresh

    params = load_params(workspace.params)
    outcome = refresh(workspace, params) if params.store == "weaviate" else Refreshed(False)
    for note in outcome.notes:
        print_line(f"Note: {note}", err=True)
    return str(outcome)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=4200,
    show_default=True,
    help="For the local Prefect server.",
)
@click.pass_obj
def schedule(folder: Path, port: int) -> None:
    """Refresh, monitor and retrain on the schedules in params.yaml, until interrupted."""
    from fewrank.pipeline.prefect_server import local_server

    workspace, given = _prepared(folder), os.environ.get("PREFECT_API_URL")
    home = workspace.made_logs() / "prefect"
    # Prefect records a flow's file relative to this folder.
    os.chdir(workspace.root)
    with nullcontext() if given else local_server(home, port) as address:
        if address:
            print_line(f"Prefect's UI: {address} (the password is in {home / 'password'})")
        print_line("Serving the schedules. Stop with Ctrl-C.")
        _flows(workspace, "upkeep")["schedule"](workspace)


def _prepared(folder: Path) -> Workspace:
    """The workspace, up to date and with valid parameters, for a command that starts others."""
    from fewrank.params import load_params
    from fewrank.pipeline.child_processes import end_children_with_this_process
    from fewrank.pipeline.create import upgrade_workspace

    workspace = Workspace.at(folder)
    load_params(workspace.params)
    if workspace.is_outdated:
        kept = ", ".join(upgrade_workspace(workspace)) or "no file"
        click.echo(
            f"Upgraded the workspace. Carry over any edits of your own from: {kept}", err=True
        )
    end_children_with_this_process(workspace.root)
    # Dying of the signal would skip the handlers that let Prefect stop in good order.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return workspace


def _flows(workspace: Workspace, name: str) -> dict[str, Any]:
    sys.path.insert(0, str(workspace.root / "flows"))
    return vars(importlib.import_module(name))


@click.command(hidden=True)
@click.argument("name")
@click.pass_obj
def stage(folder: Path, name: str) -> None:
    """Do one stage's work. dvc.yaml calls this."""
    # Threads that spin while they wait make training crawl when anything shares the cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    # A stage's imports make a million objects, which the collector would go through many times.
    gc.set_threshold(100_000)
    from fewrank.params import load_params
    from fewrank.stages.artifacts import STAGES, Artifacts

    try:
        workspace = Workspace.at(folder)
        if workspace.is_outdated:
            raise WorkspaceError(
                "This workspace is an earlier fewrank's. `fewrank run` upgrades it."
            )
        if name not in STAGES:
            raise WorkspaceError(f"There is no stage {name}. The stages are: {', '.join(STAGES)}.")
        params = load_params(workspace.params)
        importlib.import_module(f"fewrank.stages.{name}").run(Artifacts(workspace), params)
    except FewrankError as error:
        if FAULT_VARIABLE in os.environ and not isinstance(error, PassingError):
            Path(os.environ[FAULT_VARIABLE]).write_text(str(error), "utf-8", "replace")
        raise
