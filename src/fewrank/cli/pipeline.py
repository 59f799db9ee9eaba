"""Commands that make a workspace and run its pipeline."""

import importlib
import os
import runpy
import signal
import sys
from pathlib import Path

import click

from fewrank.cli.output import json_option, print_json, print_line
from fewrank.errors import WorkspaceError
from fewrank.workspace import Workspace

_SHOWN_BAD_ROWS = 20


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--sample", is_flag=True, help="Add the sample of fictional case law.")
@click.pass_obj
def init(folder: Path, directory: Path, sample: bool) -> None:
    """Make a workspace in DIRECTORY."""
    from fewrank.pipeline.create import create_workspace

    workspace = create_workspace(folder / directory, sample)
    print_line(f"Made a workspace in {workspace.root}.")
    first = "" if sample else f"Put your files into {workspace.raw}. "
    print_line(f"{first}Next, in the workspace: fewrank run")


@click.command()
@json_option
@click.pass_obj
def check(folder: Path, as_json: bool) -> None:
    """Validate data/raw and print what was read. Nothing is trained or changed."""
    from fewrank.errors import DataError
    from fewrank.ingest.dataset import read_dataset
    from fewrank.params import load_params

    workspace = Workspace.at(folder)
    dataset = read_dataset(workspace.raw, load_params(workspace.params))
    summary, bad_rows = dataset.summary(), dataset.bad_rows
    if as_json:
        print_json(summary | {"bad_rows": [vars(row) for row in bad_rows]})
    else:
        for table in dataset.tables:
            files = ", ".join(table.files) or "no file"
            print_line(
                f"{table.table.name:<10} {len(table.rows):>8} usable, "
                f"{len(table.bad)} set aside ({files})"
            )
        splits = ", ".join(f"{n} {split}" for split, n in summary["judged_queries"].items())
        print_line(f"Language: {summary['language']}. Themes: {summary['themes']}.")
        print_line(f"Judged queries: {splits}.")
        print_line(f"Metadata: {', '.join(summary['metadata']) or 'none'}.")
        for row in bad_rows[:_SHOWN_BAD_ROWS]:
            print_line(f"{row.file}, line {row.line}: {row.reason}")
        if len(bad_rows) > _SHOWN_BAD_ROWS:
            print_line(f"... and {len(bad_rows) - _SHOWN_BAD_ROWS} more, which --json lists.")
        for note in dataset.notes:
            print_line(f"Note: {note}")
    if dataset.problems:
        raise DataError("\n".join(dataset.problems))


@click.command()
@click.pass_obj
def run(folder: Path) -> None:
    """Run the pipeline as a Prefect flow. Stages that are up to date are skipped."""
    from fewrank.params import load_params

    workspace = Workspace.at(folder)
    load_params(workspace.params)
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
    # Dying of the signal would skip the exit handler that stops Prefect's temporary server.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    flow = runpy.run_path(str(workspace.root / "flows" / "pipeline.py"))["pipeline"]
    ran = flow(str(workspace.root))

    from fewrank.storage import read_json

    verdict = read_json(workspace.verdict)
    print_line(verdict["message"] if "release" in ran else "Nothing changed.")
    print_line(f"Live release: {verdict['live']}")
    print_line(f"Report: {workspace.reports / 'report.html'}")


@click.command(hidden=True)
@click.argument("name")
@click.pass_obj
def stage(folder: Path, name: str) -> None:
    """Do one stage's work. dvc.yaml calls this."""
    from fewrank.params import load_params
    from fewrank.stages.artifacts import STAGES, Artifacts

    if name not in STAGES:
        raise WorkspaceError(f"There is no stage {name}. The stages are: {', '.join(STAGES)}.")
    workspace = Workspace.at(folder)
    params = load_params(workspace.params)
    importlib.import_module(f"fewrank.stages.{name}").run(Artifacts(workspace), params)
