import json

import pytest
from replies import chat
from support import answering

from fewrank.judge.answers import parse_answer
from fewrank.judge.grader import CallBudget, Grader
from fewrank.judge.language_models import EndpointModel, LocalModel
from fewrank.judge.prompt import Prompt


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        *((text, 2) for text in ("2", "**2**", "Grade: 2/3", "Grade (0-3): 2", "`Grade: 2`")),
        *((text, 2) for text in ("Grade: 2 (relevant)", "Grade: `2`", "**Grade:** 2 out of 3")),
        *((text, 2) for text in ("It cites 3 cases. Grade 2.", "The grade is 2", "Grade:\n2.0")),
        ('```json\n{"reasoning": "Not grade: 3.", "Grade": "2"}\n```', 2),
        ("<think>Grade: 3? No.</think>Grade: 0", 0),
        ("Grade: 1\nIt does not deserve grade 3.", 1),
        ("Grade: 1\nThe top grade: 3 is for exact answers.", 1),
        *((text, None) for text in ("Grade: -1", "Grade: 4", "Grade: 1.5", "Grade: 2/10", "")),
        *(
            (text, None)
            for text in ("Grade: 1-2", "Grade: 1 or 2", "It cites 3", '{"grade": null}')
        ),
        ("It does not deserve grade 3.", None),
        ("<think>Perhaps. Grade: 3", None),
    ],
)
def test_an_answer_gives_the_grade_that_it_means_or_none(answer, grade):
    assert (parse_answer(answer, 3) or [None])[0] == grade


@pytest.mark.parametrize("says_which", [True, False])
@pytest.mark.parametrize("refused", ["temperature", "response_format"])
def test_a_setting_that_the_model_refuses_is_dropped_once(refused, says_which):
    bodies = []

    def answer(body):
        bodies.append(body)
        refusal = {"error": {"message": f"Unsupported: {refused if says_which else 'value'}"}}
        return (400, refusal) if refused in body else chat("1")

    with answering(answer) as url:
        model = EndpointModel(url, "m", reasons=True)
        assert model(Prompt("first", "p", 2)) == "1"
        asked = len(bodies)
        assert model(Prompt("second", "p", 2)) == "1" and len(bodies) == asked + 1
    schema = bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["grade"]["enum"] == [0, 1, 2]
    assert not says_which or len(bodies[-1]) == len(bodies[0]) - 1


def test_a_busy_server_is_waited_for_and_a_refusal_gives_its_reason(tmp_path):
    replies = [(429, {}), (408, {}), chat(json.dumps({"reasoning": "Close.", "grade": 1}))]
    with answering(
        lambda _: replies.pop(0) if replies else (400, {"error": "No such model"})
    ) as url:
        budget = CallBudget(calls_left=2)
        grader = Grader(EndpointModel(url, "m", reasons=True), 2, tmp_path / "cache", budget)
        assert grader("one", "p", []).reasoning == "Close." and grader("two", "p", []) is None
    assert budget.last_failure == "it answered 400: No such model"


def test_nothing_meant_for_openai_reaches_another_endpoint(monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret\nAuthorization: Bearer secret")
    monkeypatch.setenv("FEWRANK_ENDPOINT_KEY", "own")
    headers = []
    with answering(lambda _: chat("1"), headers) as url:
        EndpointModel(url, "m")(Prompt("q", "p", 2))
    assert headers[0]["authorization"] == "Bearer own" and "secret" not in str(headers[0])


def test_a_chat_model_gets_its_start_token_once(tiny_model, monkeypatch):
    import torch
    from transformers import AutoTokenizer, PretrainedConfig

    tokenizer, model, read = AutoTokenizer.from_pretrained(tiny_model), LocalModel("chat"), []
    tokenizer.chat_template = "{{ cls_token }}{{ messages[0].content }}"
    model._loaded = tokenizer, type("Model", (), {"config": PretrainedConfig()})
    chances = torch.zeros(1, len(tokenizer))
    monkeypatch.setattr(model, "_next_tokens", lambda ids, _: read.append(ids) or chances)
    model(Prompt("q", "p", 2))
    assert read[0].count(tokenizer.cls_token_id) == 1
