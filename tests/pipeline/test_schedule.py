import shutil

import httpx
import psutil
from support import (
    COOKING,
    answering,
    free_ports,
    read_csv,
    run_stages,
    serving,
    set_params,
    started,
    wait_for,
    write_csv,
)

from fewrank.models.ranker import Ranker


def test_a_scheduled_refresh_that_is_refused_raises_an_alarm(workspace):
    set_params(workspace, schedule={"refresh": "* * * * * */10", "monitor": None, "retrain": None})
    write_csv(workspace.raw / "documents.csv", read_csv(workspace.raw / "documents.csv")[:80])
    told, [port] = [], free_ports(1)
    with (
        answering(lambda body: told.append(body) or (200, {})) as webhook,
        started(workspace, "schedule", "--port", port, FEWRANK_WEBHOOK_URL=webhook),
    ):
        wait_for(lambda: told, 240)
    assert "--allow-deletions" in told[0]["text"]


def release_before_any_answer_was_found(workspace, monkeypatch):
    """Returns the judgments as they are to become.

    It ranks badly, since the sample has too few test queries to show a small gain.
    """
    for stage in ("ranker", "evaluate"):
        monkeypatch.setattr(f"fewrank.stages.{stage}.DEFAULT_RANKER", Ranker.linear({"length": 1}))
    rows, queries = (read_csv(workspace.raw / f"{x}.csv") for x in ("judgments", "queries"))
    tested = {query["id"] for query in queries if query["split"] == "test"}
    early = [row if row["query_id"] in tested else row | {"grade": 0} for row in rows]
    write_csv(workspace.raw / "judgments.csv", early)
    for folder in (workspace.releases, workspace.live_snapshot):
        shutil.rmtree(folder)
    run_stages(workspace, "ingest", "retriever", "whiten", "index", "ranker", "evaluate", "release")
    return rows


def test_from_shifted_queries_to_a_better_release_with_nobody_at_the_controls(
    workspace, monkeypatch
):
    judgments = release_before_any_answer_was_found(workspace, monkeypatch)
    set_params(workspace, schedule={"refresh": None, "monitor": "* * * * * */30", "retrain": None})
    told, [port] = [], free_ports(1)
    with (
        answering(lambda body: told.append(body) or (200, {})) as webhook,
        serving(workspace) as search,
    ):
        first = search.get("/health").json()["release"]
        for text in COOKING:
            search.get("/api/search", params={"q": text})
        with started(
            workspace, "schedule", "--port", port, FEWRANK_WEBHOOK_URL=webhook
        ) as scheduler:
            wait_for(lambda: told, 240)
            assert "queries find nothing good" in told[0]["text"]
            assert "retraining cannot help" in told[0]["text"] and not told[0]["retrain"]

            queued = search.get("/api/queue").json()[:4]
            assert all(each["query"] in COOKING for each in queued)
            for each in queued:
                grade = {"query": each["query"], "document_id": each["id"], "grade": 0}
                search.post("/api/judgments", json=grade).raise_for_status()
            write_csv(workspace.raw / "judgments.csv", judgments)
            wait_for(lambda: told[1:], 240)
            assert told[1]["retrain"]
            wait_for(lambda: search.get("/health").json()["release"] != first, 1200)
            answer = search.get(
                "/api/search", params={"q": read_csv(workspace.raw / "queries.csv")[0]["text"]}
            )
            assert answer.json() and answer.headers["X-Fewrank-Release"] != first

            with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False) as prefect:
                assert prefect.post("/artifacts/filter").status_code == 401
                prefect.auth = tuple((workspace.logs / "prefect/password").read_text().split(":"))
                verdicts = {"artifacts": {"key": {"any_": ["verdict"]}}}
                [verdict] = wait_for(
                    lambda: prefect.post("/artifacts/filter", json=verdicts).json()
                )
                assert "was promoted" in verdict["data"]
                assert "changed by +" in verdict["data"]
                assert len(prefect.post("/deployments/filter").json()) == 3
            children = scheduler.children(recursive=True)
    _, left = psutil.wait_procs(children, timeout=20)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
    assert len(told) == 2
