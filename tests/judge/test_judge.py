import json
import re
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from isolated import LANGUAGE_MODEL
from replies import chat, tokens
from support import answering, log_queries, read_csv, set_params

from fewrank.errors import ModelError, ParamsError
from fewrank.jobs.judge import judge
from fewrank.jobs.monitor import monitor
from fewrank.judge.answers import Answer, read_reply
from fewrank.judge.calibration import Calibration
from fewrank.judge.demonstrations import Demonstration, Evolution
from fewrank.judge.grader import CallBudget, Grader, OutOfCalls
from fewrank.judge.language_models import EndpointModel, LocalModel
from fewrank.judge.prompt import as_text
from fewrank.judge.queue import AskedQuery, answers_of_similar, wanted_grades
from fewrank.judge.selection import agreement
from fewrank.models import endpoint
from fewrank.params import load_params
from fewrank.storage import read_json


def shown(query, output=1):
    return Demonstration({"query": query, "passage": "p"}, output)


def top(evolution):
    return sorted((x.inputs["query"], x.output) for x in evolution.shown(evolution.options[-1]))


def test_a_new_option_is_made_whenever_the_top_changes(tmp_path):
    evolution = Evolution(max_num=2)
    assert not evolution.evolve([(shown("wrong"), 0.3)])
    assert evolution.evolve([(shown("a"), 0.8)])
    assert evolution.evolve([(shown("a", 2), 0.9), (shown("b"), 0.8)])
    assert top(evolution) == [("a", 2), ("b", 1)]
    assert not evolution.evolve([(shown("a", 0), 0.9), (shown("c"), 0.75)])
    assert evolution.evolve([(shown("d"), 0.8)]) and top(evolution) == [("a", 2), ("d", 1)]
    assert evolution.options[0] == [] and len(evolution.options) == 4
    evolution.disable_evolve = True
    evolution.save(tmp_path / "saved.json")
    loaded = Evolution.load(tmp_path / "saved.json")
    assert loaded == evolution and not loaded.evolve([(shown("e"), 1.0)])


def test_duplicates_and_the_users_own_demonstrations():
    evolution = Evolution(max_num=2, allow_duplicate=True)
    for output, score in enumerate((0.8, 0.9, 1.0)):
        evolution.evolve([(shown("a", output), score)])
    assert top(evolution) == [("a", 1), ("a", 2)]
    assert [len(evolution.user_options([*map(shown, x)])) for x in ("", "a", "abc")] == [0, 1, 3]


def test_a_failure_is_counted_and_never_becomes_a_grade(tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(endpoint, "RETRIES", 1)
    replies = {
        "slow": lambda: time.sleep(1) or chat("1"),
        "busy": lambda: (429, {}),
        "vague": lambda: chat("Between 1 and 2"),
        "high": lambda: chat("Grade: 7"),
        "fine": lambda: chat("It cites 3 cases.\n**Grade: 2**"),
        "key": lambda: (401, {}),
    }
    with answering(
        lambda body: replies[re.search('Query: "(.*)"', body["messages"][0]["content"])[1]]()
    ) as url:
        budget = CallBudget(calls_left=6)
        grader = Grader(EndpointModel(url, "m", reasons=True), 2, tmp_path / "cache", budget)
        assert [grader(query, "p", []) for query in ("slow", "busy", "vague", "high")] == [None] * 4
        assert grader("fine", "p", []) == Answer(2, "It cites 3 cases.")
        with pytest.raises(ModelError, match="FEWRANK_ENDPOINT_KEY"):
            grader("key", "p", [])
        assert grader("fine", "p", []).grade == 2
        with pytest.raises(OutOfCalls):
            grader("busy", "p", [])
    assert budget.counts == {"calls": 6, "time-outs": 1, "rate limits": 1, "unparsable answers": 2}


def test_agreement_is_weighted_kappa():
    from sklearn.metrics import cohen_kappa_score

    people, model = [0, 0, 1, 2, 2, 1], [0, 1, 1, 2, 0, 2]
    answered = [(grade, Answer(found)) for grade, found in zip(people, model, strict=True)]
    expected = cohen_kappa_score(people, model, weights="quadratic")
    assert agreement(answered, Calibration()) == pytest.approx(expected)
    assert agreement([*answered, (0, None), (1, None)], Calibration()) == pytest.approx(
        expected * 6 / 8
    )


def test_a_local_model_gives_the_probability_of_each_grade():
    model = LocalModel(LANGUAGE_MODEL)
    for score in (0, 2, 3):
        asked = [{"role": "user", "content": f"The score is {score}. What is the score?"}]
        reply = model(SimpleNamespace(top_grade=4, messages=Mock(return_value=asked)))
        assert read_reply(reply, 4).grade == score and sum(reply) == pytest.approx(1)


def test_the_queue_prefers_top_ranks_disagreements_and_drifted_queries():
    def order(*wanted):
        return [x.document_id for x in sorted(wanted, key=lambda each: -each.worth)]

    assert order(*wanted_grades(AskedQuery("q", {"a": 1}), "abcd", "abcx")) == ["d", "b", "c", "x"]
    usual, drifted = (wanted_grades(AskedQuery("q", {}, drifted=x == "y"), x, x) for x in "xy")
    assert order(*usual, *drifted) == ["y", "x"]


def test_the_queue_offers_the_answers_of_similar_queries_below_the_top_results():
    subject = AskedQuery("q", {"judged": 0})
    near, far = AskedQuery("", {"a": 1, "judged": 2, "wrong": 0}), AskedQuery("", {"b": 2})
    voted = answers_of_similar(subject, [(0.5, far), (0.9, near)])
    wanted = sorted(wanted_grades(subject, ["top"], ["top"], voted), key=lambda x: -x.worth)
    assert [x.document_id for x in wanted] == ["top", "a", "b"] and "similar" in wanted[1].reason


def test_only_a_model_that_agrees_with_people_grades_and_only_for_monitoring(workspace):
    with pytest.raises(ParamsError, match="The judge is off"):
        judge(workspace, load_params(workspace.params))
    queries = {row["id"]: row["text"] for row in read_csv(workspace.raw / "queries.csv")}
    texts = {row["id"]: row["text"] for row in read_csv(workspace.raw / "documents.csv")}
    graded = [
        (queries[x["query_id"]], texts[x["document_id"]], x["grade"])
        for x in read_csv(workspace.raw / "judgments.csv")
    ]

    def answer(body):
        """The strong model is always right, and the cheap one only after its demonstrations."""
        prompt = as_text(body["messages"])
        query, passage = (
            json.loads(re.findall(f"{x}: (.*)", prompt)[-1]) for x in ("Query", "Passage")
        )
        if body["model"] == "cheap" and "As the strong one says" not in prompt:
            return chat("1")
        grade = next((x for asked, text, x in graded if asked == query and passage in text), 0)
        if body["model"] == "generous":
            return tokens({"2": 0.9 + int(grade) / 50, "1": 0.1 - int(grade) / 50})
        return chat(f"As the {body['model']} one says.\nGrade: {grade}")

    def judged(**settings):
        set_params(workspace, judge={"endpoint": url, "model": "cheap", **settings})
        return judge(workspace, load_params(workspace.params))

    log_queries(workspace, ["worn carpets", "late timber"])
    with answering(answer) as url:
        untaught = judged(rounds=0)
        assert (untaught.agreement, untaught.trusted, untaught.graded) == (0, False, 0)
        assert "max_calls" in judged(teacher="strong", rounds=1, max_calls=20).stopped
        taught = judged(teacher=None, max_calls=1000)
        assert (taught.agreement, taught.demonstrations, taught.graded) == (1, 2, 10)
        assert judged().counts == {}
        log_queries(workspace, ["a wind farm"])
        assert judged(max_calls=0).stopped
        written = read_json(workspace.model_grades)["grades"]
        # It would write 2 for everything, but its probabilities follow people's grades.
        assert judged(model="generous", max_calls=1000).agreement == 1
    calibrated = read_json(workspace.model_grades)["grades"]
    assert {x["grade"] for x in calibrated} == {x["grade"] for x in written} != {2}
    assert read_json(workspace.model_grades)["kind"] == "model-labelled"
    assert not workspace.collected.exists()
    relevance = monitor(workspace, load_params(workspace.params)).relevance
    assert relevance["model"]["queries"] == 3 and "human" not in relevance


@pytest.mark.parametrize("unrelated", [0.1, 0.75])
def test_one_similar_query_outvotes_many_unrelated_ones_with_any_encoder(unrelated):
    others = [(unrelated, AskedQuery("", {"popular": 1}))] * 10 + [(0.9, AskedQuery("", {"a": 1}))]
    assert answers_of_similar(AskedQuery("q", {}), others)[0] == "a"
