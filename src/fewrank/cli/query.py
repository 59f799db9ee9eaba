"""Commands that ask the live release."""

from __future__ import annotations

import textwrap
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import click

import fewrank
from fewrank.cli.output import json_option, print_json, print_line

if TYPE_CHECKING:
    from fewrank.records import Result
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
    help="Match a metadata column, or theme, exactly. Repeat a field to allow several values. "
    "date=2020-03..2021 is a range.",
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
    from fewrank.releases.live import parse_filters

    filters, live = parse_filters(conditions), fewrank.open(folder)
    if queries and trec:
        from tqdm import tqdm

        from fewrank.evaluation.trec import run_lines
        from fewrank.ingest.command_inputs import read_queries

        release, depth = live.current(), _RUN_DEPTH if k is None else k
        search = release.searcher.measured().search
        lines = [
            line
            for key, query in tqdm(read_queries(queries).items(), "Searching", disable=None)
            for line in run_lines(key, search(*release.request(query, depth, filters)))
        ]
        trec.write_text("".join(lines), encoding="utf-8")
        return
    request = text or "", 10 if k is None else k, filters
    explanations = live.explain(*request) if explain else []
    results = [each.result for each in explanations] if explain else live.search(*request)
    if as_json:
        rows = [asdict(result) for result in results]
        for row, each in zip(rows, explanations, strict=False):
            row.update(parts=each.parts, past_queries=each.past_queries)
            if each.grade:
                row.update(grade=each.grade.value, graded_for=each.grade.query)
        print_json(rows)
    elif not results:
        click.echo("No document passes the filters.", err=True)
    else:
        for rank, (result, explanation) in enumerate(zip_longest(results, explanations), 1):
            _print_result(rank, result, explanation)


def _print_result(rank: int, result: Result, found: Explanation | None) -> None:
    labels = [result.metadata.get("title"), result.theme and f"[{result.theme}]"]
    heading = "  ".join([result.id, f"{result.score:.2f}", *filter(None, labels)])
    print_line(f"{rank:>2}. " + heading.replace("\n", " "))
    print_line(
        textwrap.indent(textwrap.fill(result.text, 92, max_lines=3, placeholder=" ..."), "    ")
    )
    if found:
        parts = sorted(found.parts.items(), key=lambda part: -abs(part[1]))
        print_line("    Score: " + ", ".join(f"{name} {value:+.2f}" for name, value in parts))
        if found.grade:
            asked = " ".join(found.grade.query.split())
            print_line(f"    Placed by the team's grade of {found.grade.value} for: {asked}")
        for query in found.past_queries:
            print_line(f"    Judged relevant to: {' '.join(query.split())}")


@click.command()
@click.argument("text", required=False)
@click.option(
    "--file", type=_INPUT, help="A table with a text column, or a .txt with a text a line."
)
@click.option(
    "--metadata",
    "given",
    multiple=True,
    metavar="FIELD=VALUE",
    help="TEXT's metadata. In a file, the other columns are.",
)
@json_option
@click.pass_obj
def classify(
    folder: Path, text: str | None, file: Path | None, given: tuple[str, ...], as_json: bool
) -> None:
    """Give the theme of TEXT, or of each text in a file."""
    if (text is None) == (file is None) or (file and given):
        raise click.UsageError("Give either TEXT, with any --metadata, or --file.")
    from fewrank.releases.live import parse_filters

    texts = [text or ""]
    metadata = [{name: values[-1] for name, values in parse_filters(given).items()}]
    release = fewrank.open(folder)
    if file:
        from fewrank.ingest.command_inputs import read_texts

        texts, metadata = read_texts(file)
    predictions = release.classify(texts, metadata)
    if as_json:
        print_json([prediction.as_json() for prediction in predictions])
        return
    for each in predictions:
        parent = f"  [{each.parent_label}]" if each.parent_label else ""
        themes = ", ".join(each.labels or [each.label])
        print_line(f"{each.probability:.2f}  {themes}{parent}" + "  (uncertain)" * each.uncertain)
