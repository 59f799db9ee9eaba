from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from support import SEEDED

from fewrank.judge.agreement import agreement_of
from fewrank.judge.scale import default_scale
from fewrank.params import Params


@pytest.mark.parametrize("highest", [0, 0.6, 1, 2])
def test_a_new_team_keeps_three_grades_whatever_it_has_given(highest):
    assert [x.name for x in default_scale(highest, 1)] == ["Not relevant", "Relevant", "Best"]


@SEEDED
@given(st.floats(0, 100), st.floats(0.1, 100))
def test_the_default_scale_is_valid_and_its_names_respect_relevant_grade(highest, relevant):
    scale = default_scale(highest, relevant)
    Params(relevant_grade=relevant, grading={"scale": scale})
    assert scale[-1].grade >= highest
    for level in scale:
        assert (level.name in ("Not relevant", "Barely related", "Related")) == (
            level.grade < relevant
        )


@pytest.mark.parametrize(
    ("grades", "message"), [([1, 2], "rise from 0"), ([0, 3, 3], "twice"), ([0, 1], "reaches")]
)
def test_a_bad_scale_is_refused(grades, message):
    with pytest.raises(ValueError, match=message):
        Params(relevant_grade=2, grading={"scale": [{"grade": x, "name": "x"} for x in grades]})


@SEEDED
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_kappa_is_scikit_learns(pairs):
    kappa = agreement_of(Counter(pairs), 1).kappa
    if len({grade for pair in pairs for grade in pair}) == 1:
        assert kappa is None
    else:
        own, other = zip(*pairs, strict=True)
        expected = cohen_kappa_score(own, other, labels=range(4), weights="quadratic")
        assert kappa == pytest.approx(expected, abs=1e-9)
