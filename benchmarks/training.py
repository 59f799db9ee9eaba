"""Training beside setfit and sentence-transformers' trainer, with the same models and data.

python benchmarks/training.py themes DATA/banking77 --themes 5 --examples 8
python benchmarks/training.py retriever DATA/juristcu --relevant-grade 2
python benchmarks/training.py pipeline DATA/juristcu WORK --relevant-grade 2 --setfit-steps 30
"""

import argparse
import random
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import ranking
from encoding import vector_ndcg
from themes import MINILM, Trainer, draw, read_labels
from timing import HEADER, both, print_row, seconds

from fewrank.ingest.dataset import read_dataset
from fewrank.models.defaults import encoder_named
from fewrank.models.transformer import Encoder
from fewrank.params import Params
from fewrank.records import Label
from fewrank.search.analysis import Analyzer
from fewrank.search.index import Indexer
from fewrank.search.searcher import Searcher
from fewrank.training.retriever.mining import mine
from fewrank.training.retriever.tuning import automatic_steps, tune_on_queries
from fewrank.training.trainable import load_encoder

# isort: split
import stock_training
from sentence_transformers import SentenceTransformer


def themes(arguments, scratch):
    """Each side's time runs from a fetched base model to its answers for the test rows."""
    train, test = (read_labels(arguments.folder / name) for name in ("train.csv", "test.csv"))
    chosen = set(random.Random(0).sample(sorted({x.theme for x in train}), arguments.themes))
    train, test = ([label for label in each if label.theme in chosen] for each in (train, test))
    labels = draw(train, arguments.examples, 0)
    fast, figures = seconds(Trainer(scratch, MINILM, train).figures, labels, test)
    texts = [label.text for label in test]
    training, (model, left) = seconds(
        stock_training.setfit, MINILM, labels, scratch, arguments.setfit_steps
    )
    predicting, found = seconds(model.predict, texts)
    accuracy = fmean(x == label.theme for x, label in zip(found, test, strict=True))
    quality = both("Accuracy", figures["theme_accuracy"], accuracy)
    peer = "setfit, cut short and its time extrapolated" if left else "setfit"
    slow = training + left + predicting
    print_row(f"{arguments.themes} themes of {arguments.examples}", peer, fast, slow, quality)


class Collection:
    def __init__(self, arguments):
        self.grade = arguments.relevant_grade
        dataset = read_dataset(arguments.folder, Params(relevant_grade=self.grade))
        self.documents, self.labels = list(dataset.documents), dataset.labels
        self.language = dataset.language.code
        self.encoder = encoder_named("auto", dataset.language.multilingual, "small")
        self.train = [query for query in dataset.queries if query.split != "test"]
        self.test = [query for query in dataset.queries if query.split == "test"]

    def tune_stock(self, encoder, scratch):
        stock_training.in_batch_negatives(encoder, self.documents, self.train, self.grade, scratch)

    def quality(self, encode):
        asked, held = (encode([x.text for x in each]) for each in (self.test, self.documents))
        return vector_ndcg(self.test, asked, self.documents, held)


def retriever(arguments, scratch):
    """Tunings of growing length, up to twice the default, until one ranks as well as the peer.

    fewrank's time includes the indexing and mining that give its negatives.
    """
    data = Collection(arguments)
    stock = SentenceTransformer(data.encoder)
    print(f"Untuned: nDCG@10 {100 * data.quality(stock.encode):.1f}")
    slow, _ = seconds(data.tune_stock, stock, scratch)
    wanted = data.quality(stock.encode)
    probe = [Label(document.text, "") for document in data.documents]
    base = Trainer(scratch, data.encoder, probe).base.base_encoder

    def mined():
        indexer = Indexer(Encoder(base), Analyzer(data.language), None, len(data.documents) * 100)
        index = indexer.build(data.documents, Path(scratch, "index"))
        searcher = Searcher(indexer.encoder, indexer.analyzer, index)
        return mine(searcher, data.documents, data.train, data.grade)

    mining, examples = seconds(mined)
    print(f"Indexing and mining: {mining:.0f} s")
    for share in (0.5, 1, 2):
        model, steps = load_encoder(base), round(share * automatic_steps(len(examples)))
        rate = Params().retriever.learning_rate
        tuning, _ = seconds(tune_on_queries, model, examples, steps, rate, 0)
        reached = data.quality(model.model.encode)
        quality = both("nDCG@10", reached, wanted)
        print_row(f"Tuning on queries, {steps} steps", "trainer", mining + tuning, slow, quality)
        if reached >= wanted:
            break


def pipeline(arguments, scratch):
    """From raw files. Without --setfit-steps, the script takes hours."""
    folder = arguments.work / arguments.folder.name
    if folder.exists():
        raise SystemExit(f"Remove {folder}, so that every stage runs.")
    fast, metrics = seconds(ranking.measure, arguments.folder, folder, arguments.relevant_grade)

    def script():
        data = Collection(arguments)
        steps = arguments.setfit_steps
        model, left = stock_training.setfit(data.encoder, data.labels, scratch, steps)
        data.tune_stock(model.model_body, scratch)
        return data.quality(model.model_body.encode), left

    slow, (reached, left) = seconds(script)
    quality = both("nDCG@10", metrics["candidate"]["ndcg_at_10"], reached)
    print_row("Raw files to a release", "a script, with SetFit cut short", fast, slow, quality)
    print_row("The same", "with all of SetFit's steps, extrapolated", fast, slow + left)


def main():
    paths = {path.__name__: path for path in (themes, retriever, pipeline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", choices=paths)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--themes", type=int, default=5)
    parser.add_argument("--examples", type=int, default=8)
    parser.add_argument("--relevant-grade", type=int, default=1)
    parser.add_argument("--setfit-steps", type=int, default=-1, help="stop it early")
    arguments = parser.parse_args()
    print(HEADER)
    with TemporaryDirectory() as scratch:
        paths[arguments.path](arguments, scratch)


if __name__ == "__main__":
    main()
