"""The pretrained models that `auto` stands for."""


def default_models(multilingual: bool) -> tuple[str, str]:
    """An encoder and a reranker."""
    if multilingual:
        return (
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
        )
    return "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
