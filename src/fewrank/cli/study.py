"""The command that compares encoders, poolings and whitenings."""

from pathlib import Path

import click

from fewrank.cli.output import json_option, print_json, print_line
from fewrank.workspace import Workspace

_WHITENINGS = ("pca", "zca", "cholesky", "pca-cor", "zca-cor")


@click.command()
@click.option(
    "--encoder",
    "encoders",
    multiple=True,
    metavar="MODEL",
    help="A Hugging Face model or folder, or a model at --endpoint. Repeat to compare.",
)
@click.option(
    "--pooling",
    "poolings",
    multiple=True,
    default=["layer:-1"],
    show_default=True,
    help="The token mean of layer:N, last:K or pair:A,B. Repeat to compare.",
)
@click.option(
    "--whitening",
    "whitenings",
    multiple=True,
    default=["zca"],
    show_default=True,
    type=click.Choice(_WHITENINGS),
    help="Repeat to compare.",
)
@click.option("--endpoint", metavar="URL", help="OpenAI-compatible. Your texts are sent to it.")
@click.option(
    "--pairs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of rated pairs: text_a, text_b, score.",
)
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True)
@json_option
@click.pass_obj
def study(
    folder: Path,
    encoders: tuple[str, ...],
    poolings: tuple[str, ...],
    whitenings: tuple[str, ...],
    endpoint: str | None,
    pairs: Path | None,
    folds: int,
    as_json: bool,
) -> None:
    """Find which encoder, pooling and whitening suit the data in data/raw."""
    if endpoint and not encoders:
        raise click.UsageError("With --endpoint, name its model with --encoder.")
    from fewrank.jobs import study as job
    from fewrank.params import load_params
    from fewrank.study.comparison import MEASURES

    workspace = Workspace.at(folder)
    params = load_params(workspace.params)
    rows = job.study(workspace, params, encoders, poolings, whitenings, endpoint, pairs, folds)
    if as_json:
        print_json(rows)
        return
    for row in rows:
        figures = ", ".join(f"{title} {row[x]:.1%}" for x, title in MEASURES.items() if x in row)
        print_line(f"{row['encoder']}, {row['pooling']}, whitening {row['whitening']}: {figures}")
    print_line(f"Report: {workspace.reports / job.REPORT_FILE}")
