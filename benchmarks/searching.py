"""A reranked search beside encode, the same store and CrossEncoder.predict, and over HTTP.

    python benchmarks/searching.py DATA/cranfield WORK

The search has documents alone, so that both sides have the same models and rerank as deep.
"""

import argparse
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median, quantiles

from served import PORT, served
from timing import HEADER, both, print_row, seconds

import fewrank
from fewrank.evaluation.metrics import ndcg
from fewrank.ingest.dataset import read_dataset
from fewrank.models.defaults import ENGLISH_RERANKER
from fewrank.params import Params
from fewrank.pipeline.create import create_workspace
from fewrank.search.candidates import EncodedQuery, fuse
from fewrank.search.searcher import POOL

QUERIES, CLIENTS = 40, 4


def stock_search(ours):
    from sentence_transformers import CrossEncoder, SentenceTransformer

    encoder = SentenceTransformer(ours.encoder.card.source)
    reranker = CrossEncoder(ours.reranker.card.source)

    def search(q: str):
        question = EncodedQuery(q, encoder.encode(q), ours.analyzer.hashes(q))
        entries = ours.index.store.search(question.vector, question.terms, POOL, {})
        found = fuse(entries, question, ours.index.statistics, ours.recipe.vector_weight)
        pairs = [(q, found.passage(at).content) for at in range(ours.recipe.rerank_depth)]
        return [found.ids[at] for at in (-reranker.predict(pairs)).argsort()[:10]]

    return search


def serve_stock(ours, port):
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()
    app.get("/api/search")(stock_search(ours))
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error")


def in_process(ours, queries):
    """By default an English search has no reranker. The stock search always has one."""
    stock_times, stock_quality = timed(stock_search(ours), queries)
    for title, depth in (("Search by default", 0), ("Reranked search", ours.recipe.rerank_depth)):
        searcher = replace(ours, recipe=replace(ours.recipe, rerank_depth=depth))
        own, quality = timed(lambda text, s=searcher: [x.id for x in s.search(text, 10)], queries)
        times, qualities = (own, stock_times), both("nDCG@10", quality, stock_quality)
        print_row(f"{title}, median", "predict", *map(median, times), qualities)
        print_row("95th percentile", "predict", *(quantiles(each, n=20)[-1] for each in times))


def timed(search, queries):
    """The seconds of each query, and the mean nDCG@10."""
    search("warming up")
    times, rankings = zip(*(seconds(search, query.text) for query in queries), strict=True)
    return times, fmean(map(ndcg, rankings, (query.grades for query in queries)))


def seconds_a_query(command, port, queries):
    """The inverse of the server's throughput."""
    with served(command, port) as client, ThreadPoolExecutor(CLIENTS) as clients:

        def ask(text):
            return client.get("/api/search", params={"q": text}).raise_for_status()

        ask("warming up")
        return seconds(lambda: list(clients.map(ask, (x.text for x in queries))))[0] / len(queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--port", type=int, default=PORT)
    parser.add_argument("--serve-stock", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    folder = arguments.work / f"{arguments.collection.name}-untuned"
    if not folder.exists():
        workspace = create_workspace(folder, False)
        shutil.copy(arguments.collection / "documents.csv", workspace.raw)
        named = workspace.params.read_text().replace(
            "reranker: auto", f"reranker: {ENGLISH_RERANKER}"
        )
        workspace.params.write_text(named)
        subprocess.run(["fewrank", "-C", folder, "run"], check=True)
    ours = fewrank.open(folder).current().searcher
    if arguments.serve_stock:
        serve_stock(ours, arguments.port)
        return
    queries = read_dataset(arguments.collection, Params()).queries[:QUERIES]
    print(HEADER)
    in_process(ours, queries)
    servers = (["fewrank", "-C", folder, "serve"], [sys.executable, *sys.argv, "--serve-stock"])
    times = (seconds_a_query(command, arguments.port, queries) for command in servers)
    print_row(f"Over HTTP with {CLIENTS} clients, for each query", "the same in FastAPI", *times)


if __name__ == "__main__":
    main()
