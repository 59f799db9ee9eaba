"""Search, whole documents and classification."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from fewrank.errors import QueryError, UnknownDocumentError
from fewrank.records import Document, Result
from fewrank.search.queries.fields import clean, parse_filters
from fewrank.search.results.arranging import Counts
from fewrank.server.context import SharedContext
from fewrank.server.parameters import Parameters

MAX_K, MAX_OFFSET, MAX_TEXTS, MAX_FILTERS = 100, 1000, 256, 100
MAX_PASSAGES = 20
RELEASE_HEADER = "X-Fewrank-Release"

router = APIRouter(prefix="/api")


class _Matches(Parameters):
    q: str = ""
    like: str | None = Field(None, description="A document's id, in place of q")
    filter: list[str] = Field([], max_length=MAX_FILTERS, description="FIELD=VALUE")


class CountsRequest(_Matches):
    field: list[str] = Field([], max_length=MAX_FILTERS, description="All, if none is named")


class SearchRequest(_Matches):
    k: int = Field(10, ge=1, le=MAX_K)
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    passages: int = Field(0, ge=0, le=MAX_PASSAGES)
    sort: str | None = Field(None, description="FIELD, FIELD:asc or FIELD:desc")
    release: str | None = Field(
        None, description=f"The first page's {RELEASE_HEADER}, so that a switch moves no result."
    )


class ClassifyRequest(Parameters):
    text: str | None = None
    texts: list[str] | None = Field(None, max_length=MAX_TEXTS)
    metadata: dict[str, str] | list[dict[str, str]] | None = None


@router.get("/search")
async def search(
    context: SharedContext, asked: Annotated[SearchRequest, Query()], response: Response
) -> list[Result]:
    """The same list as `fewrank search --json` gives."""
    release, results = await context.in_thread(lambda: page_of(context, asked))
    response.headers[RELEASE_HEADER] = release
    return results


def page_of(context: SharedContext, asked: SearchRequest) -> tuple[str, list[Result]]:
    filters = parse_filters(asked.filter)
    options = context.live.ask(lambda live: live.options(asked.passages, asked.sort, asked.like))
    depth = asked.offset + asked.k
    release, results = context.search(asked.q, depth, filters, asked.release, options)
    # The monitor reads the log as what relevance put first.
    if not asked.offset and not asked.release and not asked.sort and asked.like is None:
        context.log_query(release, clean(asked.q), results)
    return release, results[asked.offset :]


@router.get("/counts")
async def counts(context: SharedContext, asked: Annotated[CountsRequest, Query()]) -> Counts:
    """How many of the results that are not weak have each value of each field."""
    filters = parse_filters(asked.filter)
    return await context.in_thread(
        lambda: context.live.counts(asked.q, filters, fields=asked.field, like=asked.like)
    )


@router.get("/documents/{id:path}")
async def document(context: SharedContext, id: str) -> Document:
    """The same as `fewrank show --json` gives."""
    try:
        return await context.in_thread(lambda: context.live.document(id))
    except UnknownDocumentError as error:
        raise HTTPException(404, str(error)) from error


@router.post("/classify")
async def classify(context: SharedContext, asked: ClassifyRequest) -> list[dict[str, Any]]:
    """The same list as `fewrank classify --json` gives."""
    if (asked.text is None) == (asked.texts is None):
        raise QueryError("Give either text or texts.")
    texts = asked.texts if asked.texts is not None else asked.text or ""
    predictions = await context.in_thread(lambda: context.live.classify(texts, asked.metadata))
    return [prediction.as_json() for prediction in predictions]
