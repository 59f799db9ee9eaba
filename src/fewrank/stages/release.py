"""Gates the candidate against the live release, and keeps whichever is live up to date."""

from fewrank.evaluation.comparison import Difference, paired_difference
from fewrank.evaluation.metrics import correct_themes, ndcg
from fewrank.models.cache import drop_other_shards
from fewrank.models.network import CARD_FILE, ModelCard
from fewrank.params import Params
from fewrank.records import Label, Query
from fewrank.releases.gate import Verdict, judge
from fewrank.releases.opening import bundle_of, searcher_of
from fewrank.releases.registry import State, changing, write_snapshot
from fewrank.releases.release import Corpus, Release
from fewrank.releases.switching import Candidate, follow_corpus, promote, prune
from fewrank.search.index import Index
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.candidate import candidate_bundle
from fewrank.storage import digest, read_json, read_records, write_json

_NOT_TRAINING = {"store", "ingest", "index", "report", "release"}


def run(artifacts: Artifacts, params: Params) -> None:
    workspace, candidate = artifacts.workspace, _candidate(artifacts, params)
    with changing(workspace) as state:
        if artifacts.in_experiment:
            verdict = Verdict(False, "An experiment never changes what is live.")
        else:
            verdict = _decide(artifacts, params, state, candidate)
        if verdict.promote:
            promote(workspace, state, candidate)
            prune(state, params.release.keep)
    with changing(workspace) as state:
        write_snapshot(workspace, state)
    # A cache outside the workspace may serve others too.
    if workspace.cache.is_relative_to(workspace.root):
        cards = [*workspace.artifacts.rglob(CARD_FILE), *workspace.releases.rglob(CARD_FILE)]
        drop_other_shards(workspace.cache, {ModelCard.load(x.parent).fingerprint for x in cards})
    outcome = "promoted" if verdict.promote else "not promoted"
    message = f"Candidate {candidate.id} was {outcome}. {verdict.reason}"
    write_json(
        workspace.verdict,
        {
            "candidate": candidate.id,
            "promoted": verdict.promote,
            "live": state.live,
            "message": message,
        },
    )
    print(message)


def _candidate(artifacts: Artifacts, params: Params) -> Candidate:
    data = (artifacts.documents, artifacts.training_labels, artifacts.training_queries)
    metrics = read_json(artifacts.metrics)
    return Candidate(
        candidate_bundle(artifacts),
        artifacts.index if artifacts.has_documents else None,
        Corpus(artifacts.documents, params.index.exact_up_to) if artifacts.has_documents else None,
        lineage=digest(artifacts.teaching, salt=params.model_dump_json(exclude=_NOT_TRAINING)),
        data_hashes={path.stem: digest(path) for path in data},
        metrics=metrics.get("candidate", {}) | metrics.get("themes", {}),
        report=artifacts.report,
    )


def _decide(artifacts: Artifacts, params: Params, state: State, candidate: Candidate) -> Verdict:
    """Also brings the live index up to the corpus, so that a rejection holds no document back."""
    workspace, record = artifacts.workspace, state.record(state.live)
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
    queries = read_records(artifacts.test_queries, Query)
    if not queries and record.metrics.get("ndcg_at_10") is not None:
        return Verdict(False, "The live release was measured on test queries, and none are left.")
    return judge(_gains(artifacts, candidate, live, queries), params.release.tolerance)


def _gains(
    artifacts: Artifacts, candidate: Candidate, live: Release, queries: list[Query]
) -> dict[str, Difference]:
    """Both sides answer the same test data over the same corpus."""
    cache, gains = artifacts.workspace.cache, {}
    if queries and candidate.index and live.index:
        searchers = candidate.bundle.searcher(Index.open(candidate.index)), searcher_of(live, cache)
        runs = [searcher.run(queries, 10) for searcher in searchers]
        scores = [[ndcg(run[query.id], query.grades) for query in queries] for run in runs]
        gains["nDCG@10"] = paired_difference(*scores)
    labels = read_records(artifacts.test_labels, Label)
    new, old = candidate.bundle.load_classifier(), bundle_of(live, cache).load_classifier()
    if labels and new and old:
        texts = [label.text for label in labels]
        hits = [correct_themes(each.classify(texts), labels) for each in (new, old)]
        gains["Theme accuracy"] = paired_difference(*hits)
    return gains
