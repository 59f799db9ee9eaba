"""Both stores on many synthetic vectors, and Weaviate's import beside a plain client loop.

    python benchmarks/scale.py --passages 1000000

Weaviate is the server at WEAVIATE_URL; without one, only the embedded store is measured. The
plain loop sends the same texts and vectors, in batches of 500, two at once. Imports slow as they
grow, so both rates are also given for the first --compared passages, where the loop stops.
"""

import argparse
import os
import resource
import time
from itertools import islice
from pathlib import Path
from statistics import fmean, median, quantiles
from tempfile import TemporaryDirectory

import numpy as np
from timing import seconds

from fewrank.models.whitening import unit
from fewrank.params import Weaviate
from fewrank.records import Passage
from fewrank.storage import batched
from fewrank.stores.base import Entry, term_words
from fewrank.stores.embedded import EmbeddedStore
from fewrank.stores.embedded_writer import StoreWriter

WIDTH, QUERIES, SHARD = 384, 100, 2000
AXES = np.random.default_rng(0).normal(size=(24, WIDTH))


def synthetic(start, count):
    """Unit vectors near a 24-dimensional subspace, and Zipf-distributed terms."""
    random = np.random.default_rng(start + 1)
    vectors = random.normal(size=(count, 24)) @ AXES + random.normal(size=(count, WIDTH))
    terms = (random.zipf(1.1, (count, 60)) % 50_000).astype(np.uint32)
    return unit(vectors.astype(np.float32)), terms


def entries(count):
    for start in range(0, count, SHARD):
        for n, (vector, terms) in enumerate(zip(*synthetic(start, SHARD), strict=True), start):
            text = [Passage(term_words(terms))]
            yield Entry(str(n), None, {"court": str(n % 10)}, text, [terms], vector[None])


def describe(name, rate, store, exact, asked):
    found = (store.search(vector, None, 10, {}) for vector in asked[0])
    recall = fmean(
        fmean(entry.vectors[0] @ vector >= cosines[-1] - 1e-5 for entry in own)
        for own, vector, cosines in zip(found, asked[0], exact, strict=True)
    )
    times = [1000 * seconds(store.search, x, y[:6], 50, {})[0] for x, y in zip(*asked, strict=True)]
    latency = f"{median(times):.0f} / {quantiles(times, n=20)[-1]:.0f} ms"
    print(
        f"{name}: {rate:.0f} a second, recall@10 {recall:.3f}, hybrid query {latency}", flush=True
    )


def build(folder, count):
    writer = StoreWriter(folder)
    for shard in batched(entries(count), SHARD):
        writer.add(shard)
    writer.finish(exact_up_to=0)


def on_weaviate(source, count, compared, exact, asked):
    from weaviate.classes.config import Configure

    from fewrank.stores.weaviate import catalogue, importing
    from fewrank.stores.weaviate.connection import connected
    from fewrank.stores.weaviate.store import WeaviateStore

    name = f"Benchmark_{os.getpid()}"

    def plain_loop():
        with connected() as client:
            own = client.collections.create(name, vector_config=Configure.Vectors.self_provided())
            with own.batch.fixed_size(500, concurrent_requests=2) as batch:
                for entry in islice(source.whole_entries(), compared):
                    cells = {"document": entry.id, "text": entry.passages[0].text, **entry.metadata}
                    batch.add_object(cells, vector=entry.vectors[0])
            assert not own.batch.failed_objects

    try:
        catalogue.create(name, Weaviate().model_dump(), count)
        started, reached = time.perf_counter(), {}
        importing.fill(name, source, "1", None, lambda n: reached.update({n: time.perf_counter()}))
        took, first = reached[count] - started, min(n for n in reached if n >= compared)
        print(f"Weaviate, first {first:,}: {first / (reached[first] - started):.0f} a second")
        print(f"Checks: {seconds(importing.verify, name, source, '1', count)[0]:.0f} s")
        describe("Weaviate", count / took, WeaviateStore(name, source.fields), exact, asked)
        catalogue.drop_others(name, set())
        print(f"Plain loop, first {compared:,}: {compared / seconds(plain_loop)[0]:.0f} a second")
    finally:
        catalogue.drop_others(name, set())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=100_000, help=f"a multiple of {SHARD}")
    parser.add_argument("--compared", type=int, help="by default, all")
    arguments = parser.parse_args()
    count = arguments.passages
    asked = synthetic(count, QUERIES)
    with TemporaryDirectory() as folder:
        took, _ = seconds(build, Path(folder), count)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        disk = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 1e6
        print(f"Embedded: built in {peak:.0f} MB of memory, {disk:.0f} MB on disk")
        store = EmbeddedStore(Path(folder))
        exact = store.exact_cosines(asked[0], 10)
        describe("Embedded", count / took, store, exact, asked)
        if "WEAVIATE_URL" in os.environ:
            on_weaviate(store, count, min(arguments.compared or count, count), exact, asked)


if __name__ == "__main__":
    main()
