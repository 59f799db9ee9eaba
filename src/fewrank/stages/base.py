"""Fetches the pretrained models and exports them for serving."""

from fewrank.models.defaults import encoder_named, reranker_named
from fewrank.params import Params
from fewrank.search.default_ranking import default_recipe
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.storage import read_json, write_json
from fewrank.training.export.saving import export
from fewrank.training.trainable import load_encoder, load_reranker


def run(artifacts: Artifacts, params: Params) -> None:
    models, texts = params.models, read_json(artifacts.probe)
    collection = read_json(artifacts.language)
    multilingual, corpus = collection["multilingual"], collection["corpus"]
    given = {"query": models.query_prompt, "document": models.document_prompt}
    prompts = {role: prompt for role, prompt in given.items() if prompt is not None}
    for_search = encoder_named(models.encoder, multilingual, corpus)
    encoder = load_encoder(for_search, prompts)
    probe = encoder.tokenizer.singles(texts, "document")
    export(encoder, artifacts.base_encoder, probe, params.quantize)
    # Only named here, since it is not needed without labels.
    if (for_themes := encoder_named(models.encoder, multilingual, "none")) != for_search:
        write_json(artifacts.encoder_for_themes, {"name": for_themes})

    if models.reranker == "none":
        leave_empty(artifacts.reranker, "models.reranker is none.")
        return
    reranker = load_reranker(reranker_named(models.reranker, multilingual))
    # A text's opening stands for a query: every other pair matches.
    pairs = [(texts[number - number % 2][:50], text) for number, text in enumerate(texts)]
    export(reranker, artifacts.reranker, reranker.tokenizer.pairs(pairs), params.quantize)
    write_json(artifacts.default_recipe, vars(default_recipe(models.reranker, multilingual)))
