"""A workspace's judged and logged queries, with the grades given since the last run."""

import math
from contextlib import suppress
from dataclasses import replace

from fewrank.activity.collected import read_collected
from fewrank.activity.queries import QueryLog
from fewrank.judge.queue import AskedQuery
from fewrank.records import COLLECTED, Query, query_key
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_json_or, read_records
from fewrank.workspace import Workspace

_LOGGED = 1000


def judged_queries(workspace: Workspace) -> dict[str, Query]:
    """By key: those of the last ingest, and what has been graded on the page since."""
    artifacts, queries = Artifacts(workspace), dict[str, Query]()
    for file in (artifacts.training_queries, artifacts.test_queries):
        # A run that is under way may not have written them yet.
        with suppress(FileNotFoundError, ValueError, RuntimeError):
            queries |= {query_key(query.text): query for query in read_records(file, Query)}
    collected = read_collected(workspace.collected)
    for key, grades in collected.grades.items():
        known = queries.get(key, Query(COLLECTED + key, collected.texts[key], {}, group=key))
        queries[key] = replace(known, grades=known.grades | grades)
    return queries


def results_to_grade(workspace: Workspace) -> list[tuple[str, str]]:
    """The query and the id of each result that the gate asked for, and that is still unjudged."""
    wanted = read_json_or(workspace.unsettled, [])
    grades = read_collected(workspace.collected).grades if wanted else {}
    return [(text, key) for text, key in wanted if key not in grades.get(query_key(text), ())]


def top_grade(queries: dict[str, Query], relevant_grade: float) -> int:
    """The top of the scale that this team grades on."""
    grades = [grade for query in queries.values() for grade in query.grades.values()]
    return math.ceil(max(relevant_grade, max(grades, default=2)))


def asked_queries(workspace: Workspace, log: QueryLog) -> list[AskedQuery]:
    """Logged and judged queries, those that deserve a grade most first."""
    judged, asked = judged_queries(workspace), log.asked(_LOGGED)
    drifted = set(map(query_key, read_json_or(workspace.drifted, [])))
    found = {key: AskedQuery(query.text, query.grades) for key, query in judged.items()}
    for each in asked:
        key = query_key(each.text)
        grades = judged[key].grades if key in judged else {}
        found[key] = AskedQuery(each.text, grades, each.times, key in drifted)
    return sorted(found.values(), key=lambda query: -query.weight)
