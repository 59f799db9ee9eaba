"""Commands that ask the live release."""

from __future__ import annotations

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import fewrank
from fewrank.cli.output import json_option, print_json, print_line

if TYPE_CHECKING:
    from fewrank.search.searcher import Explanation

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_RUN_DEPTH = 100


@click.command()
@click.argument("text", required=False)
@click.option("-k", type=int, help=f"How many results.  [default: 10; {_RUN_DEPTH} with --queries]")
@click.option(
    "--filter",
    "conditions",
    multiple=True,
    metavar="FIELD=VALUE",
    help="Match a metadata column, or theme, exactly. Repeat a field to allow several values.",
)
@click.option("--explain", is_flag=True, help="Show what each score is made of.")
@json_option
@click.option("--queries", type=_INPUT, help="Search for each row (id, text) of this file.")
@click.option("--trec", type=click.Path(dir_okay=False, path_type=Path), help="Write the run here.")
@click.pass_obj
def search(
    folder: Path,
    text: str | None,
    k: int | None,
    conditions: tuple[str, ...],
    explain: bool,
    as_json: bool,
    queries: Path | None,
    trec: Path | None,
) -> None:
    """Search for TEXT, or write a TREC run for a file of queries."""
    if (text is None) == (queries is None) or (queries is None) != (trec is None):
        raise click.UsageError("Give either TEXT, or both --queries and --trec.")
    filters: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise click.UsageError(f"--filter takes FIELD=VALUE, not {condition!r}.")
        filters.setdefault(name, []).append(value)
    release = fewrank.open(folder).current()
    if queries and trec:
        from tqdm import tqdm

        from fewrank.evaluation.trec import run_lines
        from fewrank.ingest.requests import read_queries

        lines = [
            line
            for key, query in tqdm(read_queries(queries).items(), "Searching", disable=None)
            for line in run_lines(
                key, release.search(query, _RUN_DEPTH if k is None else k, filters)
            )
        ]
        trec.write_text("".join(lines), encoding="utf-8")
        return
    found = release.explain(text or "", 10 if k is None else k, filters)
    if as_json:
        print_json([asdict(each.result) | (_reasons(each) if explain else {}) for each in found])
    elif not found:
        click.echo("No document passes the filters.", err=True)
    else:
        for rank, each in enumerate(found, 1):
            _print_result(rank, each, explain)


def _reasons(found: Explanation) -> dict[str, object]:
    return {"parts": found.parts, "past_queries": found.past_queries}


def _print_result(rank: int, found: Explanation, explain: bool) -> None:
    result = found.result
    labels = [result.metadata.get("title"), result.theme and f"[{result.theme}]"]
    heading = "  ".join([result.id, f"{result.score:.2f}", *filter(None, labels)])
    print_line(f"{rank:>2}. " + heading.replace("\n", " "))
    print_line(
        textwrap.indent(textwrap.fill(result.text, 92, max_lines=3, placeholder=" ..."), "    ")
    )
    if explain:
        parts = sorted(found.parts.items(), key=lambda part: -abs(part[1]))
        print_line("    Score: " + ", ".join(f"{name} {value:+.2f}" for name, value in parts))
        for query in found.past_queries:
            print_line(f"    Judged relevant to: {' '.join(query.split())}")


@click.command()
@click.argument("text", required=False)
@click.option(
    "--file", type=_INPUT, help="A table with a text column, or a .txt with a text a line."
)
@json_option
@click.pass_obj
def classify(folder: Path, text: str | None, file: Path | None, as_json: bool) -> None:
    """Give the theme of TEXT, or of each text in a file."""
    if (text is None) == (file is None):
        raise click.UsageError("Give either TEXT or --file.")
    release, texts = fewrank.open(folder), [text or ""]
    if file:
        from fewrank.ingest.requests import read_texts

        texts = read_texts(file)
    predictions = release.classify(texts)
    if as_json:
        print_json([asdict(prediction) for prediction in predictions])
        return
    for each in predictions:
        print_line(f"{each.probability:.2f}  {each.label}" + "  (uncertain)" * each.uncertain)
