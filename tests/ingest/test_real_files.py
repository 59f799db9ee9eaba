import json
import shutil
import unicodedata
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as some
from support import ROOT, SEEDED, read_csv, write_csv

from fewrank.activity import collected
from fewrank.errors import DataError, QueryError
from fewrank.ingest import text as text_files
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.readers import read_rows
from fewrank.ingest.tables import DOCUMENTS
from fewrank.params import Ingest, Params


def records(raw, params=None, gathered=None):
    dataset = read_dataset(raw, params or Params(), gathered)
    assert not dataset.bad_rows
    return list(dataset.documents), dataset.labels, dataset.queries


def as_excel_saves_it(name, cell):
    if name == "date":
        return date.fromisoformat(cell).strftime("%d/%m/%Y")
    return f"{cell}.0" if name == "grade" else unicodedata.normalize("NFD", cell)


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")]
)
def test_all_four_tables_as_people_save_them_give_the_clean_result(tmp_path, encoding, delimiter):
    for file in (ROOT / "data/raw").glob("*.csv"):
        rows = [
            {
                f" {name.replace('_', ' ').title()}": (
                    cell if encoding == "cp1252" else as_excel_saves_it(name, cell)
                )
                for name, cell in row.items()
            }
            for row in read_csv(file)
        ]
        blank = dict.fromkeys(rows[0], "")
        write_csv(tmp_path / file.name, [*rows[:5], blank, *rows[5:], blank], delimiter=delimiter)
        titled = b"Export\r\n\r\n" + (tmp_path / file.name).read_bytes()
        (tmp_path / file.name).write_bytes(titled.decode().encode(encoding))
    assert records(tmp_path) == records(ROOT / "data/raw")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accent_far_into_a_file_decides_its_encoding(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text_files, "_SAMPLE_BYTES", 1000)
    content = "plain words\n" * 500 + "licitação pública\n" * 300
    (tmp_path / "file").write_text(content, encoding)
    assert "".join(text_files.read_lines(tmp_path / "file")) == content


def test_metadata_keeps_its_heading_unless_the_header_was_recased(tmp_path):
    for header, name in (("id,text,Case Type", "Case Type"), ("ID,TEXT,COURT", "court")):
        (tmp_path / "documents.csv").write_text(f"{header}\n1,x,y\n")
        assert records(tmp_path)[0][0].metadata == {name: "y"}


def dates_read(tmp_path, dates, **ingest):
    rows = [{"id": n, "text": "x", "date": written} for n, written in enumerate(dates)]
    write_csv(tmp_path / "documents.csv", rows)
    return [x.metadata["date"] for x in records(tmp_path, Params(ingest=Ingest(**ingest)))[0]]


def test_dates_are_brought_to_one_spelling_and_never_guessed(tmp_path):
    spellings = ["3 April 2020", "April 3, 2020", "2020/04/03", "2020-04-03 00:00:00", "43924"]
    assert dates_read(tmp_path, spellings) == ["2020-04-03"] * 5
    assert dates_read(tmp_path, ["1999", "May 2001", "soon"]) == ["1999", "2001-05", "soon"]
    assert dates_read(tmp_path, ["03/04/2020", "04/13/2020"])[0] == "2020-03-04"
    assert dates_read(tmp_path, ["03/04/2020"], day_first=True) == ["2020-04-03"]
    with pytest.raises(DataError, match=r"03/04/2020 in documents.*ingest\.day_first"):
        dates_read(tmp_path, ["03/04/2020"])


def test_a_missing_column_names_the_mapping_that_supplies_it(tmp_path):
    write_csv(tmp_path / "documents.csv", [{"Case No": "7", "id": "1", "Body": "NA"}])
    with pytest.raises(DataError, match=r"ingest\.columns\.documents\.text"):
        records(tmp_path)
    columns = {"documents": {"id": "case no", "text": "Body"}}
    [document] = records(tmp_path, Params(ingest=Ingest(columns=columns)))[0]
    assert (document.id, document.text, document.metadata) == ("7", "NA", {"original_id": "1"})


def test_rows_past_the_limits_are_refused(tmp_path):
    deep, wide = "[" * 101 + "]" * 101, json.dumps(dict.fromkeys(range(1001), 1))
    (tmp_path / "d.jsonl").write_text(f'{{"id": 1, "text": {deep}}}\n{wide}\n{"[" * 10**6}\n')
    reasons = [row.reason for _, row in read_rows(tmp_path / "d.jsonl", DOCUMENTS)]
    assert [x[:12] for x in reasons] == ["nested over ", "over 1,000 c", "invalid JSON"]
    (tmp_path / "d.csv").write_text("id,text" + ",x" * 1000)
    with pytest.raises(DataError, match="over 1,000 columns"):
        list(read_rows(tmp_path / "d.csv", DOCUMENTS))
    with pytest.raises(DataError, match="line of over 100 characters"):
        list(text_files.read_lines(tmp_path / "d.csv", limit=100))


@pytest.mark.parametrize(
    ("name", "start", "repeated", "cause"),
    [
        ("documents.csv", "id,text\n1,x", ",a", "line 2: over 5,000,000 values"),
        ("documents.jsonl", '{"id": 1, "text": [', "[],", "line 1: over 5,000,000 values"),
    ],
)
def test_a_vast_row_is_refused_before_it_is_parsed(tmp_path, name, start, repeated, cause):
    (tmp_path / name).write_text(start + repeated * 6_000_000)
    with pytest.raises(DataError, match=cause):
        records(tmp_path)


def test_rows_that_each_bring_a_new_column_are_refused(tmp_path):
    rows = ({"id": n, "text": "x", f"note {n}": 1} for n in range(1000))
    (tmp_path / "documents.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(DataError, match="over 1,000 columns among its rows"):
        records(tmp_path)


def test_a_cell_past_the_limit_is_set_aside(tmp_path):
    (tmp_path / "d.jsonl").write_text(json.dumps({"id": 1, "text": "x" * 20_000_001}))
    [(_, fault)] = read_rows(tmp_path / "d.jsonl", DOCUMENTS)
    assert fault.reason == "a cell is over 20,000,000 characters"


@pytest.mark.parametrize(("count", "held"), [(499, 0), (600, 50), (2000, 60)])
def test_the_newest_labels_test_the_classifier(tmp_path, count, held):
    days = [date(2000, 1, 1) + timedelta(n) for n in range(count)]
    write_csv(tmp_path / "labels.csv", [{"text": x, "label": x.day % 2, "date": x} for x in days])
    tested = sorted(label.text for label in records(tmp_path)[1] if label.split == "test")
    assert tested == [str(day) for day in days[count - held :]]


def test_what_was_collected_replaces_the_files_until_it_is_undone(tmp_path):
    raw, file = shutil.copytree(ROOT / "data/raw", tmp_path / "raw"), tmp_path / "collected.jsonl"
    known = read_csv(raw / "queries.csv")[0]["text"]
    collected.add_grade(file, known.upper(), "C-0080", 0)
    collected.add_grade(file, "a new question", "C-0001", 1)
    with file.open("a") as stream:
        stream.write('{"id": "cut sho')
    collected.undo(file, collected.add_grade(file, "A new question?", "C-0001", 2))
    collected.add_grade(file, "about a deleted document", "gone", 2)
    collected.add_theme(file, "C-0001", "Limitation of  liability")
    with pytest.raises(QueryError, match="no grade or theme"):
        collected.undo(file, "unknown")
    documents, labels, queries = records(raw, gathered=collected.read_collected(file))
    grades = {query.text: query.grades for query in queries}
    assert (grades[known]["C-0080"], grades[known]["C-0021"]) == (0, 1)
    assert grades["a new question"] == {"C-0001": 1} and len(grades) == 61
    own = [(x.theme, x.parent) for x in labels if x.text == documents[0].text]
    assert (
        own == [(documents[0].theme, "Commercial")] == [("limitation of liability", "Commercial")]
    )


CELLS = some.text(some.characters(codec="utf-8", exclude_categories=["Cc", "Cf"]) | some.just("\n"))


@SEEDED
@given(some.lists(CELLS, min_size=1, max_size=5), some.sampled_from(",;\t|"))
def test_any_cells_survive_a_delimited_file(tmp_path_factory, cells, delimiter):
    rows = [{"id": str(number), "text": cell} for number, cell in enumerate(cells)]
    file = tmp_path_factory.mktemp("any") / "documents.csv"
    write_csv(file, rows, delimiter=delimiter)
    assert [row for _, row in read_rows(file, DOCUMENTS)] == rows
