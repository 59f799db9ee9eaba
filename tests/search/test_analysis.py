import pytest

from fewrank.search.analysis import STEMMERS, Analyzer


@pytest.mark.parametrize(
    ("language", "query", "document"),
    [
        ("en", "evicting tenants", "The tenant was evicted"),
        ("pt", "licitações", "a licitação"),
        ("pt", "licitacao", "a LICITAÇÃO"),
        ("pt", "licitac\u0327a\u0303o", "a licitação"),
        ("pt", "lei 8666/93", "Lei 8.666/93, art. 24"),
        ("de", "STRASSE", "die Straße"),
        ("zh", "合同", "劳动合同纠纷"),
        ("ja", "ＡＢＣ契約", "abcの契約書"),
        ("hi", "किताब", "यह किताब है"),
    ],
)
def test_a_query_finds_other_forms_of_its_words(language, query, document):
    analyzer = Analyzer(language)
    assert set() < set(analyzer.terms(query)) <= set(analyzer.terms(document, indexing=True))


def test_a_reference_is_kept_whole_beside_its_parts():
    assert Analyzer("pt").terms("da Lei 8.666/93") == ["lei", "8666/93", "8666", "93"]


def test_vowel_signs_are_not_folded_like_accents():
    assert Analyzer("xx").terms("कुल") != Analyzer("xx").terms("कल")


@pytest.mark.parametrize("language", STEMMERS)
def test_every_listed_language_has_a_stemmer(language):
    assert Analyzer(language).terms("2024") == ["2024"]
