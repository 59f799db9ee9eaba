"""The pretrained models that `auto` stands for."""


def encoder_named(setting: str, multilingual: bool) -> str:
    if setting != "auto":
        return setting
    if multilingual:
        return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return "sentence-transformers/all-MiniLM-L6-v2"


def reranker_named(setting: str, multilingual: bool) -> str:
    if setting != "auto":
        return setting
    if multilingual:
        return "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    return "cross-encoder/ms-marco-MiniLM-L6-v2"
