import json

import numpy as np
import pandas as pd
import pytest
from support import COOKING, log_queries, read_csv, run_stages, serving, set_params, write_csv
from support import fewrank as fewrank_command

import fewrank
from fewrank.activity.collected import add_grade
from fewrank.activity.queries import QueryLog
from fewrank.errors import DataError
from fewrank.evaluation.reference import Reference
from fewrank.jobs.alarm import RETRAIN, respond, start_cool_down
from fewrank.jobs.current_judgments import asked_queries
from fewrank.jobs.monitor import monitor
from fewrank.jobs.team import Team
from fewrank.monitoring.drift import measure_drift
from fewrank.params import Params, load_params
from fewrank.pipeline.late_runs import is_still_needed
from fewrank.stages.refresh import refresh
from fewrank.storage import read_json, write_json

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
    checked, unchecked = findings.message.split("Not checked:")
    assert "30 recent queries" in checked and "new grades" in unchecked and "server" in unchecked
    assert findings.relevance["replayed"] == findings.relevance["reference"]


def test_queries_from_another_field_alarm_and_go_first_in_the_queue(workspace):
    log_queries(workspace, [row["text"] for row in read_csv(workspace.raw / "queries.csv")][:30])
    log_queries(workspace, [*COOKING[:30], f"soup {HOSTILE}"])
    findings = monitor(workspace, Params())
    assert "weak_results" in alarms(findings)
    missing = {text for x in findings.subjects if x.need == "documents" for text in x.queries}
    assert len(missing & {*COOKING}) > 20 and missing.isdisjoint(own_queries(workspace))
    asked = asked_queries(workspace, Team(workspace, Params()), QueryLog(workspace.logs, 1))
    assert next(iter(asked.values())).text in findings.drifted_queries
    page = (workspace.logs / "monitor.html").read_text()
    assert (
        "&lt;script&gt;alert" in page
        and "<script" not in page
        and page.count("://") == page.count("/#queue")
    )
    assert list(workspace.logs.glob("evidently/*/snapshots/*.json"))

    response = respond(workspace, Params(), drifted=19)
    assert not (response.retrain or response.start) and "cannot help" in response.message
    add_grade(workspace.collected, COOKING[0], "C-0001", 0)
    assert respond(workspace, Params(), 19).start
    start_cool_down(workspace, RETRAIN)
    assert not respond(workspace, Params(), 19).start


def test_lost_documents_and_bad_grades_alarm_and_strange_documents_are_noted(workspace):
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
    assert {"replayed_ndcg_at_10", "lost_answers", "ndcg_at_10"} <= alarms(findings)
    assert "document_likeness" in {check.signal for check in findings.checks if check.note}
    assert findings.relevance["human"] == {
        "queries": 20,
        "success_at_5": 0,
        "precision_at_5": 0,
        "ndcg_at_10": 0,
    }
    assert findings.worsened_queries


def own_queries(workspace):
    return [row["text"] for row in read_csv(workspace.raw / "queries.csv")]


def test_searches_that_all_find_nothing_alarm_with_no_earlier_traffic(workspace):
    with serving(workspace) as client:
        for text in own_queries(workspace)[:40]:
            assert not client.get("/api/search", params={"q": text, "filter": "id=none"}).json()
    findings = monitor(workspace, Params())
    assert alarms(findings) == {"mostly_empty"} and "nothing at all (100%)" in findings.message
    assert {x.signal: x.now for x in findings.checks}["server_errors"] == 0


@pytest.mark.parametrize("wording", ["{}", "{} under the old rules"], ids=["known", "new"])
def test_queries_whose_first_results_were_all_graded_0_alarm(workspace, wording):
    live = fewrank.open(workspace.root)
    for text in map(wording.format, own_queries(workspace)[:15]):
        for result in live.current().searcher.measured().search(text, 5):
            add_grade(workspace.collected, text, result.id, 0)
    findings = monitor(workspace, Params())
    assert alarms(findings) == {"mostly_unanswered"}
    assert sum(len(x.queries) for x in findings.subjects if x.need == "grades") > 10


@pytest.mark.parametrize(("strangers", "verdict"), [(0, "healthy"), (20, "alarm")])
def test_longer_queries_are_a_note_and_a_third_from_another_field_an_alarm(
    workspace, strangers, verdict
):
    longer = [f"I would like to know this, please: {text}" for text in own_queries(workspace)]
    log_queries(workspace, [*longer[:40], *COOKING[:strangers]])
    findings = monitor(workspace, Params())
    assert findings.verdict == verdict
    assert strangers or "no sign of harm: queries are longer" in findings.message
    assert len({*findings.drifted_queries} & {*COOKING}) >= 0.8 * strangers


def test_failing_and_slow_answers_alarm_but_a_few_do_not(workspace):
    log = QueryLog(workspace.logs, keep_days=1)
    for status, seconds in [(200, 0.1)] * 20 + [(400, 0.1)] * 5 + [(503, 0.1), (200, 9)] * 2:
        log.add_request(status, seconds)
    assert not alarms(monitor(workspace, Params()))
    log.add_request(500, 9)
    assert alarms(monitor(workspace, Params())) == {"server_errors", "slow_answers"}


def test_a_failed_or_overdue_refresh_alarms_until_one_succeeds(workspace):
    file, impatient = workspace.raw / "documents.csv", Params(monitor={"overdue_hours": 1e-9})
    rows = read_csv(file)
    assert not alarms(monitor(workspace, impatient))
    write_csv(file, rows[:50])
    with pytest.raises(DataError):
        refresh(workspace, Params())
    assert alarms(monitor(workspace, Params())) == {"failed_refresh"}
    assert "It failed. 190 of" in fewrank_command(workspace, "status").stdout
    assert alarms(monitor(workspace, impatient)) == {"failed_refresh", "overdue_refresh"}
    write_csv(file, [*rows, {**rows[0], "id": "new"}])
    refresh(workspace, Params())
    assert not alarms(monitor(workspace, impatient))


def test_the_third_rejection_in_a_row_alarms(workspace):
    recipe = workspace.artifacts / "ranker/ranking/recipe.json"
    usual, found = read_json(recipe), []
    for weight in (0.1, 0.2, 0.3):
        write_json(recipe, usual | {"vector_weight": 0, "rerank_weight": weight})
        assert not run_stages(workspace, "release")["promoted"]
        found.append(alarms(monitor(workspace, Params())))
    write_json(recipe, usual)
    run_stages(workspace, "release")
    assert [*found, alarms(monitor(workspace, Params()))] == [
        set(),
        set(),
        {"rejected_runs"},
        set(),
    ]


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
