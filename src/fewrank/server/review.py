"""What a judge has done, and how it compares with the others' work."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice, takewhile
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, Field

from fewrank.activity.collected import History, collected_file
from fewrank.activity.events import CLEARED, Event
from fewrank.activity.votes import judge_key
from fewrank.judge.agreement import agreement_of
from fewrank.server.cards import Card, card_of
from fewrank.server.context import SharedContext
from fewrank.server.parameters import Parameters
from fewrank.server.people import JudgeName

_PAGE = 20

router = APIRouter(prefix="/api", include_in_schema=False)


class Target(Parameters):
    query: str = ""
    document_id: str


class Day(Parameters):
    """`since` is when the judge's day began, which only their browser knows."""

    since: AwareDatetime


class Page(Parameters):
    offset: int = Field(0, ge=0)


@router.get("/card")
def card(
    context: SharedContext, judge: JudgeName, asked: Annotated[Target, Query()]
) -> Card | None:
    return card_of(context, judge, asked.query, asked.document_id)


@router.get("/progress")
def progress(
    context: SharedContext, judge: JudgeName, day: Annotated[Day, Query()]
) -> dict[str, Any]:
    """`last` is what an undo would withdraw."""
    with collected_file(context.workspace.collected).reading() as history:
        last = next(_newest_first(history, judge), None)
        today = _latest_of_each(
            takewhile(lambda x: x.at >= day.since, _newest_first(history, judge))
        )
        done = sum(x.grade not in (None, CLEARED) and not x.settles for x in today)
    return {"today": done, "last": last and asdict(last) | {"key": last.key}}


@router.get("/recent")
def recent(
    context: SharedContext, judge: JudgeName, page: Annotated[Page, Query()]
) -> dict[str, Any]:
    with collected_file(context.workspace.collected).reading() as history:
        standing = (x for x in _latest_of_each(_newest_first(history, judge)) if x.grade != CLEARED)
        events = list(islice(standing, page.offset, page.offset + _PAGE + 1))
    found = ((x, card_of(context, judge, x.query, x.document_id)) for x in events[:_PAGE])
    return {
        "results": [own | {"at": x.at, "settles": x.settles} for x, own in found if own],
        "next": page.offset + _PAGE if events[_PAGE:] else None,
    }


@router.get("/disagreements")
def disagreements(
    context: SharedContext, judge: JudgeName, page: Annotated[Page, Query()]
) -> dict[str, Any]:
    """Newest first. A judge who has not graded one is shown no grades with it."""
    with context.team.reading() as team:
        count = len(team.disputed)
        wanted = islice(reversed(team.disputed), page.offset, page.offset + _PAGE)
        results = [(team.texts[key], document) for key, document in wanted]
    found = [own for result in results if (own := card_of(context, judge, *result))]
    return {
        "count": count - len(results) + len(found),
        "results": found,
        "next": page.offset + _PAGE if page.offset + _PAGE < count else None,
    }


@router.get("/judges")
def judges(context: SharedContext, _: JudgeName) -> dict[str, Any]:
    relevant = context.params.relevant_grade
    with context.team.reading() as team:
        rows = [
            {"judge": team.names.get(key, ""), "grades": count, "shared": team.shared[key]}
            | (asdict(agreement_of(+team.pairs[key], relevant)) if team.shared[key] else {})
            for key, count in (+team.given).most_common()
        ]
        return {"judges": rows, "queries": sum(map(bool, team.grades.values()))}


def _newest_first(history: History, judge: str) -> Iterator[Event]:
    return history.standing(reversed(history.judges.get(judge_key(judge), [])))


def _latest_of_each(newest_first: Iterator[Event]) -> Iterator[Event]:
    seen = set()
    for event in newest_first:
        if (target := (event.key, event.document_id, event.settles)) not in seen:
            seen.add(target)
            yield event
