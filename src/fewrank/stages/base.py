"""Fetches the pretrained models and exports them for serving."""

from fewrank.models.defaults import default_models
from fewrank.params import Params
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.storage import read_json
from fewrank.training.export import export
from fewrank.training.trainable import load_encoder, load_reranker


def run(artifacts: Artifacts, params: Params) -> None:
    models, texts = params.models, read_json(artifacts.probe)
    usual_encoder, usual_reranker = default_models(read_json(artifacts.language)["multilingual"])
    given = {"query": models.query_prompt, "document": models.document_prompt}
    prompts = {role: prompt for role, prompt in given.items() if prompt is not None}
    encoder = load_encoder(usual_encoder if models.encoder == "auto" else models.encoder, prompts)
    probe = encoder.tokenizer.singles(texts, "document")
    export(encoder, artifacts.base_encoder, probe, params.quantize)

    if models.reranker == "none":
        leave_empty(artifacts.reranker, "models.reranker is none.")
        return
    reranker = load_reranker(usual_reranker if models.reranker == "auto" else models.reranker)
    # A text's opening stands for a query: every other pair matches.
    pairs = [(texts[number - number % 2][:50], text) for number, text in enumerate(texts)]
    export(reranker, artifacts.reranker, reranker.tokenizer.pairs(pairs), params.quantize)
