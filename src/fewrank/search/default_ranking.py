"""How a search ranks before anything is judged. benchmarks/default_ranker.py fits the weights."""

from dataclasses import replace

from fewrank.models.defaults import ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from fewrank.models.ranker import Ranker
from fewrank.search.searcher import Recipe

DEFAULT_WEIGHTS = {
    "fused": 0.68,
    "cosine_lead": 0.07,
    "coverage": 1.43,
    "lead_by_meaning": 0.36,
    "lead_by_wording": 0.23,
    "lead_of_neighbours": 0.25,
}
DEFAULT_RANKER = Ranker.linear(DEFAULT_WEIGHTS)

# The English one spoils the default ranker's order, so it waits for judgments that say otherwise.
_MEASURED = {
    ENGLISH_RERANKER: Recipe(rerank_depth=0),
    MULTILINGUAL_RERANKER: Recipe(rerank_depth=40, rerank_weight=0.7),
}


def default_recipe(reranker: str, max_depth: int) -> Recipe:
    """For the reranker of this name. One that a user chose has half of the say."""
    recipe = _MEASURED.get(reranker, Recipe())
    return replace(recipe, rerank_depth=min(recipe.rerank_depth, max_depth))
