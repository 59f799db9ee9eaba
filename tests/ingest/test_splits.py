import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as some
from support import SEEDED, read_csv, run_stages, write_csv

from fewrank.errors import DataError
from fewrank.ingest.splits import assign_splits, query_hash, read_placed, record_placed, split_named
from fewrank.records import Query
from fewrank.storage import read_records


def random_queries(count):
    letters = random.Random(0).choices
    return [
        " ".join("".join(letters(string.ascii_lowercase, k=7)) for _ in "12345")
        for _ in range(count)
    ]


def splits_of(texts, given=None, placed=None):
    return assign_splits(texts, given or [None] * len(texts), placed or {}, test_share=0.3)[0]


def test_the_share_holds():
    assert 250 < splits_of(random_queries(1000)).count("test") < 350


def test_copies_and_near_copies_stay_on_one_side_in_any_order():
    texts = random_queries(100)
    texts += [" ".join(text.upper().split()[::-1]) + "?" for text in texts]
    texts += [text[:10] + text[11:] for text in texts[:100]]
    splits = splits_of(texts)
    assert splits == splits[:100] * 3 == splits_of(texts[::-1])[::-1]


def test_a_given_split_stands_and_draws_its_copies():
    texts = random_queries(20)
    assert set(splits_of(texts * 2, [None] * 20 + ["valid"] * 20)) == {"valid"}


def test_a_near_copy_of_both_a_training_and_a_test_query_is_tested():
    for text in random_queries(10):
        assert splits_of([text + "s", text + "x", text], ["train", "test", None])[2] == "test"


def test_the_last_split_in_a_name_counts():
    names = ["qrels.test.tsv", "Training/DEV-2.csv", "latest.csv"]
    assert [split_named(name) for name in names] == ["test", "valid", None]


def test_a_query_that_a_merge_left_on_both_sides_trains_and_stays_so(tmp_path):
    (file := tmp_path / "splits.txt").write_text(
        "a test\na train\n\nb train\nb test\n", "utf-8-sig"
    )
    record_placed(file, {"a": "test", "c": "test"})
    assert read_placed(file) == {"a": "train", "b": "train", "c": "test"}


@pytest.mark.parametrize("line", [b"<<<<<<< HEAD", b"\xff"])
def test_a_line_that_gives_no_split_is_named(tmp_path, line):
    (file := tmp_path / "splits.txt").write_bytes(b"a test\n" + line)
    with pytest.raises(DataError, match="line 2: not a hash and a split"):
        read_placed(file)


ALIKE = some.builds("late delivery of {} goods".format, some.text("abc ", max_size=9))


@SEEDED
@given(some.lists(some.lists(ALIKE, min_size=1), min_size=2))
def test_a_placed_query_stays_whatever_comes_and_goes(tmp_path_factory, versions):
    file, first = tmp_path_factory.mktemp("splits") / "splits.txt", {}
    for texts in versions:
        sides = dict(zip(texts, splits_of(texts, None, read_placed(file)), strict=True))
        record_placed(file, {query_hash(text): side for text, side in sides.items()})
        assert all(first.setdefault(text, side) == side for text, side in sides.items())


def test_queries_keep_the_sides_that_the_live_release_had_them_on(workspace):
    def tested():
        return [x.id for x in read_records(workspace.artifacts / "data/test_queries.jsonl", Query)]

    before, rows = tested(), read_csv(workspace.raw / "queries.csv")
    write_csv(workspace.raw / "queries.csv", [row | {"split": ""} for row in rows])
    run_stages(workspace, "ingest")
    assert tested() == before and len(read_placed(workspace.splits)) == 60
