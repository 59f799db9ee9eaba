import threading

import numpy as np
import psutil
import pytest
from support import TEXTS, wait_for

from fewrank.models.cluster import over_ray
from fewrank.models.transformer import Encoder


@pytest.fixture
def two_workers(loopback_only):
    ray = pytest.importorskip("ray")
    ray.init(
        "local",
        num_cpus=2,
        _node_ip_address="127.0.0.1",
        include_dashboard=False,
        object_store_memory=10**8 * 2,
    )
    yield
    ray.shutdown()


def test_ray_gives_the_same_vectors_even_when_a_worker_is_lost(encoder, two_workers):
    texts, killed = [f"{text} {number}" for number in range(400) for text in TEXTS], []

    def kill_a_busy_worker():
        def busy():
            children = psutil.Process().children(recursive=True)
            return [
                x
                for x in children
                if x.status() != "zombie" and "_compute" in " ".join(x.cmdline())
            ]

        killed.append(wait_for(busy)[0])
        killed[0].kill()

    spread = Encoder(encoder.folder)
    spread.spread = over_ray(spread, gpus_per_worker=0)
    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    found = spread.encode(texts, "document")
    killer.join()
    assert killed and "network" not in vars(spread)
    assert np.array_equal(found, encoder.encode(texts, "document"))
