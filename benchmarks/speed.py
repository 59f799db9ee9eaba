"""fewrank beside the stock libraries, with the same models and data, in one run.

    python benchmarks/speed.py DATA WORK [encoding search themes commands]

WORK is that of ranking.py, with cranfield in it.
"""

import argparse
import random
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median, quantiles
from tempfile import TemporaryDirectory

from scale import seconds
from themes import MINILM, Trainer, draw, read_labels
from untuned import queries_of, untuned_searcher

from fewrank.evaluation.metrics import ndcg
from fewrank.models.defaults import default_models
from fewrank.models.transformer import Encoder, Reranker
from fewrank.records import Document
from fewrank.search.candidates import Question, fuse
from fewrank.search.searcher import POOL, Recipe
from fewrank.storage import read_records

# isort: split
from sentence_transformers import CrossEncoder, SentenceTransformer

DEPTH = Recipe().rerank_depth


def row(path, ours, peer, quality):
    print(f"| {path} | {ours:.2f} | {peer:.2f} | {peer / ours:.1f}x | {quality} |", flush=True)


def encoding(data, work):
    artifacts = work / "cranfield" / "artifacts"
    short = [label.text for label in read_labels(data / "clinc150" / "test.csv")][:1500]
    long = [
        each.text for each in read_records(artifacts / "data" / "documents.jsonl", Document, 300)
    ]
    ours, peer = Encoder(artifacts / "base" / "encoder"), SentenceTransformer(MINILM)
    ours.encode(long[:4], "document"), peer.encode(long[:4])
    for name, texts in (("1,500 short texts", short), ("300 abstracts", long)):
        (fast, found), (slow, exact) = (
            seconds(ours.encode, texts, "document"),
            seconds(peer.encode, texts),
        )
        row(f"Encoding {name}", fast, slow, f"mean cosine {(found * exact).sum(axis=1).mean():.3f}")


def search(data, work):
    queries = queries_of(work / "cranfield")[1][:20]
    encoder, reranker = SentenceTransformer(MINILM), CrossEncoder(default_models(False)[1])
    base = work / "cranfield" / "artifacts" / "base"
    with TemporaryDirectory() as scratch:
        ours = replace(
            untuned_searcher(work / "cranfield", scratch),
            encoder=Encoder(base / "encoder"),
            reranker=Reranker(base / "reranker"),
            recipe=Recipe(rerank_weight=1),
        )

        def stock(text):
            question = Question(text, encoder.encode(text), ours.analyzer.hashes(text))
            entries = ours.index.store.search(question.vector, question.terms, POOL, {})
            found = fuse(entries, question, ours.index.statistics, ours.recipe.vector_weight)
            scores = reranker.predict([(text, found.passage(at).content) for at in range(DEPTH)])
            return [found.ids[at] for at in (-scores).argsort()]

        ways = (lambda text: [found.id for found in ours.search(text, 10)], stock)
        runs = [[seconds(way, query.text) for query in queries[:1] + queries][1:] for way in ways]
    quality = [
        fmean(ndcg(x, q.grades) for (_, x), q in zip(run, queries, strict=True)) for run in runs
    ]
    times, both = (
        [[took for took, _ in run] for run in runs],
        "nDCG@10 {:.1%} and {:.1%}".format(*quality),
    )
    row(f"Search reranked to {DEPTH}, median", *map(median, times), both)
    row("The same, 95th percentile", *(quantiles(each, n=20)[-1] for each in times), "")


def themes(data, work, count=5, examples=8):
    """Each side's time runs from a fetched base model to a classifier that can answer."""
    from datasets import Dataset
    from setfit import SetFitModel, TrainingArguments
    from setfit import Trainer as SetFitTrainer

    train, test = (read_labels(data / "banking77" / name) for name in ("train.csv", "test.csv"))
    chosen = set(random.Random(0).sample(sorted({label.theme for label in train}), count))
    train, test = ([label for label in each if label.theme in chosen] for each in (train, test))
    labels = draw(train, examples, 0)
    with TemporaryDirectory() as scratch:
        fast, figures = seconds(Trainer(scratch, MINILM, train).figures, labels, test)

        def stock():
            model = SetFitModel.from_pretrained(MINILM)
            rows = Dataset.from_list([{"text": x.text, "label": x.theme} for x in labels])
            settings = TrainingArguments(
                scratch,
                num_iterations=20,
                save_strategy="no",
                report_to="none",
                show_progress_bar=False,
            )
            SetFitTrainer(model, settings, rows).train()
            return model.predict([label.text for label in test])

        slow, found = seconds(stock)
    accuracy = fmean(x == label.theme for x, label in zip(found, test, strict=True))
    both = f"accuracy {figures['theme_accuracy']:.1%} and {accuracy:.1%}"
    row(f"Theme training, {count} x {examples}", fast, slow, both)


def many_themes(data, work):
    themes(data, work, 77, 10)


def commands(data, work):
    for arguments in (["--help"], ["status"], ["search", "heat transfer in a boundary layer"]):
        command = ["fewrank", "-C", work / "cranfield", *arguments]
        took = median(seconds(subprocess.check_output, command)[0] for _ in range(3))
        print(f"| `fewrank {arguments[0]}` | {took:.2f} | | | |", flush=True)


def main():
    paths = {path.__name__: path for path in (encoding, search, themes, many_themes, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("paths", nargs="*", help=", ".join(paths))
    arguments = parser.parse_args()
    print("| Path | fewrank, s | Peer, s | Ratio | Quality |")
    for name in arguments.paths or paths:
        paths[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()
