import json

import pytest
from support import command

from fewrank.activity.collected import add_grade, read_collected, undo
from fewrank.errors import DataError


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
