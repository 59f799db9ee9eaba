"""Takes grades and themes. An answer is sent only once they are on disk."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from fewrank.activity import collected
from fewrank.errors import QueryError
from fewrank.records import MAX_GRADE, Result
from fewrank.releases.live import OpenRelease, clean
from fewrank.search.sketch import sketch_of
from fewrank.server.context import SharedContext
from fewrank.server.parameters import Parameters

router = APIRouter(prefix="/api")


class Judgment(Parameters):
    query: str
    document_id: str
    grade: int = Field(ge=0, le=MAX_GRADE, strict=True)


class Correction(Parameters):
    document_id: str
    label: str = Field(max_length=200)


class Receipt(BaseModel):
    event: str


@router.post("/judgments")
def add_judgment(context: SharedContext, judgment: Judgment) -> Receipt:
    """Grade a result. Its query follows it from the next refresh on, and the next run learns."""
    query, shown = context.live.ask(
        lambda live: _cleaned_text_and_result(live, judgment.query, judgment.document_id)
    )
    file, sketch = context.workspace.collected, sketch_of(shown.text)
    return Receipt(event=collected.add_grade(file, query, shown.id, judgment.grade, sketch))


@router.post("/labels")
def add_label(context: SharedContext, correction: Correction) -> Receipt:
    """Give a document its right theme, in place of any that it has."""
    if not correction.label.strip():
        raise QueryError("The theme is empty.")
    theme, _ = context.live.ask(
        lambda live: _cleaned_text_and_result(live, correction.label, correction.document_id)
    )
    return Receipt(
        event=collected.add_theme(context.workspace.collected, correction.document_id, theme)
    )


@router.delete("/events/{event}", status_code=204)
def undo(context: SharedContext, event: str) -> None:
    """Withdraw a grade or a theme."""
    collected.undo(context.workspace.collected, event)


def _cleaned_text_and_result(live: OpenRelease, text: str, document: str) -> tuple[str, Result]:
    """The text as it is stored, and the document as a search for that text shows it."""
    text, _, _ = live.request(text, 1, None)
    if not (found := live.searcher.look_up(text, [document])):
        raise QueryError(f"There is no document {clean(document)[:100]!r}.")
    return text, found[0]
