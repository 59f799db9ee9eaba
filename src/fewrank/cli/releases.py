"""Commands that show and switch releases."""

from pathlib import Path

import click

from fewrank.cli.output import deletions_option, json_option, print_json, print_line
from fewrank.workspace import Workspace


@click.command()
@json_option
@click.pass_obj
def status(folder: Path, as_json: bool) -> None:
    """List the releases, oldest first, and say how the last run, refresh and monitor ended."""
    from fewrank.activity.upkeep import JOBS, last_outcome
    from fewrank.releases.registry import read_state

    workspace = Workspace.at(folder)
    state = read_state(workspace)
    if as_json:
        print_json(state.summary())
        return
    if not state.releases:
        print_line("There is no release yet. Make one with `fewrank run`.")
    for record in state.releases:
        standing = "rolled back" if record.id in state.rolled_back else ""
        figures = [
            f"{title} {record.metrics[name] * 100:.1f}"
            for name, title in (("ndcg_at_10", "nDCG@10"), ("theme_accuracy", "theme accuracy"))
            if name in record.metrics
        ]
        standing = "live" if record.id == state.live else standing
        print_line(f"{record.name}  {record.id}  {standing:<11}  {', '.join(figures)}".rstrip())
    for job in JOBS:
        if last := last_outcome(workspace, job):
            print_line(f"\nLast {job}, {last.at[:10]} at {last.at[11:16]} UTC: {last.message}")


@click.command()
@deletions_option
@click.pass_obj
def refresh(folder: Path, allow_deletions: bool) -> None:
    """Bring the live search up to the documents and the grades. Nothing is trained."""
    from fewrank.params import load_params
    from fewrank.stages import refresh as stage

    workspace = Workspace.at(folder)
    outcome = stage.refresh(workspace, load_params(workspace.params), allow_deletions)
    for note in outcome.notes:
        print_line(f"Note: {note}", err=True)
    print_line(str(outcome))


@click.command()
@click.argument("release", required=False)
@click.pass_obj
def rollback(folder: Path, release: str | None) -> None:
    """Make RELEASE live, or else the one before the live release, over today's documents.

    RELEASE is a number or an id, as `fewrank status` lists them.
    """
    from fewrank.releases.registry import live_record, read_state
    from fewrank.releases.switching import roll_back
    from fewrank.stages.pushing import make_ready_to_push

    workspace = Workspace.at(folder)
    left = live_record(read_state(workspace))
    if roll_back(workspace, release) == left.id:
        print_line(f"Nothing changed: {left.name} was live already.")
    else:
        live = live_record(read_state(workspace))
        print_line(f"Left: {left.name}, id {left.id}\nLive: {live.name}, id {live.id}")
    make_ready_to_push(workspace)


@click.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def erase(folder: Path, ids: tuple[str, ...]) -> None:
    """Erase the text of every deleted document from all that fewrank keeps.

    It stops if any of IDS is still in data/raw.
    """
    from fewrank.jobs import erase as job
    from fewrank.params import load_params

    workspace = Workspace.at(folder)
    beyond = job.erase(workspace, load_params(workspace.params), ids)
    print_line("Deleted documents are erased from the releases, the caches and the judge's files.")
    print_line("Run `fewrank run` before the next `dvc push`. fewrank cannot reach:")
    for place in beyond:
        print_line(f"  {place}")
