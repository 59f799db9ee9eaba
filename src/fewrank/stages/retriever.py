"""Goes on tuning the encoder on judged queries, and keeps each tuning only if validation gains."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fewrank.evaluation.metrics import answered
from fewrank.evaluation.steps import (
    MIN_QUERIES,
    QUERY_TUNING,
    THEME_TUNING,
    Step,
    distinct,
    too_few_queries,
    validate_step,
)
from fewrank.models.network import WEIGHTS_FILE, ModelCard
from fewrank.params import Params
from fewrank.progress import duration
from fewrank.records import Document, Label, Query
from fewrank.search.bundle import has_model
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import Artifacts, write_steps
from fewrank.stages.candidate import (
    FOLD_QUERIES,
    document_count,
    fold_encoders,
    is_large,
    training_documents,
    trial_searcher,
)
from fewrank.stages.last_tuning import LastTuning
from fewrank.storage import link_tree, read_records, write_json
from fewrank.training.ranker.selection import Fold, gain_after_ranker
from fewrank.training.validation import WORTH_ANOTHER_SPACE, retrieval_quality


def run(artifacts: Artifacts, params: Params) -> None:
    queries = answered(read_records(artifacts.training_queries, Query))
    themed = has_model(artifacts.theme_encoder) and (
        ModelCard.load(artifacts.theme_encoder) != ModelCard.load(artifacts.theme_base)
    )
    if distinct(queries) < MIN_QUERIES:
        link_tree(artifacts.base_encoder, artifacts.encoder)
        names = [THEME_TUNING] * themed + [QUERY_TUNING]
        steps = [too_few_queries(name, distinct(queries)) for name in names]
        write_steps(artifacts.retriever_steps, steps)
        return
    documents = training_documents(artifacts)
    if not (last := LastTuning(artifacts, params, queries, documents)).restore():
        write_steps(artifacts.retriever_steps, _tune(artifacts, params, queries, documents, themed))
        last.save()


class _Trials:
    """Indexes the training documents once for each encoder."""

    def __init__(self, artifacts: Artifacts, documents: list[Document], scratch: str) -> None:
        self.documents = documents
        self._artifacts, self._scratch = artifacts, scratch
        self._made: dict[Path, tuple[Searcher, float]] = {}

    def searcher(self, encoder: Path) -> Searcher:
        if encoder not in self._made:
            started = time.monotonic()
            made = trial_searcher(self._artifacts, encoder, self._scratch, documents=self.documents)
            self._made[encoder] = made, time.monotonic() - started
        return self._made[encoder][0]

    def cost(self, encoder: Path) -> str:
        """A sentence on the whole corpus, for an encoder that has been tried."""
        seconds = self._made[encoder][1] * document_count(self._artifacts) / len(self.documents)
        return f"Indexing the corpus with it takes about {duration(seconds)} on this machine"


def _tune(
    artifacts: Artifacts,
    params: Params,
    queries: list[Query],
    documents: list[Document],
    themed: bool,
) -> list[Step]:
    steps, with_themes = [], artifacts.themed_search_encoder
    with TemporaryDirectory() as scratch:
        trials = _Trials(artifacts, documents, scratch)
        start = base = trials.searcher(artifacts.base_encoder)
        if themed:
            _tune_on_themes(artifacts, params)
            tuned = trials.searcher(with_themes)
            after, before = (retrieval_quality(each, queries) for each in (tuned, start))
            steps.append(
                validate_step(THEME_TUNING, after, before).noting(trials.cost(with_themes))
            )
            start = tuned if steps[-1].kept else start
        steps.append(_tune_on_queries(artifacts, params, start, queries, trials))
        if is_large(artifacts) and any(step.kept for step in steps):
            held = fold_encoders(artifacts, queries) if steps[-1].kept else []
            folds = [Fold(trials.searcher(x), own) for x, own in held]
            after_ranker = gain_after_ranker(
                folds or [Fold(start, queries)], base, queries, params.relevant_grade, params.seed
            )
            if not after_ranker.kept:
                start, steps = base, [replace(step, kept=False) for step in steps]
            steps[-1] = steps[-1].noting(f"After the ranker: {after_ranker.evidence}")
    if not steps[-1].kept:
        for folder in (artifacts.folds, artifacts.encoder):
            shutil.rmtree(folder, ignore_errors=True)
        link_tree(start.encoder.folder, artifacts.encoder)
    # The report searches with it only where it was kept.
    (with_themes / WEIGHTS_FILE).unlink(missing_ok=True)
    if not steps[0].kept:
        shutil.rmtree(with_themes, ignore_errors=True)
    return steps


def _tune_on_themes(artifacts: Artifacts, params: Params) -> None:
    """The classifier's encoder serves, if it began as the search's.

    It changes with the labels and their parameters in any case, which has DVC run this again.
    """
    if not artifacts.encoder_for_themes.exists():
        link_tree(artifacts.theme_encoder, artifacts.themed_search_encoder)
        return

    from fewrank.training.export.saving import export_tuned
    from fewrank.training.themes.tuning import tuned_copy
    from fewrank.training.trainable import load_encoder

    labels, base = read_records(artifacts.training_labels, Label), artifacts.base_encoder
    model = tuned_copy(load_encoder(base), labels, params.themes, params.seed)
    export_tuned(model, artifacts.themed_search_encoder, base, [label.text for label in labels])


def _tune_on_queries(
    artifacts: Artifacts, params: Params, start: Searcher, queries: list[Query], trials: _Trials
) -> Step:
    """Tune an encoder for each fold. If they gain on what they held out, save their average."""
    if params.retriever.steps == 0:
        return Step(QUERY_TUNING, False, "retriever.steps is 0")

    from fewrank.training.export.saving import export_tuned
    from fewrank.training.loop import average
    from fewrank.training.retriever.folds import held_out_folds
    from fewrank.training.retriever.mining import mine
    from fewrank.training.retriever.tuning import automatic_steps, tune_on_queries
    from fewrank.training.trainable import load_encoder

    texts = [document.text for document in trials.documents]
    models, before, after = [], [], []
    for number, held in enumerate(held_out_folds(queries)):
        unseen = {query.id for query in held}
        seen = [query for query in queries if query.id not in unseen]
        examples = mine(start, trials.documents, seen, params.relevant_grade)
        if not examples or not held:
            return Step(QUERY_TUNING, False, "too few distinct queries have a relevant document")
        steps = params.retriever.steps
        steps = automatic_steps(len(examples)) if steps == "auto" else steps
        model, folder = load_encoder(start.encoder.folder), artifacts.folds / str(number)
        tune_on_queries(model, examples, steps, params.retriever.learning_rate, params.seed)
        export_tuned(model, folder, start.encoder.folder, texts)
        models.append(model)
        before.append(retrieval_quality(start, held))
        after.append(retrieval_quality(trials.searcher(folder), held))
        step = validate_step(
            QUERY_TUNING, np.concatenate(after), np.concatenate(before), WORTH_ANOTHER_SPACE
        ).noting(trials.cost(folder))
        # A first fold that gains nothing saves the cost of the second.
        if after[0].mean() <= before[0].mean():
            return step
        # The ranker stage only searches with a fold's encoder.
        (folder / WEIGHTS_FILE).unlink(missing_ok=True)
        write_json(folder / FOLD_QUERIES, sorted(unseen))
    if step.kept:
        export_tuned(average(models), artifacts.encoder, start.encoder.folder, texts)
    return step
