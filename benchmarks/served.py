"""Starts a server for a benchmark."""

import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

PORT = 8765


@contextmanager
def served(command, port=PORT):
    """A client of the server that `command` starts, once that answers."""
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/health")
                    break
                time.sleep(0.5)
            yield client
        finally:
            server.kill()
