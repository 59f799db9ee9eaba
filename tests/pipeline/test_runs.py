import json
import re
import shutil

import pytest
from isolated import DEFAULT_ENCODER, ENCODER, RERANKER
from ruamel.yaml import YAML
from support import (
    ROOT,
    TEXTS,
    command,
    fewrank,
    fewrank_json,
    quick_workspace,
    read_csv,
    release_equal_models,
    repro,
    run_stages,
    set_params,
    write_csv,
)

from fewrank import open as open_workspace
from fewrank.errors import ReleaseError, WorkspaceError
from fewrank.evaluation.steps import Step
from fewrank.models.network import ModelCard
from fewrank.pipeline import fingerprints
from fewrank.pipeline.dag import only_run, stage_names
from fewrank.releases.registry import read_state
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import STAGES, Artifacts
from fewrank.storage import read_json
from fewrank.workspace import Workspace


def commit(workspace):
    command(workspace.root, "git", "add", "--all")
    command(workspace.root, "git", "commit", "--message", "Run")


def test_the_flow_takes_its_stages_from_dvc_yaml(workspace):
    order = stage_names(workspace)
    assert sorted(order) == sorted(STAGES) and order[:4] == list(STAGES[:4])
    assert order[-4:] == ["index", "ranker", "evaluate", "release"]
    yaml, file = YAML(), workspace.root / "dvc.yaml"
    graph = yaml.load(file)
    graph["stages"] = {"announce": {"cmd": "true", "deps": ["artifacts/live"]}, **graph["stages"]}
    yaml.dump(graph, file)
    assert stage_names(workspace)[-2:] == ["release", "announce"]


def test_no_training_stage_can_see_test_data(workspace, monkeypatch):
    stages = YAML().load(ROOT / "dvc.yaml")["stages"]
    for name in STAGES[STAGES.index("base") : STAGES.index("evaluate")]:
        assert not [d for d in stages[name]["deps"] if "test" in d or d.endswith(("data", "raw"))]
    rows = read_csv(workspace.raw / "labels.csv")
    rows = [row | {"split": "train" if number % 9 else "test"} for number, row in enumerate(rows)]
    write_csv(
        workspace.raw / "labels.csv",
        [row | {"label": "secret"} if row["split"] == "test" else row for row in rows],
    )
    set_params(workspace, themes={"steps": 0}, retriever={"steps": 0})
    run_stages(workspace, "ingest")
    for file in [
        *workspace.artifacts.glob("data/test_*"),
        *workspace.artifacts.glob("data/grades*"),
    ]:
        file.unlink()
    themes, signals = set(), Searcher.signals

    def watched(searcher, shortlist):
        themes.update(entry.theme for entry in shortlist.candidates.entries)
        return signals(searcher, shortlist)

    monkeypatch.setattr(Searcher, "signals", watched)
    run_stages(workspace, *STAGES[STAGES.index("themes") : STAGES.index("evaluate")])
    assert len(themes) == 12 and "secret" not in themes
    assert "secret" in (workspace.artifacts / "data/documents.jsonl").read_text()


def test_tuning_on_the_sample_is_kept_and_reaches_dvc_metrics_and_plots(trained):
    assert list(trained.artifacts.glob("retriever/folds/*/held_out.json"))
    shown = json.loads(command(trained.root, "dvc", "metrics", "show", "--json").stdout)
    metrics = shown[""]["data"]["reports/metrics.json"]["data"]
    score = metrics["candidate"]["ndcg_at_10"]
    assert score > metrics["untuned_encoder"]["ndcg_at_10"]
    report, live = (trained.reports / "report.html").read_text(), read_state(trained).releases[0]
    assert f"<b>{score * 100:.1f}</b>" in report
    assert f"{live.name.capitalize()} is live. Its ranking scores {score * 100:.1f} out" in report
    assert report == (trained.releases / live.id / "report.html").read_text()
    plots = json.loads(command(trained.root, "dvc", "plots", "show", "--json").stdout)["data"]
    assert set(plots) == {"systems", "learning_curve"}
    assert str(score) in json.dumps(plots["systems"])


def test_only_what_a_change_affects_is_rerun(workspace):
    idle = fewrank(workspace, "run")
    assert "Nothing changed." in idle.stdout and "up to date" not in idle.stderr
    assert repro(workspace) == []
    set_params(workspace, report={"max_queries": 9})
    assert repro(workspace) == ["evaluate", "release"]


def test_a_run_says_where_it_is_and_ends_with_the_verdict(workspace):
    set_params(workspace, report={"max_queries": 9})
    done = fewrank(workspace, "run")
    assert "Stage 11 of 12: evaluate\n" in done.stderr
    assert all(
        re.match(r"Stage \d+ of 12: |  \w[\w ]*: |Note: ", x) for x in done.stderr.splitlines()
    )
    outcome, standing, next_step, report = done.stdout.splitlines()
    assert "live already" in outcome and standing.startswith("Release 1 (")
    assert next_step.endswith("there are 9.") and report.endswith("report.html")
    assert f"UTC: {outcome}" in fewrank(workspace, "status").stdout


def test_editing_code_changes_the_fingerprint_of_the_stages_that_use_it(tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "src/fewrank", tmp_path / "fewrank")
    monkeypatch.setattr(fingerprints, "_PACKAGE", package)

    def affected_by(file):
        before = {stage: fingerprints.code_fingerprint(f"stages.{stage}") for stage in STAGES[1:]}
        (package / file).write_text((package / file).read_text() + "\n")
        return [
            s for s, old in before.items() if fingerprints.code_fingerprint(f"stages.{s}") != old
        ]

    assert affected_by("training/loop.py") == ["themes", "retriever"]
    assert affected_by("evaluation/report.html") == ["evaluate"]
    assert affected_by("evaluation/verdict.html") == ["release"]
    assert affected_by("cli/query.py") == []
    assert affected_by("training/retriever/__init__.py") == ["retriever"]
    (package / "stages/base.py").write_text("import fewrank.cli.output")
    fingerprints._imports.cache_clear()
    assert affected_by("cli/output.py") == ["base"]


def test_bad_data_stops_the_run_and_nothing_live_changes(workspace):
    before = read_state(workspace), fewrank_json(workspace, "search", "deposit")
    rows = read_csv(workspace.raw / "documents.csv")
    write_csv(
        workspace.raw / "documents.csv", [row | {"text": ""} for row in rows[:60]] + rows[60:]
    )
    failed = fewrank(workspace, "run", check=False)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert "60 of 240 rows are bad" in failed.stderr
    first = read_csv(workspace.reports / "bad_rows.csv")[0]
    assert first == {"file": "documents.csv", "line": "2", "reason": "empty text"}
    assert (read_state(workspace), fewrank_json(workspace, "search", "deposit")) == before


def test_a_second_run_at_once_is_refused(trained):
    with only_run(trained), pytest.raises(WorkspaceError, match="Another run"), only_run(trained):
        pass


def test_an_experiment_is_measured_and_never_goes_live(workspace):
    commit(workspace)
    before = read_state(workspace)
    command(workspace.root, "dvc", "exp", "run", "--name", "few", "-S", "report.max_queries=9")
    assert "few" in command(workspace.root, "dvc", "exp", "list").stdout
    assert "On 9 test queries" in (workspace.reports / "report.html").read_text()
    assert "experiment" in read_json(workspace.verdict)["message"]
    assert read_state(workspace) == before
    assert repro(workspace) == ["release"]


def test_a_fresh_clone_serves_after_dvc_pull_and_follows_later_pushes(workspace, tmp_path):
    def publish():
        commit(workspace)
        command(workspace.root, "dvc", "push")

    command(workspace.root, "dvc", "remote", "add", "--default", "shelf", tmp_path / "remote")
    publish()
    command(tmp_path, "git", "clone", workspace.root, "clone")
    clone = Workspace.at(tmp_path / "clone")
    command(clone.root, "dvc", "pull")
    for request in (["search", "deposit"], ["classify", "unpaid overtime"], ["status"]):
        assert fewrank_json(clone, *request) == fewrank_json(workspace, *request)
    assert repro(clone) == []

    set_params(workspace, index={"exact_up_to": 10})
    repro(workspace)
    publish()
    command(clone.root, "git", "pull")
    command(clone.root, "dvc", "pull")
    assert read_state(clone) == read_state(workspace)
    assert list(clone.releases.glob("*/index-*/vectors.usearch"))

    set_params(workspace, release={"tolerance": 1.0})
    assert release_equal_models(workspace)["promoted"]
    with (workspace.raw / "documents.csv").open("a") as stream:
        stream.write("new,,A zeppelin crashed.,2031-01-01,,\n")
    for change in ("refresh", "rollback"):
        fewrank(workspace, change)
        publish()
        command(clone.root, "git", "pull")
        command(clone.root, "dvc", "pull")
        assert read_state(clone).live == read_state(workspace).live
        assert open_workspace(clone.root).search("zeppelin")[0].id == "new"
    fewrank(clone, "refresh")
    assert not command(clone.root, "git", "status", "--short", "dvc.lock").stdout


WATCH_CONNECTIONS = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        address = arguments[1] if event == "socket.connect" else arguments
        with open(os.environ["CONNECTIONS"], "a") as log:
            print(address[0], file=log)

sys.addaudithook(note)
"""


def test_documents_alone_give_the_default_search_with_no_connection_off_the_machine(
    tiny_model, reranker, tmp_path, monkeypatch
):
    workspace = quick_workspace(tmp_path / "w", tiny_model, sample=False)
    set_params(workspace, models={"encoder": "auto", "reranker": "auto"})
    write_csv(workspace.raw / "documents.csv", [{"id": n, "text": t} for n, t in enumerate(TEXTS)])
    (tmp_path / "sitecustomize.py").write_text(WATCH_CONNECTIONS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CONNECTIONS", str(tmp_path / "connections"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    # The user's own Prefect, whose server is nowhere, must be left alone.
    (own := tmp_path / "prefect").mkdir()
    profile = 'active = "team"\n[profiles.team]\nPREFECT_API_URL = "http://127.0.0.1:9/api"\n'
    (own / "profiles.toml").write_text(profile)
    monkeypatch.setenv("PREFECT_HOME", str(own))
    commands = (["run"], ["search", "timber"], ["monitor"])
    (tmp_path / ".env").write_text("PREFECT_API_URL=http://127.0.0.1:9/api")
    done = [fewrank(workspace, *each, check=False) for each in commands]
    assert [each.returncode for each in done] == [0, 0, 4] and "ERROR" not in done[0].stderr
    assert [file.name for file in own.iterdir()] == ["profiles.toml"]
    hosts = {x.removeprefix("b").strip("'") for x in (tmp_path / "connections").read_text().split()}
    assert "127.0.0.1" in hosts and hosts <= {"127.0.0.1", "localhost", "::1"}
    live = open_workspace(workspace.root)
    best = live.explain("late timber")[0]
    assert best.result.id == "2" and {"keywords", "meaning", "feedback"} <= set(best.parts)
    with pytest.raises(ReleaseError, match="without labels"):
        live.classify("late timber")


def test_labels_alone_give_a_classifier(tiny_model, tmp_path):
    workspace = quick_workspace(tmp_path / "w", tiny_model, sample=False)
    (workspace.raw / "labels.csv").write_text(
        "text,label,split\nrent is overdue,Housing,\nevicted from my flat,Housing,\n"
        "sacked by my employer,Work,\nmy employer sacked me,Work,test\n"
    )
    assert run_stages(workspace)["promoted"]
    assert read_json(workspace.reports / "metrics.json")["themes"]["theme_accuracy"] == 1.0
    live = open_workspace(workspace.root)
    assert [each.label for each in live.classify(["employer", "flat rent"])] == ["Work", "Housing"]
    with pytest.raises(ReleaseError, match="without documents"):
        live.search("rent")


@pytest.mark.parametrize(
    ("limit", "name"), [(10**9, "small-english-r2"), (1000, "30m-english"), (None, "all-MiniLM")]
)
def test_the_default_encoder_follows_the_size_of_the_corpus(tmp_path, monkeypatch, limit, name):
    def refuse(model, *_):
        raise LookupError(model.source)

    workspace = quick_workspace(tmp_path / "w", "auto")
    if limit is None:
        for table in workspace.raw.iterdir():
            table.unlink()
        labels = [{"text": text, "label": f"t{at % 2}"} for at, text in enumerate(TEXTS)]
        write_csv(workspace.raw / "labels.csv", labels)
    monkeypatch.setattr("fewrank.models.defaults._LARGE_CORPUS_BYTES", limit)
    monkeypatch.setattr("fewrank.stages.pretrained.Pretrained.save", refuse)
    with pytest.raises(LookupError, match=name):
        run_stages(workspace, "ingest", "base")


def test_a_named_reranker_is_used_without_judgments_up_to_the_depth_allowed(tiny_model, tmp_path):
    workspace = quick_workspace(tmp_path / "w", tiny_model, sample=False)
    set_params(workspace, models={"reranker": RERANKER}, ranker={"max_rerank_depth": 2})
    write_csv(workspace.raw / "documents.csv", [{"id": n, "text": t} for n, t in enumerate(TEXTS)])
    run_stages(workspace)
    found = open_workspace(workspace.root).explain("late timber")
    assert ["reranker" in each.parts for each in found[:3]] == [True, True, False]


def test_by_default_the_classifier_and_the_search_have_an_encoder_each(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "fewrank.stages.retriever.validate_step", lambda name, *_: Step(name, True, "")
    )
    workspace = quick_workspace(tmp_path / "w", "auto")
    set_params(workspace, themes={"steps": 2}, retriever={"steps": 0})
    run_stages(workspace, "ingest", "base", "themes", "hallucinate", "classifier", "retriever")
    artifacts = Artifacts(workspace)
    folders = artifacts.base_encoder, artifacts.themed_search_encoder, artifacts.classifier
    base, themed, classifier = map(ModelCard.load, folders)
    assert base.source == themed.source == DEFAULT_ENCODER and base != themed
    assert classifier.source == ENCODER and classifier != ModelCard.load(artifacts.theme_base)
