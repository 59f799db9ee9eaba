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


@contextmanager
def local_server(home: Path, port: int) -> Iterator[str]:
    """Point this process's environment at the server, and give its address."""
    address = f"http://127.0.0.1:{port}"
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise WorkspaceError(f"Port {port} is taken. Choose another with --port.") from error
    isolate_prefect(home)
    if not (password := home / "password").exists():
        write_text(password, f"fewrank:{secrets.token_urlsafe(18)}")
    secret = os.environ.get("PREFECT_API_AUTH_STRING") or password.read_text()
    os.environ.update(
        PREFECT_API_URL=f"{address}/api",
        PREFECT_API_AUTH_STRING=secret,
        PREFECT_SERVER_API_AUTH_STRING=secret,
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=address,
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
    )
    start = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (home / "server.log").open("w") as log,
        # In a session of its own, so that after Ctrl-C it is still there to be told.
        subprocess.Popen(
            [sys.executable, "-m", *start], stdout=log, stderr=log, start_new_session=True
        ) as server,
    ):
        try:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while not _answers(address):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise WorkspaceError(f"Prefect's server did not start. See {log.name}.")
                time.sleep(0.3)
            yield address
        finally:
            server.terminate()


def _answers(address: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/api/health", trust_env=False).is_success
    return False
