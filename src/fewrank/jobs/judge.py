"""Has a language model grade the top results of recent queries, if it agrees with people."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fewrank.activity.queries import QueryLog
from fewrank.errors import DataError, ParamsError
from fewrank.jobs.current_judgments import judged_queries, top_grade
from fewrank.judge.calibration import Calibration
from fewrank.judge.demonstrations import Demonstration, Evolution
from fewrank.judge.grader import CallBudget, Grader, OutOfCalls
from fewrank.judge.language_models import language_model
from fewrank.judge.selection import FEWEST_CASES, Case, Cases, agreement, ask, choose
from fewrank.params import Judge, Params
from fewrank.records import Query, query_key
from fewrank.releases.live import LiveRelease, OpenRelease
from fewrank.storage import read_json_or, write_json
from fewrank.training.validation import first_by_group
from fewrank.workspace import Workspace

_GRADED_DEPTH = 5
_CASE_QUERIES, _CASES_OF_A_GRADE = 300, 5


@dataclass
class Outcome:
    """`agreement` is on queries that neither supplied nor chose the demonstrations."""

    model: str
    agreement: float | None = None
    trusted: bool = False
    demonstrations: int = 0
    graded: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    stopped: str | None = None
    last_failure: str | None = None


def judge(workspace: Workspace, params: Params) -> Outcome:
    settings = params.judge
    if settings.model is None:
        raise ParamsError("The judge is off. Name a model as judge.model in params.yaml.")
    release, judged = LiveRelease(workspace).current(), judged_queries(workspace, params)
    cases = cases_of(release, judged.values())
    log = QueryLog(workspace.logs, params.serve.keep_days)
    budget, top = CallBudget(settings.max_calls), top_grade(judged, params.relevant_grade)

    def grader_of(name: str, *, reasons: bool) -> Grader:
        model = language_model(name, settings.endpoint, reasons=reasons)
        return Grader(model, top, workspace.judge_answers, budget)

    grader = grader_of(settings.model, reasons=False)
    teacher = grader_of(settings.teacher, reasons=True) if settings.teacher else grader
    outcome, grades = Outcome(grader.model.name), []
    try:
        shown = _demonstrations(workspace.demonstrations, settings, grader, teacher, cases)
        calibration = Calibration.fit(ask(grader, shown, cases.choosing))
        found = agreement(ask(grader, shown, cases.confirming), calibration)
        outcome.demonstrations, outcome.agreement = len(shown), found
        outcome.trusted = found >= settings.min_agreement
        for asked in log.recent(params.monitor.window, params.monitor.days) * outcome.trusted:
            known = judged.get(query_key(asked.text))
            for result in release.searcher.measured().search(asked.text, _GRADED_DEPTH):
                if known and result.id in known.grades:
                    continue
                if answer := grader(asked.text, result.text, shown):
                    grade = calibration.grade(answer)
                    grades.append({"query": asked.text, "document_id": result.id, "grade": grade})
    except OutOfCalls as reason:
        outcome.stopped = str(reason)
    outcome.graded, outcome.counts = len(grades), dict(budget.counts)
    outcome.last_failure = budget.last_failure
    _save(workspace.model_grades, outcome, grades)
    return outcome


def _save(file: Path, outcome: Outcome, grades: list[dict[str, Any]]) -> None:
    """A run that stopped early adds to the same model's earlier grades."""
    earlier = read_json_or(file, {})
    if outcome.stopped and earlier.get("model") == outcome.model:
        latest = {(x["query"], x["document_id"]): x for x in [*earlier["grades"], *grades]}
        grades = list(latest.values())
    write_json(file, {"kind": "model-labelled", **vars(outcome), "grades": grades})


def cases_of(release: OpenRelease, queries: Iterable[Query]) -> Cases:
    cases = []
    for query in first_by_group(list(queries), _CASE_QUERIES):
        piles = (
            [k for k, x in query.grades.items() if x == grade] for grade in {*query.grades.values()}
        )
        ids = [key for pile in piles for key in pile[:_CASES_OF_A_GRADE]]
        found = release.searcher.look_up(query.text, ids)
        cases += [Case(query.text, x.text, round(query.grades[x.id]), query.group) for x in found]
    split = Cases.of(cases)
    if min(map(len, vars(split).values())) < FEWEST_CASES or len({x.grade for x in cases}) < 2:
        raise DataError(
            f"{len(cases)} grades by people are too few, or too alike, to check a model against. "
            f"It takes about {4 * FEWEST_CASES}, of a dozen queries or more, and not all the same."
        )
    return split


def _demonstrations(
    file: Path, settings: Judge, grader: Grader, teacher: Grader, cases: Cases
) -> list[Demonstration]:
    """What evolved is kept between runs, also when the model changes."""
    evolution = Evolution.load(file) if file.exists() else Evolution()
    evolution = replace(
        evolution,
        max_num=settings.max_num,
        allow_duplicate=settings.allow_duplicate,
        disable_evolve=settings.disable_evolve,
        top=sorted(evolution.top)[-settings.max_num :],
    )
    given = [
        Demonstration({"query": each.query, "passage": each.passage}, each.grade, each.reasoning)
        for each in settings.user_demos
    ]
    return choose(
        evolution, grader, teacher, cases, given, settings.rounds, lambda: evolution.save(file)
    )
