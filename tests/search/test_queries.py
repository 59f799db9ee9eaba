"""What a query asks for and what its results say, in each store."""

from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import pytest
from indexes import Indexes
from support import COOKING, TEXTS, searcher_over

from fewrank.errors import QueryError
from fewrank.records import Document, Excerpt, GradedQuery, Synonym
from fewrank.releases.hosts import embedded
from fewrank.search.analysis import Analyzer
from fewrank.search.blending import Recipe
from fewrank.search.queries.fields import order_named, store_filters
from fewrank.search.searcher import Options, Searcher
from fewrank.stores import base

FILLER = " ".join(f"The court heard submission {n} about costs." for n in range(60))
SWARM = "A beekeeper was liable when a swarm from her hives settled next door."
CLAUSE = " ".join(f"term{n}" for n in range(70))
WORDS = {
    "worn": "The carpet showed fair wear\nand tear.",
    "reversed": "Tear and wear of the carpet was the tenants' fault.",
    "wears": "Whoever wears and tears a carpet pays for it.",
    "late": f"The carpet was stained. {FILLER} The tenant denied wear and tear.",
    "clause": f"{FILLER} {CLAUSE}",
    "nda": "She signed an NDA before the interview.",
    "secrecy": "He broke the non-disclosure agreement.",
    "harpsichord": "The order was for a harpsi\xad\nchord.",
    "dehumidifier": "It stood by the dehumidi-\nfier.",
    "Göttingen": "<p>The goods went to G&ouml;ttingen.</p>",
    "markup": '<table class="table"><tr><td>A dog barked.</td></tr></table>',
    "table": "The removers scratched a dining table.",
    "IT": "The firm outsourced its IT in the spring.",
    "will": "The aunt's will left the shop to her nephew.",
    "XK4711": "The order was for part ＸＫ４７１１.",
    "KX200": "The order was for the valve KX-200.",
    "ZR-77": "The order was for the pump ZR77.",
    "2.1.10": "The fault was in version 2.1.10 of the program.",
    "2.10.1": "The fault was in version 2.10.1 of the program.",
    "Lodz": "The goods went to Łódź.",
    "Tromsø": "The goods went to Tromso.",
    "Zorvex": "The floor has Zorvex™ tiles.",
    "wifi": "The hotel ordered Wi-Fi.",
    "e-mail": "Notice was given by email.",
    "C++": "The engine was written in C++.",
    "C#": "The engine was written in C#.",
    "To be or not to be": "He asked: to be, or not to be?",
}
AMOUNTS = [
    {"betrag": "1.200 €", "ratio": "1.200", "price": "1.200", "cost": "1,200"},
    {"betrag": "12,50 €", "ratio": "2.5", "price": "350", "cost": "350"},
]
DOCUMENTS = [
    *(Document(key, text) for key, text in WORDS.items()),
    *(Document(f"d{n}", text) for n, text in enumerate(TEXTS)),
    *(Document(f"order{n}", f"Order {n} on costs.", {"Fee": f"£{n},000"}) for n in range(1, 121)),
    *(Document(f"copy{n}", SWARM.replace(" ", " " * n), {"box": str(n % 2)}) for n in range(1, 70)),
    Document(
        "hens", "Hens were kept in the yard.", {"tags": '["lease", "animals"]', "date": "2019"}
    ),
    Document("goat", "A goat was kept in the yard.", {"tags": "['animals']", "date": "2021-03-01"}),
    Document("cart", "A cart was kept in the yard.", {"tags": "[]", "folder": "farm/north"}),
    *(Document(f"sum{n}", f"A sum, number {n}.", cells) for n, cells in enumerate(AMOUNTS)),
    Document("paged", f"A lease.\f\fThe zeppelin fell.\f{FILLER} A second zeppelin fell.\f"),
    Document("titled", "Nothing more.", {"title": "Quiet enjoyment", "code": "5e400"}),
]


@pytest.fixture(scope="module", params=["embedded", "segments", "weaviate"])
def searcher(request, encoder, tmp_path_factory):
    """But for the first, the index begins with other texts under some of the ids."""
    if request.param == "weaviate":
        request.getfixturevalue("weaviate")
    indexes = Indexes(encoder, tmp_path_factory.mktemp("queries"), request.param)
    request.addfinalizer(indexes.drop)
    if request.param != "embedded":
        stale = [Document(x.id, f"{y.text} Stale.", y.metadata) for x, y in pairwise(DOCUMENTS)]
        earlier = [stale[n] if n % 6 == 0 else x for n, x in enumerate(DOCUMENTS[:-1])]
        indexes.of(
            [*earlier, Document("gone", f"{SWARM} Wear and tear of a zeppelin, by The Who.")]
        )
    with patch.object(embedded, "SMALL_PASSAGES", 0):
        index = indexes.of(DOCUMENTS)
    assert (indexes.folder / "segment-1").exists() == (request.param == "segments")
    return Searcher(encoder, Analyzer("en"), index, folds_copies=True)


def found(searcher, query, k=1000, sort=None, **filters):
    language = searcher.analyzer.language
    options = Options(sort=sort and order_named(sort, searcher.index, language))
    return [
        x.id
        for x in searcher.search(
            query, k, store_filters(filters, searcher.index, language), options
        )
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"WEAR and tear"', {"worn", "late"}),
        ('carpet "wear and tear" "was stained"', {"late"}),
        ('"wear and tear" -tenants', {"worn"}),
        ('"wear and tear" -"fair wear"', {"late"}),
        (f'"{CLAUSE}"', {"clause"}),
        ('"quiet enjoyment"', {"titled"}),
        ('"enjoyment nothing"', set()),
        ('"version 2.1"', set()),
        ('carpet "purple elephant"', set()),
    ],
)
def test_a_phrase_is_required_as_written(searcher, query, expected):
    results = searcher.search(query, 100)
    assert {x.id for x in results} == expected


def test_a_result_shows_the_passage_with_the_phrase(searcher):
    [result] = searcher.search('stained carpet "denied wear"', 5)
    assert "denied wear" in result.text
    pieces = searcher.marked(
        "The wear and the wear and tear of a tenant", '"wear and tear" -tenant'
    )
    assert [text for text, marked in pieces if marked] == ["wear", "wear", "and", "tear"]


def test_a_sentence_whose_quote_is_in_no_document_is_searched_as_prose(searcher):
    [result] = searcher.search('why did the landlord keep my "security bond" deposit?', 1)
    assert (result.id, result.corrections) == ("d0", {'"security bond"': "security bond"})


@pytest.mark.parametrize("words", ["deposit?", "landlord tenant deposit kept after tenancy ended"])
def test_a_phrase_is_required_among_any_number_of_keywords(searcher, words):
    assert searcher.search(f'"security bond" {words}', 5) == []


@pytest.mark.parametrize("query", ["carpet -tenant", "-tenant"])
def test_an_excluded_word_counts_in_any_form_and_passage(searcher, query):
    assert set(found(searcher, "carpet")) - set(found(searcher, query)) >= {"reversed", "late"}
    assert len(found(searcher, query)) == len(found(searcher, "carpet")) - 2


@pytest.mark.parametrize("few", [0, 1000])
def test_operators_hold_however_many_documents_they_leave(searcher, monkeypatch, few):
    monkeypatch.setattr(base, "FEW_IDS", few)
    assert len(found(searcher, 'swarm "on costs"')) == 120
    assert not any("order" in key for key in found(searcher, "order on costs -costs"))


@pytest.mark.parametrize("searcher", ["weaviate"], indirect=True)
def test_operators_hold_beyond_the_depth_that_weaviate_can_search(searcher, monkeypatch):
    monkeypatch.setattr("fewrank.stores.weaviate.store.MAX_LIMIT", 110)
    monkeypatch.setattr(base, "FEW_IDS", 0)
    assert len(found(searcher, "order on costs -costs -swarm", 20)) == 20
    assert found(searcher, 'order on costs "a goat"') == ["goat"]


def test_a_grade_stands_only_against_the_operators_that_it_was_given_for(searcher):
    for judged, expected in (('"wear and tear"', "wears"), ("wear and tear", "worn")):
        graded = searcher.with_grades([GradedQuery(judged, {"wears": 2, "worn": 1})])
        assert found(graded, '"wear and tear"', 1) == [expected]


@pytest.mark.parametrize("word", list(WORDS)[7:10] + list(WORDS)[11:])
def test_keywords_alone_find_a_hard_word(searcher, word):
    by_keywords = replace(searcher, recipe=Recipe(vector_weight=0))
    first, *others = by_keywords.search(word, 2)
    assert (first.id, first.weak, first.corrections) == (word, False, {})
    assert all(first.score > other.score for other in others)


@pytest.mark.parametrize("query", ["ızgara", "IZGARA", "izgara", "ığdır", "Iğdır", "igdir"])
def test_turkish_letters_match_in_either_case(encoder, tmp_path, query):
    texts = ["Izgara bozuldu.", "Mallar IĞDIR şehrine gitti.", "Kiracı dava açtı."]
    documents = [Document(str(n), text) for n, text in enumerate(texts)]
    searcher = searcher_over(documents, encoder, tmp_path, "tr", recipe=Recipe(0))
    [result] = searcher.search(query, 5)
    assert (result.id, result.corrections) == ("0" if "z" in query.lower() else "1", {})


@pytest.mark.parametrize(
    ("query", "corrections", "first"),
    [
        ("harpsicord", {"harpsicord": "harpsichord"}, "harpsichord"),
        ("Zeppelni fell", {"Zeppelni": "Zeppelin"}, "paged"),
        ("outsorsed", {"outsorsed": "outsourced"}, "IT"),
        ("Gottingem", {"Gottingem": "Göttingen"}, "Göttingen"),
    ],
)
def test_a_misspelt_word_is_corrected(searcher, query, corrections, first):
    [result] = searcher.search(query, 1)
    assert (result.corrections, result.id) == (corrections, first)


@pytest.mark.parametrize(
    "query",
    [
        "XK4712",
        "2.1.11",
        "ZORVEY tiles",
        "zorvey/12",
        "a@zorvey.org",
        "boat",
        "tilde",
        'tiles -"x" "floor" qzqzqz',
    ],
)
def test_numbers_references_and_real_words_are_not_corrected(searcher, query):
    assert searcher.search(query, 1)[0].corrections == {}


@pytest.mark.parametrize("query", ["NDAs", "non disclosure agreements", "gagging clause"])
def test_synonyms_find_each_other(searcher, query):
    rows = [Synonym("NDA", "non-disclosure agreement"), Synonym("nda", "gagging clause")]
    results = replace(searcher, synonyms=rows, recipe=Recipe(0)).search(query, 2)
    assert {(x.id, x.weak) for x in results} == {("nda", False), ("secrecy", False)}
    assert set(found(replace(searcher, recipe=Recipe(0)), query, 2)) != {"nda", "secrecy"}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"tags": "animals"}, {"hens", "goat"}),
        ({"tags": "lease"}, {"hens"}),
        ({"folder": "farm"}, {"cart"}),
        ({"fee": "9000..11,000"}, {"order9", "order10", "order11"}),
        ({"fee": ["..1000", "120000..", "5000"]}, {"order1", "order5", "order120"}),
        ({"fee": "1000..3000", "id": ["order3", "order4"]}, {"order3"}),
        ({"fee": "1..2"}, set()),
    ],
)
def test_filters_on_lists_and_ranges(searcher, filters, expected):
    assert set(found(searcher, "kept in the yard", **filters)) == expected


@pytest.mark.parametrize("written", ["a..b", "20..10", "1..2..3"])
def test_a_bad_range_is_refused(searcher, written):
    with pytest.raises(QueryError, match="no range of numbers"):
        found(searcher, "costs", fee=written)


def test_the_relevant_results_are_sorted_and_the_others_follow(searcher):
    assert found(searcher, "kept in the yard", 3, "date") == ["goat", "hens", "cart"]
    assert found(searcher, "kept in the yard", 3, "date:asc") == ["hens", "goat", "cart"]
    assert found(searcher, '"on costs"', 2, "fee:desc") == ["order120", "order119"]
    assert sorted(found(searcher, "goat", sort="fee")) == sorted(found(searcher, "goat"))
    assert found(searcher, "goat", 1, "fee") == ["goat"]


@pytest.mark.parametrize(
    ("field", "language", "is_large"),
    [
        ("betrag", "en", True),
        ("ratio", "de", False),
        ("price", "de", True),
        ("price", "en", False),
        ("cost", "de", True),
    ],
)
def test_a_number_with_two_readings_follows_its_column(searcher, field, language, is_large):
    searcher, both = replace(searcher, analyzer=Analyzer(language)), ["sum0", "sum1"]
    assert found(searcher, "sum", **{field: "1000..2000"}) == ["sum0"] * is_large
    written = AMOUNTS[0][field]
    assert found(searcher, "sum", **{field: f"{written}..{written}"}) == ["sum0"]
    assert found(searcher, '"a sum"', sort=field) == (both[::-1] if is_large else both)


@pytest.mark.parametrize(("most", "complete"), [(2, False), (3, True), (4, True)])
def test_counts_say_whether_they_reached_every_match(searcher, monkeypatch, most, complete):
    monkeypatch.setattr("fewrank.search.results.arranging.MOST_MATCHES", most)
    assert searcher.counts('"in the yard"', {}, None).complete == complete


def test_counts_are_what_a_filter_would_leave(searcher):
    counted = searcher.counts('"in the yard"', {}, None)
    assert (counted.matches, counted.counts) == (
        3,
        {
            "date": {"2019..2019": 1, "2021..2021": 1},
            "folder": {"farm": 1, "farm/north": 1},
            "tags": {"animals": 2, "lease": 1},
        },
    )
    assert searcher.counts("beekeeper", {}, ["box"]).counts == {"box": {"0": 1, "1": 1}}


def test_copies_make_one_result_that_names_those_within_the_filters(searcher):
    first, *others = searcher.search("swarm from her hives", 10)
    assert {first.id, *first.copies} == {f"copy{n}" for n in range(1, 70)}
    assert len(others) == 9 and not any(x.copies or "copy" in x.id for x in others)
    [even] = searcher.search("swarm", 10, {"box": ["0"]})
    assert {even.id, *even.copies} == {f"copy{n}" for n in range(2, 70, 2)}
    assert all("copy" in x.id for x in searcher.measured().search("swarm from her hives", 10))


def test_like_finds_others_and_neither_the_document_nor_its_copies(searcher):
    assert {x.id for x in searcher.search("", 2, {}, Options(like="hens"))} == {"goat", "cart"}
    assert not any("copy" in x.id for x in searcher.search("", 500, {}, Options(like="copy3")))


def test_passages_come_with_their_pages(searcher):
    [result] = searcher.search("the zeppelin fell", 1, {}, Options(passages=2))
    assert (
        result.passages[0] == Excerpt(result.text, result.page) == Excerpt("The zeppelin fell.", 3)
    )
    assert result.passages[1].page == 4 and "second zeppelin" in result.passages[1].text
    assert searcher.search("goat", 1)[0].page is None


@pytest.mark.parametrize("query", ["cckqpdj jwdrkrgz", "98765", "Smith v. Jones", "-", '"'])
def test_nonsense_gets_only_weak_results(searcher, query):
    assert [x.weak for x in searcher.search(query, 10)] == [True] * 10


def test_either_side_of_an_or_is_a_full_answer(searcher):
    results = searcher.search("hens or goat", 5, {"tags": ["animals"]})
    assert {(x.id, x.weak) for x in results} == {("hens", False), ("goat", False)}


def test_results_from_another_field_are_weak_unless_the_team_says_otherwise(searcher):
    assert sum(searcher.search(query, 1)[0].weak for query in COOKING[:7]) >= 6
    assert not searcher.search("money withheld by a landlord when a tenancy ends", 1)[0].weak
    graded = searcher.with_grades([GradedQuery(COOKING[0], {"goat": 1})])
    assert [x.weak for x in graded.search(COOKING[0], 2)] == [False, True]
