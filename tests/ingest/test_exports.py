"""Files as annotation tools, spreadsheets, data set hubs and relevance tools write them."""

import gzip
import json
from collections import Counter

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from fewrank.errors import DataError
from fewrank.ingest.dataset import read_dataset
from fewrank.params import Ingest, Params

DOCUMENTS = "id,text\na,The roof leaks.\nb,The rent is late.\n"
QUERIES = "id,text\n1,water damage\n2,arrears\n"
TEXTS = {"a": "The roof leaks.", "b": "The rent is late."}


def read(folder, files):
    for name, content in files.items():
        (file := folder / name).parent.mkdir(exist_ok=True)
        if callable(content):
            content(file)
        else:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(folder, Params(ingest=Ingest(max_bad_share=1.0)))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(sheets, hidden=(), merged=()):
    def write(file):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(list(row))
            for cells in merged:
                sheet.merge_cells(cells)
        book.save(file)

    return write


def parquet(rows, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.Table.from_pylist(rows, metadata=metadata)
    return lambda file: pyarrow.parquet.write_table(table, file)


def texts(dataset):
    return {document.id: document.text for document in dataset.documents}


HITS = [{"_id": key, "_score": 1, "_source": {"text": text}} for key, text in TEXTS.items()]


@pytest.mark.parametrize(
    "files",
    [
        {"corpus.jsonl.gz": gzip.compress(lines(*(x["_source"] | x for x in HITS)).encode())},
        {"documents.csv.gz": gzip.compress(DOCUMENTS.encode("utf-16"))},
        {"documents.json": lines(*HITS)},
        {"documents.json": json.dumps({"took": 1, "hits": {"hits": HITS}}, indent=1)},
        {"documents.json": json.dumps(TEXTS)},
        {"documents.jsonl": lines(*({"_id": {"$oid": k}, "text": [x]} for k, x in TEXTS.items()))},
        {"documents.parquet": parquet([{"id": k, "text": x.encode()} for k, x in TEXTS.items()])},
        {"documents.csv": DOCUMENTS + DOCUMENTS},
        {"documents/part-0.csv": DOCUMENTS, "documents/_SUCCESS": "", "documents/README.md": "#"},
    ],
    ids=range(9),
)
def test_documents_are_found_in_any_wrapping(tmp_path, files):
    dataset = read(tmp_path, files)
    assert texts(dataset) == TEXTS and not dataset.bad_rows
    assert not any(document.metadata for document in dataset.documents)


@pytest.mark.parametrize(
    "name",
    [
        *("documents.bak.csv", "documents.csv.bak", "documents.csv~", "documents.OLD.csv"),
        *("documents.2026-01-31.csv", "documents - Copy.csv", ".~lock.documents.csv#"),
        *("documents/a copy.csv", "documents/a (1).csv", "documents/Copy of a.csv"),
        *("documents/a_old.csv", "documents/~$a.xlsx", "documents/a.csv.tmp", "documents/#a.csv#"),
    ],
)
def test_a_backup_a_copy_or_a_lock_file_is_named_and_not_read(tmp_path, name):
    kept = "documents/a.csv" if "/" in name else "documents.csv"
    summary = read(tmp_path, {kept: DOCUMENTS, name: "id,text\ngone,Withdrawn.\n"}).summary()
    assert (summary["documents"], summary["files"]) == (2, [kept])
    assert [*summary["unread_files"]] == [name] and name in summary["notes"][0]


@pytest.mark.parametrize("name", ["old_cases.csv", "copyright.csv", "b (1).csv", "a.2020.csv"])
def test_a_name_that_only_resembles_a_copy_is_read(tmp_path, name):
    files = {"documents/a.csv": DOCUMENTS, f"documents/{name}": "id,text\nc,More.\n"}
    assert len(read(tmp_path, files).documents) == 3


def test_a_stray_quote_joins_no_rows_unnoticed(tmp_path):
    cells = {"a": '"Pay, he said.', "b": "Late.", "c": 'A 24"', "d": '"No," she said, "never"'}
    rows = "".join(f"{key}\t{text}\n" for key, text in cells.items())
    assert texts(read(tmp_path, {"documents.tsv": f"id\ttext\n{rows}"})) == cells
    (tmp_path / "documents.tsv").unlink()
    [note] = read(tmp_path, {"documents.csv": 'id,text\na,"Pay\nb,Late.\nc,A 24"\n'}).notes
    assert "line 2 holds what look like further rows" in note


def test_a_file_without_a_header_is_told_to_add_one(tmp_path):
    with pytest.raises(DataError, match="add a header line"):
        read(tmp_path, {"documents.tsv": "0\tThe roof leaks.\n"})


def test_a_sheet_that_is_not_read_is_named(tmp_path):
    header = ["id", "text"]
    sheets = {"now": [header, *TEXTS.items()], "gone": [header, "cx"], "next": [["id"], "d"]}
    dataset = read(tmp_path, {"documents.xlsx": workbook(sheets, hidden=["gone"])})
    assert texts(dataset) == TEXTS
    assert ["'gone'" in dataset.notes[0], "'next'" in dataset.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Sąd oddalił powództwo, a kupujący zwrócił wadliwą lodówkę.", "cp1250"),
        ("Mahkeme davayı reddetti, işçi kıdem tazminatı aldı.", "cp1254"),
        ("Das Gericht erklärte die Kündigung für unwirksam.", "mac_roman"),
        ("Арендатор не платил три месяца.", "cp1251"),
        ("裁判所は請求を棄却した。", "cp932"),
        ("The tenant’s ½ share of £500 was kept.", "cp1252"),
        ("L’employé a reçu une indemnité élevée.", "cp1252"),
    ],
)
def test_a_legacy_encoding_gives_the_right_letters_and_is_named(tmp_path, text, encoding):
    dataset = read(tmp_path, {"documents.tsv": f"id\ttext\na\t{text}\n".encode(encoding)})
    assert texts(dataset) == {"a": text} and "not UTF-8" in dataset.notes[0]


def test_a_nested_or_binary_value_never_passes_as_its_printed_form(tmp_path):
    dataset = read(
        tmp_path,
        {
            "documents.jsonl": lines(
                {"id": "a", "text": ["x", "y"]}, {"id": "b", "text": {"x": 1}}
            ),
            "documents.parquet": parquet([{"id": "c", "text": "Fine.", "scan": b"\xff\xd8"}]),
            "labels.jsonl": lines(
                {"text": "x", "label": [[0, 4, "Span"]]}, {"text": "y", "label": {}}
            ),
        },
    )
    assert [(x.id, x.metadata) for x in dataset.documents] == [("c", {})] and not dataset.labels
    assert ["nested" in row.reason for row in dataset.bad_rows] == [True] * 4
    assert "1 cells of scan are binary" in dataset.notes[0]


def task(text, *choices, cancelled=False):
    result = [{"value": {"choices": choices}}]
    return {"data": {"text": text}, "annotations": [{"was_cancelled": cancelled, "result": result}]}


THEMED = [("x", ["Rent"]), ("y", ["Roof"]), ("z", ["Rent", "Roof"]), ("w", [])]
NAMES = {"names": ["Rent", "Roof"]}
NUMBERED = [("x", 0), ("y", 1), ("z", 0), ("z", 1), ("w", -1)]
PRODIGY = [("x", "Rent", "accept"), ("y", "Roof", "accept"), ("x", "Roof", "reject")]
PRODIGY += [("z", "Rent", "accept"), ("z", "Roof", "accept"), ("w", "Rent", "ignore")]


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("jsonl", lines(*({"text": x, "labels": own} for x, own in THEMED)), "1 rows are unlabel"),
        ("tsv", "text\tlabel\n" + "".join(f"{x}\t{own}\n" for x, own in THEMED), "unlabelled"),
        ("csv", "text,label\nx,Rent\ny,Roof\nz,Rent#Roof\nw,\\N\n", "split at '#'"),
        ("csv", "text,label\nx,Rent\ny,Roof\nz,Rent | Roof\n", "split at '|'"),
        (
            "json",
            json.dumps([*(task(x, *own) for x, own in THEMED), task("v", "Rent", cancelled=True)]),
            "2 rows are unlabelled",
        ),
        (
            "jsonl",
            lines(*({"text": x, "label": y, "answer": z, "_task_hash": 1} for x, y, z in PRODIGY)),
            "2 rows were rejected or ignored",
        ),
        ("parquet", parquet([{"text": x, "label": n} for x, n in NUMBERED], label=NAMES), "1 rows"),
        (
            "xlsx",
            workbook(
                {"s": [["label", "text"], ["Rent", "x"], [None, "z"], ["Roof", "y"], [None, "z"]]},
                merged=["A2:A3", "A4:A5"],
            ),
            "under 3 training examples, too few to learn well: Rent (2), Roof (2)",
        ),
    ],
    ids=range(8),
)
def test_labels_are_read_as_their_tool_meant_them(tmp_path, name, content, note):
    dataset = read(tmp_path, {f"labels.{name}": content})
    found = [(label.theme, label.text, label.metadata) for label in dataset.labels]
    assert found == [("Rent", "x", {}), ("Rent", "z", {}), ("Roof", "y", {}), ("Roof", "z", {})]
    assert note in " ".join(dataset.notes)


def test_of_many_thin_themes_only_the_thinnest_are_named(tmp_path):
    themes = [*"AABCDEFG", *"HHH"]
    rows = "".join(f"text {number},{theme}\n" for number, theme in enumerate(themes))
    assert read(tmp_path, {"labels.csv": "text,label\n" + rows}).notes == [
        "7 themes have under 3 training examples, too few to learn well: "
        "B (1), C (1), D (1), E (1), F (1) and 2 more."
    ]


def test_a_sign_in_a_themes_name_does_not_split_it(tmp_path):
    labels = read(
        tmp_path, {"labels.tsv": "text\tlabel\nx\tC\ny\tC#\nz\tC, old\nw\t[draft]\n"}
    ).labels
    assert [label.theme for label in labels] == ["C", "C#", "C, old", "[draft]"]


def test_a_label_lands_only_on_a_document_that_holds_its_text(tmp_path):
    labels = "id,text,label\na,The rent is late.,Rent\nb,the RENT is late,Arrears\n"
    dataset = read(tmp_path, {"documents.csv": DOCUMENTS, "labels.csv": labels})
    assert [x.theme for x in dataset.documents] == [None, "Arrears"] and len(dataset.labels) == 2


TRAINING, TESTING = [["text", "label"], "xA", "yB"], [["text", "label"], "zA"]


@pytest.mark.parametrize(
    "files",
    [
        {"labels.train.csv": "text,label\nx,A\ny,B", "labels.test.csv": "text,label\nz,A"},
        {"labels/dev-00.csv": "text,label\nx,A\ny,B", "labels/test-00.csv": "text,label\nz,A"},
        {"labels/a.csv": "text,label\nx,A\ny,B", "labels/test/a.csv": "text,label\nz,A"},
        {"labels.xlsx": workbook({"Train": TRAINING, "Test": TESTING})},
    ],
    ids=range(4),
)
def test_a_test_split_in_a_name_never_trains(tmp_path, files):
    splits = Counter((x.text == "z", x.split == "test") for x in read(tmp_path, files).labels)
    assert splits == {(False, False): 2, (True, True): 1}


TOPICS = "<top>\n<num> Number: 001\n<title> water\n damage\n<desc> x\n</top>\n"
TOPICS += "<top><num>2</num><title>arrears</title></top>"


@pytest.mark.parametrize(
    "files",
    [
        {"queries.csv": QUERIES, "qrels.json": '{"1": {"a": 2, "b": 0.5}, "2": {"b": 1}}'},
        {"queries.trec": TOPICS, "qrels.txt": "1 0 a 2\n1 0 b 0.5\n2 0 b 1\n"},
        {"judgments.csv": "query,docid,rating\nwater damage,a,2\nWater damage,b,0.5\narrears,b,1"},
        {
            "queries.json": '{"1": "water damage", "2": "arrears"}',
            "judgments.csv": "Graded in March 2024\nqid;doc_id;grade\n1;a;2\n1;b;0,5\n2;b;1\n",
        },
    ],
    ids=range(4),
)
def test_judgments_are_read_as_their_tool_meant_them(tmp_path, files):
    dataset = read(tmp_path, {"documents.csv": DOCUMENTS} | files)
    assert {x.text.lower(): x.grades for x in dataset.queries} == {
        "water damage": {"a": 2, "b": 0.5},
        "arrears": {"b": 1},
    }


def test_a_query_that_the_test_qrels_judge_never_trains(tmp_path):
    qrels = {"qrels.dev.tsv": "1\t0\ta\t1\n2\t0\ta\t1\n", "qrels.test.tsv": "2\t0\tb\t1\n"}
    dataset = read(tmp_path, {"documents.csv": DOCUMENTS, "queries.csv": QUERIES} | qrels)
    assert [query.split for query in dataset.queries] == ["valid", "test"]
