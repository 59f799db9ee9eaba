"""Evolves demonstrations, and chooses among them by agreement with people against cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from zlib import crc32

import numpy as np
from sklearn.metrics import cohen_kappa_score

from fewrank.judge.demonstrations import Demonstration, Evolution, cost
from fewrank.judge.grader import Grader

FEWEST_CASES = 20
CASES = 60
_CASES_A_ROUND = 8
# The agreement that a prompt of twice the cost must add.
_WORTH_DOUBLING = 0.02
_PATIENCE, _PROGRESS = 5, 0.01


@dataclass(frozen=True)
class Case:
    """A result that a person graded. Near-copies of its query share its `group`."""

    query: str
    passage: str
    grade: int
    group: str


@dataclass(frozen=True)
class Cases:
    """No query has cases in two of these, and new cases move no old one."""

    supplying: list[Case]
    choosing: list[Case]
    confirming: list[Case]

    @classmethod
    def of(cls, cases: Sequence[Case], count: int = CASES) -> "Cases":
        thirds = [[x for x in cases if crc32(x.group.encode()) % 3 == at] for at in range(3)]
        supplying, choosing, confirming = map(_grades_in_turn, thirds)
        return cls(supplying, choosing[:count], confirming[:count])


def agreement(grader: Grader, shown: Sequence[Demonstration], cases: Sequence[Case]) -> float:
    """Cohen's quadratic weighted kappa (1968), scaled down by the share that got no grade."""
    # A user's demonstration may come from any query.
    used = {each.inputs["query"] for each in shown}
    cases = [case for case in cases if case.query not in used]
    answers = [(case.grade, grader(case.query, case.passage, shown)) for case in cases]
    grades = np.array([(grade, found.output) for grade, found in answers if found]).reshape(-1, 2)
    human, model = grades.T
    if len({*human, *model}) < 2:
        return 0.0
    kappa = cohen_kappa_score(human, model, labels=range(grades.max() + 1), weights="quadratic")
    return float(kappa) * len(grades) / len(cases)


def choose(
    evolution: Evolution,
    grader: Grader,
    teacher: Grader,
    cases: Cases,
    given: Sequence[Demonstration],
    rounds: int,
    save: Callable[[], None],
) -> list[Demonstration]:
    """The demonstrations to judge with. Each round, `teacher` tries further supplying cases."""
    utilities: dict[tuple[str, ...], float] = {}

    def utility(shown: list[Demonstration]) -> float:
        key = tuple(each.id for each in shown)
        if key not in utilities:
            found = agreement(grader, shown, cases.choosing)
            utilities[key] = found - _WORTH_DOUBLING * math.log2(cost(shown))
        return utilities[key]

    def best() -> list[Demonstration]:
        evolved = [
            x for x in map(evolution.shown, evolution.options) if len(x) <= evolution.max_num
        ]
        return max(evolved + evolution.user_options(given), key=utility)

    idle = 0
    while evolution.rounds < rounds and idle < _PATIENCE and not evolution.disable_evolve:
        shown, start = best(), evolution.rounds * _CASES_A_ROUND
        batch = np.take(
            np.array(cases.supplying), range(start, start + _CASES_A_ROUND), mode="wrap"
        )
        answers = [(teacher(case.query, case.passage, shown), case.grade) for case in batch]
        evolution.evolve(
            (x, 1 - abs(x.output - grade) / grader.top_grade) for x, grade in answers if x
        )
        evolution.rounds += 1
        save()
        idle = 0 if utility(best()) >= utility(shown) + _PROGRESS else idle + 1
    return best()


def _grades_in_turn(cases: Sequence[Case]) -> list[Case]:
    """A stable shuffle in which rare grades come up as often as common ones, while they last."""
    ordered = sorted(cases, key=lambda case: crc32(f"{case.query} {case.passage}".encode()))
    piles = [[x for x in ordered if x.grade == grade] for grade in sorted({x.grade for x in cases})]
    return [case for turn in zip_longest(*piles) for case in turn if case]
