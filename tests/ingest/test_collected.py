import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SEEDED, command, write_csv

from fewrank.activity.collected import CollectedFile, add_grade, read_collected, undo
from fewrank.errors import DataError, QueryError
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.judged_queries import ListedQuery, graded_queries
from fewrank.jobs.team import Team
from fewrank.params import Params
from fewrank.workspace import Workspace


def line(key, at, grade, query="aluguel atrasado é motivo"):
    event = {"id": key, "at": at, "query": query, "document_id": "d", "grade": grade}
    return json.dumps(event, ensure_ascii=False) + "\n"


def grades(file):
    return [own["d"] for own in read_collected(file).grades.values()]


FIRST, SECOND = line("a", "2026-01-01T10:00:00+00:00", 1), line("b", "2026-01-01T09:30-01:00", 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((FIRST + SECOND).encode("cp1252"), "line 1: not UTF-8"),
        (FIRST.strip().encode("cp1252"), "line 1: not UTF-8"),
        (FIRST.encode("utf-16"), "line 1: not UTF-8"),
        ((FIRST + SECOND[:30] + "\n" + SECOND).encode(), "line 2: not a grade"),
        (f"{FIRST}<<<<<<< HEAD\n".encode(), "line 2: not a grade"),
        (FIRST.replace('"grade": 1', '"grade": "high"').encode(), "line 1: not a grade"),
        (b"[]\n", "line 1: not a grade"),
    ],
)
def test_an_unreadable_line_is_named_and_nothing_is_added_to_it(tmp_path, content, message):
    (file := tmp_path / "collected.jsonl").write_bytes(content)
    for use in (read_collected, lambda path: add_grade(path, "q", "d", 1)):
        with pytest.raises(DataError, match=message):
            use(file)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "content",
    [FIRST + SECOND[:30], FIRST + "\0" * 9, "\ufeff" + FIRST.replace("\n", "\r\n\r\n"), FIRST[:-1]],
)
def test_a_torn_end_or_an_editors_habits_lose_no_grade(tmp_path, content):
    (file := tmp_path / "collected.jsonl").write_bytes(content.encode())
    assert grades(file) == [1]
    add_grade(file, "another", "d", 0)
    assert grades(file) == [1, 0]


def test_the_later_grade_stands_whatever_the_order_of_the_lines(tmp_path):
    (file := tmp_path / "collected.jsonl").write_text(SECOND + FIRST)
    assert grades(file) == [2]
    undo(file, "b")
    file.write_text("".join(file.read_text().splitlines(keepends=True)[::-1]))
    assert grades(file) == [1]
    file.write_text(line("c", "2999-01-01T00:00:00+00:00", 1, "q"))
    add_grade(file, "q", "d", 0)
    assert grades(file) == [0]


def test_two_peoples_grades_merge_without_a_conflict_and_are_private(tmp_path):
    def git(*arguments):
        command(tmp_path, "git", *arguments)

    git("init", "--initial-branch", "main")
    git("commit", "--allow-empty", "--message", "Start")
    file = tmp_path / "data/collected.jsonl"
    for branch, grade in (("older", 1), ("newer", 2)):
        git("switch", "--create", branch, "main")
        add_grade(file, "q", "d", grade)
        add_grade(file, branch, "d", 0)
        assert file.stat().st_mode & 0o077 == 0
        git("add", "--all")
        git("commit", "--message", "Grades")
    git("merge", "--no-edit", "older")
    assert grades(file) == [2, 0, 0]


def test_lines_from_before_judges_were_named_open_whole(tmp_path):
    at = '"at": "2026-01-01T10:00:0%d+00:00"'
    (file := tmp_path / "collected.jsonl").write_text(
        f'{{"id": "a", {at % 1}, "query": "Q", "document_id": "d", "grade": 1}}\n'
        f'{{"id": "b", {at % 2}, "query": "q?", "document_id": "d", "grade": 3, "sketch": "s"}}\n'
        f'{{"id": "c", {at % 3}, "query": "q", "document_id": "d", "grade": 0, "sketch": "t"}}\n'
        f'{{"id": "d", {at % 4}, "document_id": "d", "label": "Housing"}}\n'
        f'{{"id": "e", {at % 5}, "undo": "c"}}\n'
    )
    found = read_collected(file)
    assert (found.texts, found.grades) == ({"q": "Q"}, {"q": {"d": 3}})
    assert (found.themes, found.sketches) == ({"d": "Housing"}, {"q": {"d": "s"}})


@pytest.mark.parametrize(
    ("filed", "answers", "expected"),
    [
        ([("A", 0), ("B", 1)], [], 0.5),
        ([("A", 0), ("B", 3), ("C", 3)], [], 3),
        ([("A", 1), ("a", 2), ("", 0), ("", 1)], [], 1.5),
        ([], [("A", 2), ("B", 0)], 1),
        ([], [("A", 2), (" a", 0)], 0),
        ([("", 2)], [("", 0)], 0),
        ([("", 2)], [("A", 0)], 1),
        ([("A", 2), ("B", 1)], [("a", 1)], 1),
        ([("A", 2), ("B", 1)], [("A", "unsure")], 1),
        ([("A", 2)], [("A", "cleared")], None),
        ([("A", 2)], [("B", 0), ("settles", 0), ("C", 2)], 0),
        ([("A", 2)], [("B", 0), ("settles", 0), ("settles", "cleared")], 1),
    ],
)
def test_training_search_and_the_page_combine_grades_alike(tmp_path, filed, answers, expected):
    (workspace := Workspace(tmp_path)).raw.mkdir(parents=True)
    write_csv(workspace.raw / "documents.csv", [{"id": x, "text": f"Text {x}"} for x in "de"])
    rows = [("e", "", 1), *(("d", *each) for each in filed)]
    names = "query", "document_id", "judge", "grade"
    write_csv(
        workspace.raw / "judgments.csv", [dict(zip(names, ("q", *x), strict=True)) for x in rows]
    )
    for judge, grade in answers:
        add_grade(workspace.collected, "Q?", "d", grade, judge=judge, settles=judge == "settles")
    dataset = read_dataset(workspace.raw, Params(), read_collected(workspace.collected))
    with Team(workspace, Params()).reading() as team:
        found = dataset.queries[0].grades, dataset.graded[0].grades, team.grades["q"]
    assert [each.get("d") for each in found] == [expected] * 3


def test_grades_that_stand_in_for_unreadable_files_count_no_judge_twice(tmp_path):
    add_grade(file := tmp_path / "collected.jsonl", "q", "d", 0, judge="A")
    standing = [ListedQuery("q", "q", None, {"d": 2, "e": 1})]
    assert graded_queries(standing, read_collected(file))[0].grades == {"d": 0, "e": 1}


def test_a_query_keeps_the_spelling_of_its_oldest_grade_that_stands(tmp_path):
    file = tmp_path / "collected.jsonl"
    undo(file, add_grade(file, "RENT", "d", 1))
    add_grade(file, "Rent", "e", 1)
    add_grade(file, "rent?", "d", 1)
    assert read_collected(file).texts == {"rent": "Rent"}


def test_an_event_that_is_sent_again_is_written_once(tmp_path):
    file = tmp_path / "collected.jsonl"
    for _ in range(2):
        add_grade(file, "q", "d", 1, event="a" * 16)
    with pytest.raises(QueryError, match="another event"):
        add_grade(file, "q", "d", 2, event="a" * 16)
    assert len(file.read_text().splitlines()) == 1
    undo(file, "a" * 16)
    with pytest.raises(QueryError, match="since been undone"):
        add_grade(file, "q", "d", 1, event="a" * 16)


ANSWERS = st.tuples(
    st.sampled_from("ABC"), st.sampled_from("de"), st.sampled_from([0, 2, "cleared"])
)


@SEEDED
@given(
    st.lists(ANSWERS | st.sampled_from(["undo", "another writer", "tear", "rewrite"]), max_size=15)
)
def test_what_is_kept_in_memory_is_what_a_fresh_reading_gives(tmp_path_factory, steps):
    workspace = Workspace(tmp_path_factory.mktemp("kept"))
    file, kept, events = workspace.collected, Team(workspace, Params()), []
    add_grade(file, "q", "d", 1)

    def facts(team):
        with team.reading() as now:
            pairs = {judge: +own for judge, own in now.pairs.items() if +own}
            return dict(now.grades), {*now.disputed}, +now.given, +now.shared, pairs

    for step in steps:
        if step == "undo" and events:
            undo(file, events.pop())
        elif step == "another writer":
            CollectedFile(file).append(judge="D", query="q", document_id="e", grade=1)
        elif step == "tear":
            file.write_bytes(file.read_bytes() + b'{"id')
        elif step == "rewrite":
            whole = [x for x in file.read_text().splitlines(keepends=True) if x.endswith("\n")]
            file.write_text("".join(whole[::-1]) + "\n")
        elif step != "undo":
            events.append(add_grade(file, "q", step[1], step[2], judge=step[0]))
        facts(kept)
    copy = Workspace(tmp_path_factory.mktemp("fresh"))
    copy.raw.mkdir(parents=True)
    copy.collected.write_bytes(file.read_bytes())
    assert facts(kept) == facts(Team(copy, Params()))
