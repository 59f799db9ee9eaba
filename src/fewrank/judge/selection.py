"""Evolves demonstrations, and chooses among them by agreement with people against cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias
from zlib import crc32

import numpy as np
from sklearn.metrics import cohen_kappa_score

from fewrank.judge.answers import Answer
from fewrank.judge.calibration import Calibration
from fewrank.judge.demonstrations import Demonstration, Evolution, cost
from fewrank.judge.grader import Grader

Answered: TypeAlias = list[tuple[int, Answer | None]]
"""People's grades, each with the model's answer."""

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

    def shown_as(self, grade: int, reasoning: str | None = None) -> Demonstration:
        return Demonstration({"query": self.query, "passage": self.passage}, grade, reasoning)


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


def ask(grader: Grader, shown: Sequence[Demonstration], cases: Sequence[Case]) -> Answered:
    # A user's demonstration may come from any query.
    used = {each.inputs["query"] for each in shown}
    return [(x.grade, grader(x.query, x.passage, shown)) for x in cases if x.query not in used]


def agreement(answered: Answered, calibration: Calibration) -> float:
    """Cohen's quadratic weighted kappa (1968), scaled down by the share that got no grade."""
    grades = np.array([(grade, calibration.grade(x)) for grade, x in answered if x]).reshape(-1, 2)
    human, model = grades.T
    if len({*human, *model}) < 2:
        return 0.0
    kappa = cohen_kappa_score(human, model, labels=range(grades.max() + 1), weights="quadratic")
    return float(kappa) * len(grades) / len(answered)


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
            answered = ask(grader, shown, cases.choosing)
            found = agreement(answered, Calibration.fit(answered))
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
        answers = [(case, teacher(case.query, case.passage, shown)) for case in batch]
        evolution.evolve(
            (case.shown_as(x.grade, x.reasoning), 1 - abs(x.grade - case.grade) / grader.top_grade)
            for case, x in answers
            if x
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
