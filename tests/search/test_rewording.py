import pytest

from fewrank.records import query_key
from fewrank.search.analysis import Analyzer
from fewrank.search.rewording import KnownQueries

DEPOSIT = "landlord kept the deposit for ordinary wear and tear"
WORDS = {"employer", "employee", "hired", "fired", "landlord", "deposit", "ordinary", "without"}


def known(text, language="en"):
    return KnownQueries(["an unrelated question", text], Analyzer(language), WORDS.__contains__)


@pytest.mark.parametrize(
    ("judged", "asked"),
    [
        (DEPOSIT, "ordinary wear and tear: landlord kept the deposit"),
        (DEPOSIT, "deposit kept by my landlord for ordinary wear and tear"),
        (DEPOSIT, "landlord kept the deposit for wear and tear"),
        (DEPOSIT, "landlord kept the whole deposit for ordinary wear and tear"),
        (DEPOSIT, "landlord kept the depsoit for ordinary wear and tear"),
        (DEPOSIT, "landlrd kept deposits for ordinery wear and tear"),
        (DEPOSIT, "landlord kept the deposit for ordinary tear and wear"),
        (DEPOSIT, "land lord kept the deposit for ordinary wear and tear"),
        ("section 22 Housing Standards Act 2006", "Housing Standards Act 2006, section 22"),
        ("dismissal without notice", "dismissal wihtout notice"),
    ],
)
def test_a_rewording_is_recognised_and_casts_no_vote(judged, asked):
    assert known(judged).rewordings(asked) == [1]
    assert known(judged).near_copies(asked).tolist() == [False, True]


@pytest.mark.parametrize(
    ("one", "other", "language"),
    [
        ("dismissal of a worker with notice", "dismissal of a worker without notice", "en"),
        ("dismissal of a worker with notice", "dismissal of a worker wihtout notice", "en"),
        ("landlord is liable for repairs", "landlord is not liable for repairs", "en"),
        ("landlord can enter the flat", "landlord can't enter the flat", "en"),
        ("defects found before delivery", "defects found after delivery", "en"),
        ("lease with pets without children", "lease without pets with children", "en"),
        ("section 22 Housing Standards Act", "section 23 Housing Standards Act", "en"),
        ("section 14(2) Tenancies Act", "section 14(3) Tenancies Act", "en"),
        ("section 20", "section 22", "en"),
        ("deficiency of vitamin B in adults", "deficiency of vitamin D in adults", "en"),
        ("duties under part II of the act", "duties under part III of the act", "en"),
        ("memory management in C++", "memory management in C#", "en"),
        ("memory management in C++", "memory management in C", "en"),
        ("duty of the employer to report", "duty of the employee to report", "en"),
        ("hired during maternity leave", "fired during maternity leave", "en"),
        ("lawful deduction from wages", "unlawful deduction from wages", "en"),
        ("tenant sues landlord", "landlord sues tenant", "en"),
        ("notice given to the tenant", "notice given by the tenant", "en"),
        ("contratação direta com licitação", "contratação direta sem licitação", "pt"),
        ("Kündigung des Mieters mit Frist", "Kündigung des Mieters ohne Frist", "de"),
        ("sutarties nutraukimas su įspėjimu", "sutarties nutraukimas su be įspėjimu", "lt"),
    ],
)
def test_a_query_that_only_looks_alike_inherits_neither_grades_nor_votes(one, other, language):
    for judged, asked in ((one, other), (other, one)):
        assert known(judged, language).rewordings(asked) == []
        assert known(judged, language).near_copies(asked)[1]


def test_one_more_word_narrows_a_short_query():
    assert known("breast cancer").rewordings("breast cancer screening") == []


def test_a_key_keeps_the_signs_that_carry_meaning_and_no_others():
    apart = ["C", "C++", "C#", "NET", ".NET", "1.5", "1/5", "$5", "€5", "-5", "5", "A-", "A+"]
    assert len(set(map(query_key, apart))) == len(apart)
    assert query_key(" Wear-and-tear,  WHO pays?") == query_key("wear and tear: who pays")
