"""Gathers the evidence on the live release, and writes the monitor's report."""

from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime

import pandas as pd
from filelock import FileLock

from fewrank.activity.queries import Asked, QueryLog
from fewrank.evaluation.findings import movers
from fewrank.evaluation.metrics import score_run
from fewrank.jobs.current_judgments import judged_queries
from fewrank.monitoring.assessment import Evidence, assess, relevance_table
from fewrank.monitoring.drift import FEWEST_ROWS, store_snapshots
from fewrank.monitoring.report import Findings, theme_shares
from fewrank.monitoring.signals import describe_documents, describe_queries
from fewrank.params import Params
from fewrank.records import COLLECTED, Query, query_key
from fewrank.releases.index.new_documents import sample_documents
from fewrank.releases.live import OpenRelease
from fewrank.releases.registry import live_record, read_state, release_of
from fewrank.storage import read_json_or, write_json, write_text
from fewrank.workspace import Workspace

REPORT_FILE, FINDINGS_FILE = "monitor.html", "monitor.json"
_MOST_ROWS, _TREND_POINTS = 300, 120
_FULLY_JUDGED = 5


def monitor(workspace: Workspace, params: Params) -> Findings:
    record = live_record(read_state(workspace))
    release = OpenRelease(release_of(workspace, record), workspace.cache)
    searcher, classifier, reference = release.searcher, release.classifier, release.reference
    log = QueryLog(workspace.logs, params.serve.keep_days)
    trained = {*map(query_key, reference.trained)}
    windows = _windows(release, log, datetime.fromisoformat(record.promoted_at).timestamp(), params)
    usual, recent = (describe_queries(searcher, classifier, side, trained) for side in windows)
    old, new = sample_documents(release.release, _MOST_ROWS)
    documents = None
    if len(new) >= FEWEST_ROWS:
        described = [describe_documents(searcher, classifier, side) for side in (old, new)]
        documents = described[0], described[1]

    judged = judged_queries(workspace, params)
    known = trained | {query_key(x.text) for x in reference.queries}
    newly_judged = [query for key, query in judged.items() if key not in known][-_MOST_ROWS:]
    tables = {
        "reference": relevance_table(reference.scores),
        "replayed": _relevance(release, reference.queries, params, judged_to=0),
        "human": _relevance(release, newly_judged, params, judged_to=_FULLY_JUDGED),
        "model": _relevance(release, _model_labelled(workspace, judged), params, _FULLY_JUDGED),
    }
    pairs = ((tables["reference"], tables[source]) for source in ("replayed", "human"))
    assessment = assess(Evidence((usual, recent), documents, *pairs), params.monitor.false_alarms)
    ndcgs = (tables[source]["ndcg_at_10"] for source in ("reference", "replayed"))
    findings = Findings(
        datetime.now(UTC).isoformat(timespec="seconds"),
        release.id,
        assessment.verdict,
        assessment.message,
        assessment.checks,
        {name: {"queries": len(x), **x.mean().to_dict()} for name, x in tables.items() if len(x)},
        assessment.drifted_queries,
        movers(reference.queries, *ndcgs)[1],
        theme_shares(usual, recent),
    )
    with FileLock(workspace.logs / ".monitor.lock"):
        store_snapshots(workspace.logs / "evidently", assessment.snapshots)
        _write(workspace, findings)
    return findings


def _windows(
    release: OpenRelease, log: QueryLog, promoted: float, params: Params
) -> tuple[list[Asked], list[Asked]]:
    """The reference queries, and the recent ones.

    The reference is the traffic just before the release, else its judged queries, else the
    first traffic after it.
    """
    size, reference = params.monitor.window, release.reference
    usual, recent = log.asked(size, until=promoted), log.recent(size, params.monitor.days, promoted)
    if len(usual) < size / 2:
        texts = [*(query.text for query in reference.queries), *reference.trained][:_MOST_ROWS]
        distinct = {query_key(text): Asked(text, 0, False) for text in texts}
        usual = list((distinct | {query_key(each.text): each for each in usual}).values())
    if len(usual) < FEWEST_ROWS:
        usual = log.asked(size // 2, earliest=True)
        first = {query_key(each.text) for each in usual}
        recent = [each for each in recent if query_key(each.text) not in first]
    return usual, recent


def _relevance(
    release: OpenRelease, queries: list[Query], params: Params, judged_to: int
) -> pd.DataFrame:
    """A query graded on the page counts once its first `judged_to` results all have a grade."""
    run = release.searcher.run(queries, 10)
    counted = [
        query
        for query in queries
        if not query.id.startswith(COLLECTED) or set(run[query.id][:judged_to]) <= set(query.grades)
    ]
    scores = score_run(run, counted, params.relevant_grade)
    return relevance_table({name: values.tolist() for name, values in scores.items()})


def _model_labelled(workspace: Workspace, judged: dict[str, Query]) -> list[Query]:
    """The model grades only what people have not, so theirs fill the gaps."""
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for row in read_json_or(workspace.model_grades, {}).get("grades", []):
        grades[row["query"]][row["document_id"]] = row["grade"]
    return [
        Query(COLLECTED + text, text, own | (judged[key].grades if key in judged else {}))
        for text, own in grades.items()
        for key in [query_key(text)]
    ]


def _write(workspace: Workspace, findings: Findings) -> None:
    file = workspace.logs / "history.json"
    history = [*read_json_or(file, []), findings.trend_point()]
    write_json(file, history)
    write_json(workspace.drifted, findings.drifted_queries)
    write_json(workspace.logs / FINDINGS_FILE, asdict(findings))
    write_text(workspace.logs / REPORT_FILE, findings.html(history[-_TREND_POINTS:]))
