import pytest

from fewrank.evaluation.comparison import Difference
from fewrank.releases.gate import judge
from fewrank.releases.registry import Record, State
from fewrank.releases.switching import prune


@pytest.mark.parametrize(
    ("gain", "promoted", "reason"),
    [
        (Difference(0.05, 0.01, 0.09), True, "+5.0"),
        (Difference(0.0, 0.0, 0.0), True, "+0.0"),
        (Difference(0.0, -0.015, 0.015), True, "-1.5"),
        (Difference(-0.01, -0.015, -0.005), False, "is worse"),
        (Difference(0.03, -0.05, 0.11), False, "not ruled out"),
    ],
)
def test_a_candidate_must_be_measurably_no_worse_on_every_measure(gain, promoted, reason):
    verdict = judge({"First": Difference(0.1, 0.1, 0.1), "Second": gain}, tolerance=0.02)
    assert verdict.promote == promoted and reason in verdict.reason


def test_pruning_keeps_the_live_release_and_drops_the_rolled_back_first():
    state = State("a", [Record(name, "", "", None, {}) for name in "abcde"], rolled_back={"d": ""})
    prune(state, keep=3)
    assert [record.id for record in state.releases] == ["a", "c", "e"]
