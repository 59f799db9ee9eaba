"""The pretrained models that `auto` stands for."""

from typing import Literal, TypeAlias

CorpusSize: TypeAlias = Literal["none", "small", "large"]

ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# Two cores encode this much with the better English model in about a quarter of an hour.
_LARGE_CORPUS_BYTES = 20_000_000
# The one for no corpus is the classifier's. Encoders trained for search learn themes less well.
_ENGLISH_ENCODERS: dict[CorpusSize, str] = {
    "none": "sentence-transformers/all-MiniLM-L6-v2",
    "small": "ibm-granite/granite-embedding-small-english-r2",
    "large": "ibm-granite/granite-embedding-30m-english",
}


def corpus_size(size_in_bytes: int) -> CorpusSize:
    if not size_in_bytes:
        return "none"
    return "large" if size_in_bytes > _LARGE_CORPUS_BYTES else "small"


def encoder_named(setting: str, multilingual: bool, corpus: CorpusSize) -> str:
    if setting != "auto":
        return setting
    if not multilingual:
        return _ENGLISH_ENCODERS[corpus]
    if corpus == "none":
        return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return "ibm-granite/granite-embedding-97m-multilingual-r2"


def reranker_named(setting: str, multilingual: bool) -> str:
    if setting != "auto":
        return setting
    return MULTILINGUAL_RERANKER if multilingual else ENGLISH_RERANKER
