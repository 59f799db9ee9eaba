import random
import string

from fewrank.ingest.splits import assign_splits


def random_queries(count):
    letters = random.Random(0).choices
    return [
        " ".join("".join(letters(string.ascii_lowercase, k=7)) for _ in "12345")
        for _ in range(count)
    ]


def splits_of(texts, given=None):
    return assign_splits(texts, given or [None] * len(texts), test_share=0.3)[0]


def test_new_queries_move_no_old_one_and_the_share_holds():
    texts = random_queries(1000)
    splits = splits_of(texts)
    assert splits[:600] == splits_of(texts[:600])
    assert 250 < splits.count("test") < 350


def test_copies_and_near_copies_stay_on_one_side():
    texts = random_queries(100)
    reworded = [" ".join(text.upper().split()[::-1]) + "?" for text in texts]
    misspelt = [text[:10] + text[11:] for text in texts]
    assert splits_of(texts + reworded + misspelt) == splits_of(texts) * 3


def test_a_given_split_stands_and_draws_its_copies():
    texts = random_queries(20)
    assert set(splits_of(texts * 2, [None] * 20 + ["valid"] * 20)) == {"valid"}
