from dataclasses import replace

import pytest

from fewrank.evaluation.findings import CANDIDATE, compare
from fewrank.evaluation.report import DoubtedLabel, Ranked, Report, ThemeFindings
from fewrank.evaluation.summary import Holdings, next_step, standing
from fewrank.evaluation.themes import confusion
from fewrank.evaluation.verdict import with_verdict, without_quotations
from fewrank.records import Query
from fewrank.storage import write_table

HOSTILE = "</td><script>alert(1)</script>"


def test_the_report_names_the_movers_and_keeps_their_text_as_text():
    tested = [
        Query("1", HOSTILE, {"a": 1}),
        Query("2", "lost", {"b": 1}),
        Query("3", "c", {"c": 1}),
    ]
    untuned = {"Weak": {}, "Strong": {"2": ["b"]}}
    tuned = {CANDIDATE: {"1": ["a"], "3": ["c"]}}
    findings = compare(untuned, tuned, tested, [Query("t", "", {"c": 1})], relevant_grade=1)
    assert findings.best_untuned == "Strong"
    assert [mover.text for mover in findings.lost] == ["lost"]
    assert findings.figures()[CANDIDATE]["novel_ndcg_at_10"] == 0.5
    data = {
        "documents": 3,
        "labels": 2,
        "themes": 2,
        "language": "en",
        "judged_queries": {},
        "bad_rows": 0,
    }
    themes = ThemeFindings({}, {}, confusion([(HOSTILE, "b"), ("b", "b")]), "labels")
    assert themes.confusion.counts == [[0, 1, 0], [0, 1, 0]]
    themes = replace(themes, doubted=[DoubtedLabel(f"</q>secret {HOSTILE}", "a", "b", 0.9)])
    moved = {"lost": [[Ranked("b", f"secret {HOSTILE}", 1)], [Ranked("x", "secret", None)]]}
    report = Report(
        data | {"notes": [HOSTILE]}, {}, 1, [], findings, {0: 0.3, 9: 0.5}, themes, moved
    )
    page = with_verdict(report.html(), "Release 1 is live.", HOSTILE, "It was promoted.")
    assert page.count("&lt;script&gt;alert(1)") == 6 and "(b, grade 1)" in page
    assert page.index("Release 1 is live.") < page.index("<h2>")
    assert page.count("secret") == 3 and "secret" not in without_quotations(page)
    assert "<script" not in page and "http:" not in page and "https:" not in page


def test_a_written_table_holds_no_formula(tmp_path):
    write_table(tmp_path / "t.csv", ["file", "line"], [{"file": "=1+1", "line": -2}])
    assert (tmp_path / "t.csv").read_text().splitlines() == ["file,line", "'=1+1,-2"]


@pytest.mark.parametrize(
    ("gain", "said"),
    [
        (
            (0.05, 0.01, 0.09),
            "5.0 more than the best untuned search. That is unlikely to be chance",
        ),
        ((0.05, -0.01, 0.11), "5.0 more than the best untuned search. That could be chance"),
        ((-0.05, -0.09, -0.01), "5.0 less than the best untuned search. That is unlikely"),
    ],
)
def test_the_verdict_says_how_large_and_how_sure_the_gain_is(gain, said):
    metrics = dict(zip(("gain_mean", "gain_low", "gain_high"), gain, strict=True))
    assert said in standing("release 1", metrics | {"ndcg_at_10": 0.5}, searches=True)
    assert "could not be measured" in standing("release 1", {}, searches=True)


@pytest.mark.parametrize(
    ("holdings", "unsettled", "said"),
    [
        (Holdings(9, 5, {"a": 1}), 7, "Grade the 7 results"),
        (Holdings(9, 5, {"a": 1}), 0, "there are 5."),
        (Holdings(9, 50, {"a": 4, "b": 9, "c": 1}), 0, "under 5: c, a."),
        (Holdings(9, 50, {"b": 9}), 0, "Grade new queries"),
        (Holdings(0, 0, {"b": 9}), 0, "Add documents"),
    ],
)
def test_the_next_step_is_the_most_pressing_one(holdings, unsettled, said):
    assert said in next_step(holdings, unsettled)
