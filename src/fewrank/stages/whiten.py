"""Whitens the search's vectors, where that retrieves better."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from fewrank.evaluation.metrics import answered
from fewrank.evaluation.steps import (
    MIN_QUERIES,
    Step,
    as_set,
    distinct,
    too_few_queries,
    validate_step,
)
from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Query
from fewrank.search.passages import split_passages
from fewrank.stages.artifacts import Artifacts, leave_empty, write_steps
from fewrank.stages.candidate import fold_encoders, training_documents, trial_searcher
from fewrank.storage import read_records
from fewrank.training.validation import WORTH_ANOTHER_SPACE, first_by_group, retrieval_quality
from fewrank.training.whitening import AUTOMATIC_METHOD, fit_whitening

_STEP = "Whitening for search"
_VALIDATION_QUERIES = 300


def run(artifacts: Artifacts, params: Params) -> None:
    method: str = params.whiten.method
    queries = answered(read_records(artifacts.training_queries, Query))
    if method == "auto":
        method, step = AUTOMATIC_METHOD, _validate(artifacts, queries)
    else:
        step = as_set(_STEP, method != "none")
    if step.kept and artifacts.has_documents:
        _fit(artifacts, artifacts.encoder, method, artifacts.whitening)
        for encoder, _ in fold_encoders(artifacts, queries):
            _fit(artifacts, encoder, method, artifacts.fold_whitening)
    else:
        leave_empty(artifacts.whitening, "The vectors are not whitened.")
    write_steps(artifacts.whiten_steps, [step] * artifacts.has_documents)


def _validate(artifacts: Artifacts, queries: list[Query]) -> Step:
    if distinct(queries) < MIN_QUERIES:
        return too_few_queries(_STEP, distinct(queries))
    before, after = list[ArrayLike](), list[ArrayLike]()
    with TemporaryDirectory() as scratch:
        for encoder, held in fold_encoders(artifacts, queries) or [(artifacts.encoder, queries)]:
            _fit(artifacts, encoder, AUTOMATIC_METHOD, Path(scratch))
            asked = first_by_group(held, _VALIDATION_QUERIES)
            for qualities, whitening in ((before, None), (after, Path(scratch))):
                searcher = trial_searcher(artifacts, encoder, scratch, whitening)
                qualities.append(retrieval_quality(searcher, asked))
    return validate_step(_STEP, np.concatenate(after), np.concatenate(before), WORTH_ANOTHER_SPACE)


def _fit(artifacts: Artifacts, folder: Path, method: str, target: Path) -> None:
    """On passages, so that no query and no judgment has a part in it."""
    encoder = Encoder(folder, artifacts.workspace.cache)
    split = split_passages(training_documents(artifacts), encoder.tokenizer)
    vectors = encoder.encode([x.content for passages in split for x in passages], "document")
    fit_whitening(vectors, method).save(target, encoder.card.fingerprint)
