"""Takes a candidate through the gate."""

from dataclasses import dataclass
from pathlib import Path

from fewrank.evaluation.comparison import Difference, paired_difference
from fewrank.evaluation.metrics import ndcg
from fewrank.evaluation.themes import correct_themes
from fewrank.records import Label, Query
from fewrank.releases.gate import Verdict, judge
from fewrank.releases.opening import bundle_of, searcher_of
from fewrank.releases.registry import State
from fewrank.releases.release import Release
from fewrank.releases.switching import Candidate, follow_corpus
from fewrank.search.index import Index
from fewrank.workspace import Workspace

_THEMES = "Theme accuracy"


@dataclass(frozen=True)
class Exam:
    """The test data, and the largest loss on it that may be left open."""

    queries: list[Query]
    labels: list[Label]
    tolerance: float


def decide(workspace: Workspace, state: State, candidate: Candidate, exam: Exam) -> Verdict:
    """Also brings the live index up to the corpus, so that a rejection holds no document back."""
    record = state.record(state.live)
    if record is None:
        return Verdict(True, "It is the first release.")
    # New documents alone must not bring back what was learned and then rolled back.
    refused = [
        release
        for release, lineage in state.rolled_back.items()
        if candidate.id == release or candidate.lineage == lineage
    ]
    if not Release(workspace.releases / record.id, None).is_whole(contents=True):
        replaces = candidate.id == record.id or not refused
        return Verdict(replaces, f"The live release, {record.id}, is damaged.")
    live = follow_corpus(workspace, state, record, candidate.corpus)
    if candidate.id == record.id:
        return Verdict(False, "Its models are live already, and their index is up to date.")
    if refused:
        return Verdict(
            False,
            f"Release {refused[-1]} was rolled back, and this one repeats its training. "
            "Change the labels, the judgments or a training parameter.",
        )
    if live.index and not candidate.index:
        return Verdict(False, "It has no documents, so the live search would be lost.")
    if not exam.queries and record.metrics.get("ndcg_at_10") is not None:
        return Verdict(False, "The live release was measured on test queries, and none are left.")
    gains = _gains(candidate, Release(live.folder, live.index), exam, workspace.cache)
    by_date = any(label.by_date for label in exam.labels)
    return judge(gains, exam.tolerance, {_THEMES} if by_date else set())


def _gains(candidate: Candidate, live: Release, exam: Exam, cache: Path) -> dict[str, Difference]:
    """Both sides answer the same test data over the same corpus, in the same kind of store."""
    gains, queries, labels = {}, exam.queries, exam.labels
    if queries and candidate.index and live.index:
        searchers = candidate.bundle.searcher(Index.open(candidate.index)), searcher_of(live, cache)
        runs = [searcher.run(queries, 10) for searcher in searchers]
        scores = [[ndcg(run[query.id], query.grades) for query in queries] for run in runs]
        gains["nDCG@10"] = paired_difference(*scores)
    new, old = candidate.bundle.load_classifier(), bundle_of(live, cache).load_classifier()
    if labels and new and old:
        asked = [label.text for label in labels], [label.metadata for label in labels]
        hits = [correct_themes(each.classify(*asked), labels) for each in (new, old)]
        gains[_THEMES] = paired_difference(*hits)
    return gains
