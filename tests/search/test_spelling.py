from types import SimpleNamespace

import pytest

from fewrank.search.queries.spelling import Speller


def corrected(typed, held, language="en"):
    vocabulary = SimpleNamespace(words_of_length=lambda n: {held: 1} if n == len(held) else {})
    return Speller(vocabulary, language, lambda _: False).corrections(typed)


@pytest.mark.parametrize(
    ("typed", "held", "language"),
    [
        ("chia", "china", "en"),
        ("digoxin", "dioxin", "en"),
        ("hyperpigmentation", "hypopigmentation", "en"),
        ("kotek", "kotem", "pl"),
        ("skog", "skob", "no"),
    ],
)
def test_a_word_that_people_use_is_not_taken_for_its_neighbour(typed, held, language):
    assert corrected(typed, held, language) == {}


@pytest.mark.parametrize(
    ("typed", "held"),
    [
        ("goverment", "government"),
        ("lenght", "length"),
        ("seperate", "separate"),
        ("recieve", "receive"),
        ("harrasment", "harassment"),
        ("concensus", "consensus"),
        ("priviledge", "privilege"),
        ("zorvxe", "zorvex"),
    ],
)
def test_a_mistake_is_corrected_however_often_people_make_it(typed, held):
    assert corrected(typed, held) == {typed: held}
