"""Runs a workspace's Prefect server: on loopback, behind a password, closed to other sites."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from fewrank.errors import WorkspaceError
from fewrank.storage import write_text

_STARTUP_SECONDS = 180
_READY_FILE = "has-answered"


def isolate_prefect(home: Path) -> None:
    """Have Prefect use this folder, and no profile, server or database of the user's.

    Prefect reads its settings once, so import it afterwards.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in [*os.environ]:
        if re.fullmatch("PREFECT_(PROFILE|API_URL|.*_DATABASE_.*)", name):
            del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_PROFILES_PATH=str(home / "profiles.toml"),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{home / 'prefect.db'}",
    )


class LocalServer:
    """Starts at once, and points this process's environment at itself. `wait` until it answers."""

    def __init__(self, home: Path, port: int, *options: str) -> None:
        self.address, self._log = f"http://127.0.0.1:{port}", home / "server.log"
        self._ready = home / _READY_FILE
        isolate_prefect(home)
        if not (password := home / "password").exists():
            write_text(password, f"fewrank:{secrets.token_urlsafe(18)}")
        secret = os.environ.get("PREFECT_API_AUTH_STRING") or password.read_text()
        os.environ.update(
            PREFECT_API_URL=f"{self.address}/api",
            PREFECT_API_AUTH_STRING=secret,
            PREFECT_SERVER_API_AUTH_STRING=secret,
            PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=self.address,
            PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        )
        start = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), *options]
        with self._log.open("w") as log:
            # In a session of its own, so that after Ctrl-C it is still there to be told.
            self.process = subprocess.Popen(
                [sys.executable, "-m", *start], stdout=log, stderr=log, start_new_session=True
            )

    def wait(self) -> None:
        deadline = time.monotonic() + _STARTUP_SECONDS
        while not _answers(self.address):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise WorkspaceError(f"Prefect's server did not start. See {self._log}.")
            time.sleep(0.3)
        self._ready.touch()


@contextmanager
def local_server(home: Path, port: int) -> Iterator[str]:
    """The address of a server with a UI and a scheduler, once it answers."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise WorkspaceError(f"Port {port} is taken. Choose another with --port.") from error
    server = LocalServer(home, port)
    with server.process:
        try:
            server.wait()
            yield server.address
        finally:
            server.process.terminate()


def temporary_server(home: Path) -> LocalServer:
    """Enough for one run. The caller ends it, with its other children."""
    # One that was ended during its first start may have left half a database.
    if not (home / _READY_FILE).exists():
        for file in home.glob("prefect.db*"):
            file.unlink(missing_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
    return LocalServer(home, port, "--no-ui", "--no-services")


def _answers(address: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/api/health", trust_env=False).is_success
    return False
