"""The client of an OpenAI-compatible endpoint."""

import os

import openai

TIMEOUT_SECONDS = 60.0


def endpoint_client(url: str) -> openai.OpenAI:
    """The key has a variable of its own, so that OPENAI_API_KEY never goes to another host."""
    key = os.environ.get("FEWRANK_ENDPOINT_KEY") or "none"
    return openai.OpenAI(base_url=url, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=1)
