import json

import pandas as pd
import pytest
from support import write_csv

from fewrank.errors import DataError
from fewrank.ingest.command_inputs import read_queries, read_texts
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.readers import read_rows
from fewrank.ingest.tables import DOCUMENTS, JUDGMENTS
from fewrank.params import Params
from fewrank.records import Document

ROWS = [
    {"id": "007", "text": 'A licitação foi anulada; "vício",\nnão sanável.', "órgão": "NA"},
    {"id": "1.10", "text": "null", "órgão": "Plenário"},
]
EXPECTED = [Document(row["id"], row["text"], {"órgão": row["órgão"]}) for row in ROWS]


def with_title(path):
    write_csv(path, ROWS)
    path.write_text(
        "Exported cases\n\n" + path.read_text().replace("id,text", " ID ,Text") + ",,\n"
    )


WRITERS = {
    "plain.csv": lambda path: write_csv(path, ROWS),
    "semicolons.csv": lambda path: write_csv(path, ROWS, "cp1252", delimiter=";"),
    "marked.csv": lambda path: write_csv(path, ROWS, "utf-8-sig"),
    "titled.csv": with_title,
    "wide.tsv": lambda path: write_csv(path, ROWS, "utf-16", delimiter="\t"),
    "rows.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, ROWS))),
    "rows.json": lambda path: path.write_text(json.dumps(ROWS)),
    "rows.parquet": lambda path: pd.DataFrame(ROWS).to_parquet(path),
    "rows.xlsx": lambda path: pd.DataFrame(ROWS).to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_documents(tmp_path, name):
    (tmp_path / "documents").mkdir()
    WRITERS[name](tmp_path / "documents" / name)
    assert list(read_dataset(tmp_path, Params()).documents) == EXPECTED


def test_numbers_in_a_workbook_read_as_they_were_typed(tmp_path):
    path = tmp_path / "judgments.xlsx"
    pd.DataFrame([{"query_id": 1, "document_id": 12, "grade": 2.0}]).to_excel(path, index=False)
    [(line, row)] = read_rows(path, JUDGMENTS)
    assert (line, row) == (2, {"query_id": "1", "document_id": "12", "grade": "2"})


def test_a_beir_folder_is_read_as_it_is(tmp_path):
    folder = tmp_path / "scifact"
    (folder / "qrels").mkdir(parents=True)
    (folder / "corpus.jsonl").write_text(
        '{"_id": "d", "title": "T", "text": "Body", "metadata": {"year": 2001}}\n'
    )
    (folder / "queries.jsonl").write_text('{"_id": 1, "text": "one"}\n{"_id": 2, "text": "two"}\n')
    (folder / "qrels/dev.tsv").write_text("query-id\tcorpus-id\tscore\n1\td\t2\n")
    (folder / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n2\td\t1\n")
    dataset = read_dataset(tmp_path, Params())
    assert list(dataset.documents) == [Document("d", "Body", {"title": "T", "year": "2001"})]
    assert [(q.split, q.grades) for q in dataset.queries] == [
        ("valid", {"d": 2}),
        ("test", {"d": 1}),
    ]


@pytest.mark.parametrize("name", ["qrels", "qrels.txt", "judgments.tsv", "cran.qrels"])
def test_trec_qrels_are_read_as_they_are(tmp_path, name):
    (tmp_path / "documents.csv").write_text("id,text\na,one\nb,two\n")
    (tmp_path / "queries.csv").write_text("id,text\nq,one\n")
    (tmp_path / name).write_text("q 0 a 2\nq\t0\tb\t-1\n")
    assert read_dataset(tmp_path, Params()).queries[0].grades == {"a": 2, "b": 0}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "id,body\n1,a\n", "no column text.*found: id, body"),
        ("d.csv", "id,text,Text\n1,a,b\n", "column text twice"),
        ("d.csv", 'id,text\n1,a\n2,"open\n3,c\n', "line 3"),
        ("d.json", '{"id": 1}', "list of objects"),
        ("d.xlsx", "plain text", "not a readable workbook"),
        ("d.parquet", "plain text", "not a readable Parquet"),
        ("d.pdf", "%PDF", "unknown format"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        list(read_rows(tmp_path / name, DOCUMENTS))


def test_request_files_lose_their_padding_too(tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1\0,first\0\0\n")
    assert read_queries(tmp_path / "in.csv") == {"1": "first"}


def test_request_files_skip_no_row(tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1,first\n2,\n")
    for read in (read_queries, read_texts):
        with pytest.raises(DataError, match="line 3: no text"):
            read(tmp_path / "in.csv")
