"""Search and classification."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from fewrank.errors import QueryError
from fewrank.records import Result
from fewrank.releases.live import clean, parse_filters
from fewrank.server.context import SharedContext
from fewrank.server.parameters import Parameters

MAX_K, MAX_OFFSET, MAX_TEXTS, MAX_FILTERS = 100, 1000, 256, 100
RELEASE_HEADER = "X-Fewrank-Release"

router = APIRouter(prefix="/api")


class SearchRequest(Parameters):
    q: str
    k: int = Field(10, ge=1, le=MAX_K)
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    filter: list[str] = Field([], max_length=MAX_FILTERS, description="FIELD=VALUE")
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
    release, results = context.search(asked.q, asked.offset + asked.k, filters, asked.release)
    if not asked.offset and not asked.release:
        context.log_query(release, clean(asked.q), results)
    return release, results[asked.offset :]


@router.post("/classify")
async def classify(context: SharedContext, asked: ClassifyRequest) -> list[dict[str, Any]]:
    """The same list as `fewrank classify --json` gives."""
    if (asked.text is None) == (asked.texts is None):
        raise QueryError("Give either text or texts.")
    texts = asked.texts if asked.texts is not None else asked.text or ""
    predictions = await context.in_thread(lambda: context.live.classify(texts, asked.metadata))
    return [prediction.as_json() for prediction in predictions]
