import random

import pytest
from support import ROOT, read_csv, write_csv

from fewrank.errors import DataError
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.frames import BadRow
from fewrank.ingest.language import Language, choose_language
from fewrank.params import Ingest, Params

LENIENT = Params(ingest=Ingest(max_bad_share=1.0))


def read(tmp_path, params=LENIENT, **tables):
    for name, content in tables.items():
        (tmp_path / f"{name}.csv").write_text(content)
    return read_dataset(tmp_path, params)


def test_bad_rows_are_set_aside_with_file_line_and_reason(tmp_path):
    dataset = read(
        tmp_path,
        documents='id,text\na,"two\nlines"\nb, \nc,one\nc,other\nd,same\nd,same\ne,x,y\n',
        labels="id,label\na,Lease\nd,Tort\nz,Tort\nd,\n",
        queries="id,text,split\nq,fine,Train\nr,odd,later\n",
        judgments="query_id,document_id,grade\nq,a,2.0\nq,z,1\nx,a,1\nq,d,high\nq,d,101\n",
    )
    assert dataset.bad_rows == [
        BadRow("documents.csv", 4, "empty text"),
        BadRow("documents.csv", 5, "conflicting rows have this id"),
        BadRow("documents.csv", 6, "conflicting rows have this id"),
        BadRow("documents.csv", 9, "3 cells under a header of 2"),
        BadRow("judgments.csv", 3, "judgment of an unknown document"),
        BadRow("judgments.csv", 4, "judgment of an unknown query"),
        BadRow("judgments.csv", 5, "grade is not a number"),
        BadRow("judgments.csv", 6, "grade is above 100"),
        BadRow("labels.csv", 4, "no text, and no id of a known document"),
        BadRow("labels.csv", 5, "empty label"),
        BadRow("queries.csv", 3, "split is not train, valid or test"),
    ]
    assert [(each.id, each.theme) for each in dataset.documents] == [("a", "Lease"), ("d", "Tort")]
    assert [query.grades for query in dataset.queries] == [{"a": 2}]
    assert dataset.problems == []


@pytest.mark.parametrize(
    ("tables", "problem"),
    [
        ({"documents": "id,text\n"}, "documents.csv has no usable rows"),
        ({"documents": "id,text\na,one\nb,\n"}, "1 of 2 rows are bad"),
        ({"labels": "text,label\none,A\ntwo,a\n"}, "needs two or more"),
        (
            {
                "documents": "id,text\na,one\n",
                "queries": "id,text\nq,one\n",
                "judgments": "query_id,document_id,grade\nq,a,0\n",
            },
            "No judgment reaches relevant_grade",
        ),
    ],
)
def test_unusable_data_is_a_problem(tmp_path, tables, problem):
    [found] = read(tmp_path, Params(), **tables).problems
    assert problem in found


def test_an_empty_folder_says_what_to_add(tmp_path):
    with pytest.raises(DataError, match="holds no documents or labels"):
        read(tmp_path)


def test_themes_that_differ_by_case_or_spaces_are_one(tmp_path):
    labels = read(tmp_path, labels="text,label\na,Tax law\nb,tax  LAW\nc,Tax law\nd,Tort\n").labels
    assert [label.theme for label in labels] == ["Tax law", "Tax law", "Tax law", "Tort"]


def test_the_padding_of_a_fixed_width_export_makes_no_new_theme(tmp_path):
    labels = read(tmp_path, labels="text,label\na,Tax\0\0\nb,Tax\nc,Tort \0\n").labels
    assert [label.theme for label in labels] == ["Tax", "Tax", "Tort"]


def test_the_higher_of_two_grades_stands_and_a_test_query_is_never_trained_on(tmp_path):
    dataset = read(
        tmp_path,
        documents="id,text\na,one\n",
        queries="id,text,split\nq,Late rent?,test\nr,late  rent,train\n",
        judgments="query_id,document_id,grade\nq,a,2\nq,a,0\nr,a,1\n",
        judgements="misspelt",
    )
    assert [(query.id, query.grades) for query in dataset.queries] == [("q", {"a": 2})]
    assert [note.split()[:2] for note in dataset.notes] == [
        ["judgements.csv", "was"],
        ["1", "judgments"],
        ["1", "training"],
    ]


def test_a_text_that_is_labelled_for_both_sides_does_not_train(tmp_path):
    dataset = read(tmp_path, labels="text,label,split\nRent,A,train\nrent!,A,test\nb,B,\nc,C,\n")
    assert [(x.text, x.split) for x in dataset.labels if x.theme == "A"] == [("rent!", "test")]
    assert "1 training labels have the text of a test label" in dataset.notes[0]


def test_the_order_of_rows_changes_nothing(tmp_path):
    for file in (ROOT / "data/raw").glob("*.csv"):
        rows = read_csv(file)
        write_csv(tmp_path / file.name, random.Random(0).sample(rows, len(rows)))
    shuffled, clean = read_dataset(tmp_path, Params()), read_dataset(ROOT / "data/raw", Params())
    for name in ("documents", "labels", "queries"):
        assert repr([*getattr(shuffled, name)]) == repr([*getattr(clean, name)])


def test_the_language_is_detected_unless_it_is_set():
    portuguese = ["A licitação foi anulada por falta de publicidade do edital."] * 6
    english = ["The tender was annulled because the notice was never published."] * 6
    assert choose_language("auto", portuguese) == Language("pt", multilingual=True)
    assert choose_language("auto", english) == Language("en", multilingual=False)
    assert choose_language("auto", english * 2 + portuguese) == Language("en", multilingual=True)
    assert choose_language("de", english) == Language("de", multilingual=True)
