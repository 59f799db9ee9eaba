"""Finds the modules of a sentence-transformers model that an input goes through."""

from collections.abc import Iterable
from typing import Any

from sentence_transformers.base.modules import Router

from fewrank.models.tokenizer import Task


def route(modules: Iterable[Any], task: Task) -> list[Any]:
    """The modules in order, with each Router replaced by the branch that it would choose."""
    found = []
    for module in modules:
        if isinstance(module, Router):
            router: Any = module
            name = router._resolve_route(None if task == "pair" else task, "text")
            found += route(router.sub_modules[name], task)
        else:
            found.append(module)
    return found
