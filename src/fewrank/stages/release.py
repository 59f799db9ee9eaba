"""Gates the candidate against the live release, and keeps whichever is live up to date."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fewrank.activity.upkeep import record_outcome
from fewrank.errors import BusyError, DataError
from fewrank.evaluation.metrics import score_run
from fewrank.evaluation.reference import Reference
from fewrank.evaluation.summary import Holdings, next_step, standing
from fewrank.evaluation.verdict import with_verdict
from fewrank.models.cache import drop_other_shards
from fewrank.models.network import CARD_FILE, ModelCard
from fewrank.params import Params
from fewrank.records import Label, Query
from fewrank.releases.gate.comparing import TestData
from fewrank.releases.gate.deciding import Verdict, decide
from fewrank.releases.gate.rule import SEARCH, THEMES
from fewrank.releases.hosts.choice import host_for, mend_store, tidy_store, use_store
from fewrank.releases.registry import State, changing, live_release, write_snapshot
from fewrank.releases.release import REPORT_FILE
from fewrank.releases.switching import Candidate, promote, prune
from fewrank.search.bundle import save_ranking
from fewrank.search.default_ranking import DEFAULT_RANKER
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.candidate import candidate_bundle, untuned_recipe
from fewrank.stages.indexed import run_corpus, wanted_index
from fewrank.stages.newest import newest_corpus
from fewrank.stages.refresh import update_live
from fewrank.stages.sources import sources_digest
from fewrank.storage import digest, read_json, read_records, write_json, write_text

_TRAINING = {
    "language", "relevant_grade", "seed", "quantize", "models", "themes", "hallucinate",
    "classifier", "retriever", "whiten", "ranker",
}  # fmt: skip


def run(artifacts: Artifacts, params: Params) -> None:
    workspace = artifacts.workspace
    verdict = Verdict(False, "An experiment never changes what is live.")
    candidate, notes = _candidate(artifacts, params), list[str]()
    if not artifacts.in_experiment:
        verdict = _release(artifacts, params, candidate, notes)
    with changing(workspace) as state:
        _announce(artifacts, state, candidate, verdict)
        write_snapshot(workspace, state)
    # A cache outside the workspace may serve others too.
    if workspace.cache.is_relative_to(workspace.root):
        cards = [*workspace.artifacts.rglob(CARD_FILE), *workspace.releases.rglob(CARD_FILE)]
        drop_other_shards(workspace.cache, {ModelCard.load(x.parent).fingerprint for x in cards})
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    print(read_json(workspace.verdict)["message"])


def _announce(artifacts: Artifacts, state: State, candidate: Candidate, verdict: Verdict) -> None:
    """Write the verdict for programs, and open the report with it."""
    workspace, live = artifacts.workspace, state.record(state.live)
    promoted = verdict.promote and not verdict.untuned
    outcome = f"promoted, as {live.name}" if live and promoted else "not promoted"
    holdings = Holdings(**read_json(artifacts.holdings))
    told = {
        "standing": standing(live.name, live.metrics, bool(live.index))
        if live
        else "Nothing is live.",
        "next_step": next_step(holdings, len(verdict.to_grade)),
        "message": f"This run's candidate was {outcome}. {verdict.reason}",
    }
    facts = {"candidate": candidate.id, "promoted": promoted, "live": state.live}
    teaching = read_json(artifacts.labels_and_judgments)
    write_json(workspace.verdict, facts | told | {"teaching": teaching})
    report = with_verdict(artifacts.findings.read_text(encoding="utf-8"), **told)
    write_text(artifacts.report, report)
    if live and verdict.promote:
        write_text(workspace.releases / live.id / REPORT_FILE, report)
    if not artifacts.in_experiment:
        rejected = not verdict.promote and candidate.id != state.live
        record_outcome(workspace, "run", told["message"], rejected)


def _release(
    artifacts: Artifacts, params: Params, candidate: Candidate, notes: list[str]
) -> Verdict:
    workspace = artifacts.workspace
    with changing(workspace) as state, TemporaryDirectory(dir=workspace.releases) as folder:
        use_store(state, params)
        if live := live_release(workspace, state):
            mend_store(workspace, state, live, notes)
        scratch = Path(folder)
        if corpus := newest_corpus(artifacts, params, state, scratch, notes):
            host_for(state).prepare(wanted_index(artifacts, state, corpus)).write(scratch / "index")
            candidate = replace(candidate, corpus=corpus, index=scratch / "index")
        verdict = _gate(artifacts, params, state, candidate, scratch)
    tidy_store(workspace)
    record_outcome(workspace, "refresh", "A run brought the live search up to date.")
    write_json(workspace.unsettled, verdict.to_grade)
    if sources_digest(workspace, params) != state.sources:
        try:
            notes += update_live(workspace, params).notes
        except (DataError, BusyError) as error:
            notes.append(f"What changed during the run is not served. {error}")
    return verdict


def _gate(
    artifacts: Artifacts, params: Params, state: State, candidate: Candidate, scratch: Path
) -> Verdict:
    workspace = artifacts.workspace
    tests = TestData(
        read_records(artifacts.test_queries, Query), read_records(artifacts.test_labels, Label)
    )
    verdict = decide(workspace, state, candidate, tests, params.release)
    if verdict.promote:
        chosen = _untuned(artifacts, params, candidate, scratch) if verdict.untuned else candidate
        promote(workspace, state, chosen)
        state.best = dict.fromkeys((SEARCH, THEMES), chosen.id) | verdict.best
        prune(state, params.release.keep)
    return verdict


def _untuned(
    artifacts: Artifacts, params: Params, candidate: Candidate, scratch: Path
) -> Candidate:
    """The candidate's classifier, with the search that documents alone would give."""
    bundle = replace(
        candidate.bundle,
        encoder=artifacts.base_encoder,
        ranking=scratch / "ranking",
        whitening=None,
    )
    save_ranking(bundle.ranking, untuned_recipe(artifacts, params), DEFAULT_RANKER, None)
    reference = candidate.reference
    scores = score_run(reference.untuned, reference.queries, params.relevant_grade)
    return replace(
        candidate,
        bundle=bundle,
        metrics={name: float(values.mean()) for name, values in scores.items()}
        | read_json(artifacts.metrics)["themes"],
        reference=replace(reference, scores={k: x.tolist() for k, x in scores.items()}, trained=[]),
    )


def _candidate(artifacts: Artifacts, params: Params) -> Candidate:
    data = (artifacts.documents, artifacts.training_labels, artifacts.training_queries)
    metrics = read_json(artifacts.metrics)
    return Candidate(
        candidate_bundle(artifacts),
        artifacts.index if artifacts.has_documents else None,
        run_corpus(artifacts, params) if artifacts.has_documents else None,
        lineage=digest(
            artifacts.labels_and_judgments, salt=params.model_dump_json(include=_TRAINING)
        ),
        data_hashes={path.stem: digest(path) for path in data},
        metrics=metrics.get("candidate", {}) | metrics.get("themes", {}),
        report=artifacts.findings,
        reference=Reference.load(artifacts.reference),
    )
