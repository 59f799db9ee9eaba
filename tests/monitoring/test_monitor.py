import json

import numpy as np
import pandas as pd
from support import COOKING, log_queries, read_csv, set_params, write_csv
from support import fewrank as fewrank_command

import fewrank
from fewrank.activity.collected import add_grade
from fewrank.activity.queries import QueryLog
from fewrank.evaluation.reference import Reference
from fewrank.jobs.alarm import RETRAIN, respond, start_cool_down
from fewrank.jobs.current_judgments import asked_queries
from fewrank.jobs.monitor import monitor
from fewrank.jobs.team import Team
from fewrank.monitoring.drift import measure_drift
from fewrank.params import Params, load_params
from fewrank.pipeline.late_runs import is_still_needed
from fewrank.stages.refresh import refresh

HOSTILE = "</script><script>alert(1)</script>"


def alarms(findings):
    return {check.signal for check in findings.checks if check.alarm}


def test_too_little_data_is_never_healthy_and_usual_queries_are(workspace):
    told = fewrank_command(workspace, "monitor", "--json", check=False)
    assert (told.returncode, json.loads(told.stdout)["verdict"]) == (4, "too little data")
    log_queries(workspace, COOKING[:3] * 30)
    assert monitor(workspace, Params()).verdict == "too little data"
    for file in workspace.logs.glob("queries.sqlite*"):
        file.unlink()
    log_queries(workspace, [row["text"] for row in read_csv(workspace.raw / "queries.csv")][::2])
    findings = monitor(workspace, Params())
    assert findings.verdict == "healthy"
    assert findings.relevance["replayed"] == findings.relevance["reference"]


def test_queries_from_another_field_alarm_and_go_first_in_the_queue(workspace):
    log_queries(workspace, [row["text"] for row in read_csv(workspace.raw / "queries.csv")][:30])
    log_queries(workspace, [*COOKING[:30], f"soup {HOSTILE}"])
    findings = monitor(workspace, Params())
    assert "query_likeness" in alarms(findings)
    asked = asked_queries(workspace, Team(workspace, Params()), QueryLog(workspace.logs, 1))
    assert next(iter(asked.values())).text in findings.drifted_queries
    page = (workspace.logs / "monitor.html").read_text()
    assert "&lt;script&gt;alert" in page and "<script" not in page and "://" not in page
    assert list(workspace.logs.glob("evidently/*/snapshots/*.json"))

    response = respond(workspace, Params(), drifted=19)
    assert not (response.retrain or response.start) and "cannot help" in response.message
    add_grade(workspace.collected, COOKING[0], "C-0001", 0)
    assert respond(workspace, Params(), 19).start
    start_cool_down(workspace, RETRAIN)
    assert not respond(workspace, Params(), 19).start


def test_lost_documents_strange_documents_and_bad_grades_each_alarm(workspace):
    live, judgments = fewrank.open(workspace.root), read_csv(workspace.raw / "judgments.csv")
    lost = sorted({row["document_id"] for row in judgments if row["grade"] != "0"})
    # A quarter stays. With half, 18 test queries give a p-value too near the bound.
    del lost[::4]
    rows = [row for row in read_csv(workspace.raw / "documents.csv") if row["id"] not in lost]
    write_csv(workspace.raw / "documents.csv", rows + [{"id": x, "text": x} for x in COOKING])
    refresh(workspace, Params(), allow_deletions=True)
    for number in range(20):
        for result in live.search(f"question {number}", 5):
            add_grade(workspace.collected, f"question {number}", result.id, 0)
    # The check of newly judged queries takes 20 to compare them with.
    [file] = workspace.releases.glob("*/reference.json")
    tested = Reference.load(file)
    twice = {name: values * 2 for name, values in tested.scores.items()}
    Reference(tested.queries * 2, twice, tested.trained).save(file)
    set_params(workspace, monitor={"false_alarms": 0.1})
    findings = monitor(workspace, load_params(workspace.params))
    assert {"replayed_ndcg_at_10", "document_likeness", "ndcg_at_10"} <= alarms(findings)
    assert findings.relevance["human"] == {
        "queries": 20,
        "success_at_5": 0,
        "precision_at_5": 0,
        "ndcg_at_10": 0,
    }
    assert findings.worsened_queries


def test_constant_and_empty_columns_break_nothing_and_text_never_reaches_evidently():
    before = pd.DataFrame(
        {"same": 1.0, "empty": np.nan, "theme": ["a"] * 50, "gaps": [0.0, 1, np.nan, 1, 0] * 10}
    )
    drift = measure_drift(before, before.assign(theme=HOSTILE), threshold=0.01)
    assert drift.p_values == {"same": 1.0, "theme": 0.0, "gaps": 1.0}
    assert "alert(1)" not in drift.snapshot.dumps()


def test_of_several_late_runs_only_one_catches_up(workspace):
    assert [is_still_needed(workspace, "monitor", due) for due in (100, 200, 300)] == [
        True,
        False,
        False,
    ]
    assert is_still_needed(workspace, "refresh", 100) and is_still_needed(
        workspace, "monitor", 10**10
    )
