import sqlite3

import pytest
from replies import chat, tokens
from support import answering

from fewrank.judge.answers import Answer
from fewrank.judge.calibration import Calibration
from fewrank.judge.demonstrations import Demonstration
from fewrank.judge.grader import CallBudget, Grader
from fewrank.judge.language_models import EndpointModel
from fewrank.judge.prompt import Prompt, as_text

WRITTEN = chat("Close.\nGrade: 1")


def graded(tmp_path, offer, queries, top_grade=2):
    """The answers, and whether each request asked for probabilities."""
    asked = []

    def answer(body):
        asked.append("logprobs" in body or "top_logprobs" in body)
        return offer(body) if asked[-1] else WRITTEN

    with answering(answer) as url:
        grader = Grader(EndpointModel(url, "m"), top_grade, tmp_path / "cache", CallBudget(9))
        return [grader(query, "p", []) for query in queries], asked


def test_the_expected_grade_is_read_from_probabilities_and_cached(tmp_path):
    reply = tokens({" ": 0.9, "0": 0.1}, {"2": 0.4, " 2": 0.1, "1": 0.2, "0": 0.1, "7": 0.2})
    (first, again), asked = graded(tmp_path, lambda _: reply, "aa")
    assert first == again == Answer(2, None, pytest.approx((0.2 + 2 * 0.5) / 0.8))
    assert asked == [True]


@pytest.mark.parametrize(
    "reply",
    [
        WRITTEN,
        (400, {"error": {"message": "logprobs are not supported"}}),
        (403, {"error": {"message": "You may not request logprobs from this model"}}),
        tokens({"<think>": 0.9, "2": 0.1}, {"2": 1}),
        tokens({"7": 0.9, "2": 0.1}),
        tokens(),
    ],
    ids=["ignored", "refused", "forbidden", "thinking", "off the scale", "empty"],
)
def test_without_probabilities_the_text_is_read_and_they_are_soon_given_up(tmp_path, reply):
    answers, asked = graded(tmp_path, lambda _: reply, "abcde")
    assert answers == [Answer(1, "Close.")] * 5
    assert asked[0] and asked[-3:] == [False] * 3


def test_odd_replies_and_failures_do_not_end_the_use_of_probabilities(tmp_path):
    def offer(body):
        prompt = body["messages"][0]["content"]
        if '"broken' in prompt:
            return 413, {}
        return tokens({"The" if '"odd' in prompt else "2": 1})

    queries = ["odd 1", "odd 2", "broken", "a", "odd 3", "b"]
    answers, _ = graded(tmp_path, offer, queries)
    assert [x and (x.grade, x.expected) for x in answers] == [
        (1, None), (1, None), None, (2, 2), (1, None), (2, 2),
    ]  # fmt: skip


def test_grades_of_two_digits_are_read_from_the_text(tmp_path):
    assert graded(tmp_path, lambda _: tokens({"1": 1}, {"0": 1}), "a", top_grade=10)[1] == [False]


def test_a_cache_of_plain_texts_still_opens(tmp_path):
    earlier = sqlite3.connect(tmp_path / "cache", isolation_level=None)
    earlier.execute("CREATE TABLE answers (key PRIMARY KEY, answer)")
    earlier.execute("INSERT INTO answers VALUES (?, 'Grade: 0')", [b"key"])
    earlier.close()
    assert graded(tmp_path, lambda _: tokens({"2": 1}), "a")[0][0].grade == 2


@pytest.mark.parametrize("reasons", [True, False])
def test_prompts_differ_only_from_the_passage_on(reasons):
    shown = [Demonstration({"query": "shown", "passage": "p"}, 1)]
    texts = [
        as_text(Prompt("asked", x, 2, shown).messages(reasons=reasons)) for x in ("first", "second")
    ]
    shared, rest = texts[0].split("first")
    assert texts[1].startswith(shared) and "shown" in shared and "asked" in shared
    assert len(rest) < 20


@pytest.mark.parametrize(("reasons", "answer"), [(True, "Close.\nGrade: 1"), (False, "1")])
def test_a_demonstration_is_a_turn_that_answers_as_the_model_should(reasons, answer):
    shown = [Demonstration({"query": "shown", "passage": "p"}, 1, "Close.")]
    messages = Prompt("asked", "p", 2, shown).messages(reasons=reasons)
    assert [x["role"] for x in messages] == ["user", "assistant", "user"]
    assert messages[1]["content"] == answer and as_text(messages).count("Close.") == 1


def test_cut_offs_give_each_grade_as_often_as_people_did():
    def generous(expected):
        return Answer(4, None, expected)

    fitted = Calibration.fit(
        [(1, generous(3.0)), (3, generous(3.2)), (1, generous(3.4)), (4, generous(4.0)), (0, None)]
    )
    found = [fitted.grade(generous(x)) for x in (0, 3.29, 3.31, 3.69, 3.71)]
    assert found == [1, 1, 3, 3, 4]
    assert fitted.grade(Answer(2)) == 2
    assert Calibration.fit([(0, Answer(1))]).grade(generous(0.1)) == 4
