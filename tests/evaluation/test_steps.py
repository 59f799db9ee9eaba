import numpy as np
import pytest

from fewrank.evaluation.steps import distinct, validate_step, validate_theme_step
from fewrank.records import Query

OLD = np.full(100, 0.5)
# Its mean is zero, and its standard error 0.01.
NOISE = np.resize([1, -1], 100) * 0.1 * (99 / 100) ** 0.5


@pytest.mark.parametrize(
    ("gain", "at_least", "kept"),
    [(0.0048, 0, False), (0.0052, 0, True), (0.014, 0.015, False), (0.016, 0.015, True)],
)
def test_a_step_must_gain_half_a_standard_error_and_what_it_costs(gain, at_least, kept):
    assert validate_step("", OLD + NOISE + gain, OLD, at_least).kept == kept


@pytest.mark.parametrize(("won", "kept"), [(10, False), (12, True)])
def test_a_step_for_themes_must_gain_a_whole_standard_error(won, kept):
    old = np.arange(100) < 7
    new = (np.arange(100) >= 7) & (np.arange(100) < 7 + won)
    assert validate_theme_step("", new, old, np.arange(100) % 2).kept == kept


def test_a_step_that_trades_thin_themes_for_a_little_accuracy_is_not_kept():
    rows, themes = np.arange(1000), np.arange(21).repeat([960] + [2] * 20)
    new, old = rows < 960, rows >= 70
    assert validate_theme_step("", new, old, rows % 2).kept
    step = validate_theme_step("", new, old, themes)
    assert not step.kept and step.evidence.endswith("mean recall 99.7 to 4.8")


def test_near_copies_count_once_and_queries_without_an_answer_never():
    grades = [("a", 1), ("a", 2), ("b", 0.5), ("c", 0)]
    assert distinct(Query("", "", {"d": grade}, group=group) for group, grade in grades) == 2
