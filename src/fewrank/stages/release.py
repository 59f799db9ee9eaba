"""Gates the candidate against the live release, and keeps whichever is live up to date."""

from contextlib import suppress

from fewrank.errors import DataError
from fewrank.ingest.tables import sources_digest
from fewrank.models.cache import drop_other_shards
from fewrank.models.network import CARD_FILE, ModelCard
from fewrank.params import Params
from fewrank.records import Label, Query
from fewrank.releases.deciding import Exam, decide
from fewrank.releases.gate import Verdict
from fewrank.releases.registry import changing, write_snapshot
from fewrank.releases.release import Corpus
from fewrank.releases.switching import Candidate, promote, prune, tidy_store
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.candidate import candidate_bundle
from fewrank.stages.refresh import refresh, store_settings
from fewrank.storage import digest, read_json, read_records, write_json

_TRAINING = {
    "language", "relevant_grade", "seed", "quantize", "models", "themes", "hallucinate",
    "classifier", "retriever", "whiten", "ranker",
}  # fmt: skip


def run(artifacts: Artifacts, params: Params) -> None:
    workspace, candidate = artifacts.workspace, _candidate(artifacts, params)
    verdict = Verdict(False, "An experiment never changes what is live.")
    if not artifacts.in_experiment:
        tests = (
            read_records(artifacts.test_queries, Query),
            read_records(artifacts.test_labels, Label),
        )
        with changing(workspace) as state:
            state.weaviate = store_settings(params)
            verdict = decide(workspace, state, candidate, Exam(*tests, params.release.tolerance))
            if verdict.promote:
                promote(workspace, state, candidate)
                prune(state, params.release.keep)
        tidy_store(workspace)
        # Documents that changed during the run, and that a refresh may have served already.
        if read_json(artifacts.sources) != sources_digest(workspace):
            with suppress(DataError):
                refresh(workspace, params)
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
            "teaching": read_json(artifacts.teaching),
        },
    )
    print(message)


def _candidate(artifacts: Artifacts, params: Params) -> Candidate:
    data = (artifacts.documents, artifacts.training_labels, artifacts.training_queries)
    metrics = read_json(artifacts.metrics)
    return Candidate(
        candidate_bundle(artifacts),
        artifacts.index if artifacts.has_documents else None,
        Corpus(artifacts.documents, **vars(params.index)) if artifacts.has_documents else None,
        lineage=digest(artifacts.teaching, salt=params.model_dump_json(include=_TRAINING)),
        data_hashes={path.stem: digest(path) for path in data},
        metrics=metrics.get("candidate", {}) | metrics.get("themes", {}),
        report=artifacts.report,
        reference=artifacts.reference,
    )
