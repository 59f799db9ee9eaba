"""What the page shows: marked results with their grades, the queue, and the filters on offer."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query

from fewrank.activity.collected import read_collected
from fewrank.jobs.current_judgments import (
    asked_queries,
    judged_queries,
    results_to_grade,
    top_grade,
)
from fewrank.judge.queue import DEPTH, AskedQuery, WantedGrade, answers_of_similar, wanted_grades
from fewrank.models.transformer import Encoder
from fewrank.records import Floats, Result, query_key
from fewrank.releases.live import OpenRelease
from fewrank.releases.release import Release
from fewrank.server.context import ServerContext, SharedContext
from fewrank.server.searching import SearchRequest, page_of

_QUEUE, _QUEUE_THEMES = 20, 5
_QUEUED_QUERIES, _TRIED_QUERIES = 6, 40
_COMPARED_QUERIES = 300
_SAMPLED_DOCUMENTS, _SUGGESTIONS = 2000, 200

router = APIRouter(prefix="/api")


@router.get("/results", include_in_schema=False)
async def results(
    context: SharedContext, asked: Annotated[SearchRequest, Query()]
) -> dict[str, Any]:
    def answer() -> dict[str, Any]:
        release, found = page_of(context, asked)
        query = judged_queries(context.workspace).get(query_key(asked.q))
        themes = read_collected(context.workspace.collected).themes
        live, grades = context.live.current(), query.grades if query else {}
        cards = [_card(live, asked.q, x, grades, themes) for x in found]
        return {"release": release, "results": cards}

    return await context.in_thread(answer)


@router.get("/queue")
async def queue(context: SharedContext) -> list[dict[str, Any]]:
    """The results most worth a grade, and then documents whose theme is uncertain."""
    return await context.in_thread(lambda: _queue(context))


@router.get("/choices", include_in_schema=False)
def choices(context: SharedContext) -> dict[str, Any]:
    live = context.live.current()
    return {
        "themes": live.classifier.head.themes if live.classifier else [],
        "fields": _field_values(live) if live.release.index else {},
        "top_grade": top_grade(judged_queries(context.workspace), context.params.relevant_grade),
        "relevant_grade": context.params.relevant_grade,
        "other_release": context.other_release(),
    }


def _card(
    live: OpenRelease,
    query: str,
    result: Result,
    grades: Mapping[str, float],
    themes: Mapping[str, str],
) -> dict[str, Any]:
    pieces = live.searcher.analyzer.marked(result.text, query)
    known = {"grade": grades.get(result.id), "theme": themes.get(result.id, result.theme)}
    return asdict(result) | known | {"query": query, "pieces": pieces}


def _queue(context: ServerContext) -> list[dict[str, Any]]:
    live, other = context.live.current(), context.other_release()
    themes = read_collected(context.workspace.collected).themes
    deciding = (
        _card(live, query, result, {}, themes) | {"reason": "It can settle the last verdict"}
        for query, key in results_to_grade(context.workspace)
        for result in live.searcher.look_up(query, [key])
    )
    if cards := list(islice(deciding, _QUEUE)):
        return cards
    wanted, shown, queued = list[WantedGrade](), dict[tuple[str, str], Result](), 0
    asked = asked_queries(context.workspace, context.log)
    answered = [each for each in asked if any(each.grades.values())][:_COMPARED_QUERIES]
    # Searching every query would take minutes, and the first few give nearly all the best cards.
    for query in asked[:_TRIED_QUERIES]:
        rankings = [_ranking(context, live.release, x, query.text) for x in (None, other)]
        rankings.append(_relevant_to_similar(live, query, answered))
        shown |= {(query.text, x.id): x for ranking in rankings[::-1] for x in ranking}
        own = wanted_grades(query, *([x.id for x in ranking] for ranking in rankings))
        wanted, queued = wanted + own, queued + bool(own)
        if queued == _QUEUED_QUERIES:
            break
    cards = [
        _card(live, x.query, shown[x.query, x.document_id], {}, themes) | {"reason": x.reason}
        for x in sorted(wanted, key=lambda each: -each.worth)[:_QUEUE]
    ]
    unlabelled = {x.id: x for x in shown.values() if x.id not in themes}
    uncertain = _with_uncertain_theme(live, [*unlabelled.values()])
    return cards + [
        _card(live, "", x, {}, {}) | {"reason": "Its theme is uncertain"} for x in uncertain
    ]


@lru_cache(maxsize=1024)
def _ranking(context: ServerContext, live: Release, release: str | None, text: str) -> list[Result]:
    """`live` is there to make the cache forget at each switch."""
    return context.search(text, DEPTH, None, release)[1]


def _relevant_to_similar(
    live: OpenRelease, query: AskedQuery, others: list[AskedQuery]
) -> list[Result]:
    """The documents that were judged relevant to queries like this one."""
    vector = _cached_encoder(live.searcher.encoder)
    cosines = (float(vector(query.text) @ vector(other.text)) for other in others)
    ids = answers_of_similar(query, list(zip(cosines, others, strict=True)))
    found = {result.id: result for result in live.searcher.look_up(query.text, ids)}
    return [found[key] for key in ids if key in found]


@lru_cache(maxsize=1)
def _cached_encoder(encoder: Encoder) -> Callable[[str], Floats]:
    return lru_cache(2 * _COMPARED_QUERIES)(lambda text: encoder.encode([text], "query")[0])


def _with_uncertain_theme(live: OpenRelease, results: list[Result]) -> list[Result]:
    if not live.classifier or not results:
        return []
    found = live.classify([x.text for x in results], [x.metadata for x in results])
    pairs = sorted(zip(found, results, strict=True), key=lambda pair: pair[0].probability)
    return [x for guess, x in pairs if guess.uncertain and guess.label == x.theme][:_QUEUE_THEMES]


@lru_cache(maxsize=1)
def _field_values(live: OpenRelease) -> dict[str, list[str]]:
    """Values to suggest, from a sample of the documents. Any other can be typed."""
    values = defaultdict(set)
    for metadata in live.searcher.index.store.some_metadata(_SAMPLED_DOCUMENTS):
        for name, value in metadata.items():
            values[name.casefold()].add(value)
    return {name: sorted(own)[:_SUGGESTIONS] for name, own in sorted(values.items())}
