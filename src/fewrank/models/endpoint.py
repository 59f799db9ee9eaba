"""The client of an OpenAI-compatible endpoint."""

import os
from typing import Any

import openai

TIMEOUT_SECONDS = 60.0
RETRIES = 4
"""The client waits before each, for as long as the server asks."""
_SENT_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}


def endpoint_client(url: str) -> openai.OpenAI:
    """The key has a variable of its own, and nothing that is meant for OpenAI goes to this host."""
    key = os.environ.get("FEWRANK_ENDPOINT_KEY") or "none"

    def own_headers_only(request: Any) -> None:
        authorized = "authorization" in request.headers
        for name in set(request.headers) - _SENT_HEADERS:
            del request.headers[name]
        # It is absent after a redirect to another host.
        if authorized:
            request.headers["authorization"] = f"Bearer {key}"

    return openai.OpenAI(
        base_url=url,
        api_key=key,
        timeout=TIMEOUT_SECONDS,
        max_retries=RETRIES,
        http_client=openai.DefaultHttpxClient(event_hooks={"request": [own_headers_only]}),
    )
