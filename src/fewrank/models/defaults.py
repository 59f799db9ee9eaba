"""The pretrained models that `auto` stands for."""

ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


LARGE_CORPUS_BYTES = 20_000_000
"""Two cores encode this much in about a quarter of an hour. A larger corpus gets a faster model."""


def encoder_named(setting: str, multilingual: bool, large: bool = False) -> str:
    if setting != "auto":
        return setting
    if multilingual:
        return "ibm-granite/granite-embedding-97m-multilingual-r2"
    if large:
        return "ibm-granite/granite-embedding-30m-english"
    return "ibm-granite/granite-embedding-small-english-r2"


def reranker_named(setting: str, multilingual: bool) -> str:
    if setting != "auto":
        return setting
    return MULTILINGUAL_RERANKER if multilingual else ENGLISH_RERANKER
