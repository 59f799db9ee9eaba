"""Loads a pretrained model without asking the hub about one that is already here."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fewrank.errors import ModelError


def load_pretrained(load: Callable[..., Any], source: str, needs: str, **options: object) -> Any:
    """`needs` is a file without which `load` would silently make another model of a part."""
    from huggingface_hub import try_to_load_from_cache

    # The cache also remembers that a model has no such file. A folder's path is no valid name.
    with suppress(OSError, ValueError):
        if try_to_load_from_cache(source, needs) is not None:
            return load(source, local_files_only=True, **options)
    try:
        return load(source, **options)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise ModelError(f"Cannot load the model {source}: {error}") from error


def load_transformer(kind: Any, source: str, **options: object) -> Any:
    """`kind` is one of the Auto classes of transformers."""
    needs = "tokenizer_config.json" if "Tokenizer" in kind.__name__ else "config.json"
    return load_pretrained(kind.from_pretrained, source, needs, **options)
