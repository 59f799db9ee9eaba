import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SEEDED

from fewrank.search.queries.syntax import Operators, parse


def phrases(*texts):
    return frozenset(tuple(text.split()) for text in texts)


@pytest.mark.parametrize(
    ("query", "operators", "searched"),
    [
        ('"Wear and tear" rug', Operators(phrases("wear and tear")), '"Wear and tear" rug'),
        ("(“Café” s. 21)", Operators(phrases("cafe")), "(“Café” s. 21)"),
        ("„a b“ «c»", Operators(phrases("a b", "c")), "„a b“ «c»"),
        ('合同"违约"条款', Operators(phrases("违 约")), '合同"违约"条款'),
        ("-tenant rug -dog", Operators(excluded_words=frozenset(["tenant", "dog"])), " rug "),
        ('rug -"fair wear"', Operators(excluded_phrases=phrases("fair wear")), "rug "),
        ("valve -KX-200 -s21", Operators(excluded_phrases=phrases("kx 200", "s21")), "valve  "),
        ('"a -b c"', Operators(phrases("a b c")), '"a -b c"'),
        (
            "-dog pre- and post-sale",
            Operators(excluded_words=frozenset(["dog"])),
            " pre- and post-sale",
        ),
    ],
)
def test_operators_are_found(query, operators, searched):
    parsed = parse(query)
    assert (parsed.operators, "".join(text for text, _ in parsed.pieces)) == (operators, searched)


@pytest.mark.parametrize(
    "prose",
    [
        "a second-hand car - and a well-known make -- broke",
        "a balance of -500 or -£20 at -5.5%",
        'he said "pay me',
        'a 5" pipe and a 6" valve',
        "Smith -v- Jones",
        "the tenant -who had left- was sued",
        "-rent\n-deposit\n -repairs",
        "the --force flag",
        '"" and "?"',
        "the tenant's 'deposit'",
    ],
)
def test_prose_stays_ordinary_text(prose):
    parsed = parse(prose)
    assert (parsed.operators, parsed.pieces) == (Operators(), [(prose, False)])


@SEEDED
@given(st.text('"“”-ab1 \n(', max_size=30))
def test_only_what_is_excluded_leaves_a_query(query):
    parsed = parse(query)
    excludes = parsed.operators.excluded_words or parsed.operators.excluded_phrases
    assert ("".join(text for text, _ in parsed.pieces) == query) != bool(excludes)
