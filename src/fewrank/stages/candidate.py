"""Opens the models that the stages have made so far."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from fewrank.records import Document
from fewrank.search.bundle import Bundle
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_json, read_records

FOLD_QUERIES = "held_out.json"


def candidate_bundle(artifacts: Artifacts) -> Bundle:
    return Bundle(
        read_json(artifacts.language)["code"],
        artifacts.encoder,
        artifacts.reranker,
        artifacts.classifier,
        artifacts.ranking,
        artifacts.workspace.cache,
    )


def trial_searcher(
    artifacts: Artifacts, encoder: Path, scratch: str, themes: bool = False
) -> Searcher:
    """A plain hybrid searcher for another encoder, over an exact index made under `scratch`.

    `themes` has the unlabelled documents classified, which only the ranker needs.
    """
    indexer = replace(candidate_bundle(artifacts), encoder=encoder).indexer(sys.maxsize)
    if not themes:
        indexer = replace(indexer, classifier=None)
    index = indexer.build(read_records(artifacts.documents, Document), Path(mkdtemp(dir=scratch)))
    return Searcher(indexer.encoder, indexer.analyzer, index)
