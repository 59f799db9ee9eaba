"""Takes grades and themes. An answer is sent only once they are on disk."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from fewrank.activity import collected
from fewrank.activity.votes import judge_key
from fewrank.errors import QueryError
from fewrank.records import MAX_GRADE, Result
from fewrank.releases.live import OpenRelease
from fewrank.search.queries.fields import clean
from fewrank.search.sketch import sketch_of
from fewrank.server.context import SharedContext
from fewrank.server.parameters import Parameters
from fewrank.server.people import JudgeName, judge_named

router = APIRouter(prefix="/api")


class Change(Parameters):
    document_id: str
    judge: str | None = Field(None, description="A personal token gives the name itself.")
    event: str | None = Field(
        None, pattern=r"^[0-9a-f]{16,32}$", description="A new id, which makes a retry safe."
    )


class Judgment(Change):
    query: str
    grade: Annotated[int, Field(ge=0, le=MAX_GRADE, strict=True)] | Literal["unsure", "cleared"]
    settles: bool = Field(False, description="The grade stands in place of every judge's.")


class Correction(Change):
    label: str = Field(max_length=200)


class Receipt(BaseModel):
    event: str


@router.post("/judgments")
def add_judgment(context: SharedContext, request: Request, judgment: Judgment) -> Receipt:
    """Grade a result. Its query follows it from the next refresh on, and the next run learns."""
    judge = judge_named(request, judgment.judge)
    grades = [level.grade for level in context.params.grading.scale or ()]
    if grades and isinstance(judgment.grade, int) and judgment.grade not in grades:
        raise QueryError(f"The scale has the grades {', '.join(map(str, grades))}.")
    query, shown = context.live.ask(
        lambda live: _cleaned_text_and_result(live, judgment.query, judgment.document_id)
    )
    event = collected.add_grade(
        context.workspace.collected,
        query,
        shown.id,
        judgment.grade,
        sketch_of(shown.text) if isinstance(judgment.grade, int) else "",
        judge=judge,
        settles=judgment.settles,
        event=judgment.event,
    )
    return Receipt(event=event)


@router.post("/labels")
def add_label(context: SharedContext, request: Request, correction: Correction) -> Receipt:
    """Give a document its right theme, in place of any that it has."""
    judge, file = judge_named(request, correction.judge), context.workspace.collected
    if not correction.label.strip():
        raise QueryError("The theme is empty.")
    theme, shown = context.live.ask(
        lambda live: _cleaned_text_and_result(live, correction.label, correction.document_id)
    )
    event = collected.add_theme(file, shown.id, theme, judge=judge, event=correction.event)
    return Receipt(event=event)


@router.delete("/events/{event}", status_code=204)
def undo(context: SharedContext, request: Request, judge: JudgeName, event: str) -> None:
    """Withdraw a grade or a theme. A personal token withdraws only its own."""
    with collected.collected_file(context.workspace.collected).reading() as history:
        given = history.events.get(event)
    if request.state.person.name and given and judge_key(given.judge) != judge_key(judge):
        raise HTTPException(403, "Only the judge who gave it can undo it.")
    collected.undo(context.workspace.collected, event, judge)


def _cleaned_text_and_result(live: OpenRelease, text: str, document: str) -> tuple[str, Result]:
    """The text as it is stored, and the document as a search for that text shows it."""
    text, _, _ = live.request(text, 1, None)
    if not (found := live.searcher.look_up(text, [document])):
        raise QueryError(f"There is no document {clean(document)[:100]!r}.")
    return text, found[0]
