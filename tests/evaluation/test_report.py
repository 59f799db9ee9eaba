from fewrank.evaluation.findings import CANDIDATE, compare
from fewrank.evaluation.report import Report, ThemeFindings
from fewrank.evaluation.themes import confusion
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
    page = Report(data | {"notes": [HOSTILE]}, {}, 1, [], findings, {0: 0.3, 9: 0.5}, themes).html()
    assert page.count("&lt;script&gt;alert(1)") == 3
    assert "<script" not in page and "http:" not in page and "https:" not in page


def test_a_written_table_holds_no_formula(tmp_path):
    write_table(tmp_path / "t.csv", ["file", "line"], [{"file": "=1+1", "line": -2}])
    assert (tmp_path / "t.csv").read_text().splitlines() == ["file,line", "'=1+1,-2"]
