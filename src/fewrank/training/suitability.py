"""Refuses models that sentence-transformers would load, but that could only rank wrongly here."""

from pathlib import Path
from typing import Any

from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.base.modules import Normalize, Transformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from sentence_transformers.util import load_file_path

from fewrank.errors import ModelError
from fewrank.models.tokenizer import ROLES
from fewrank.storage import read_json
from fewrank.training.routes import route


def check_encoder(model: SentenceTransformer, source: str) -> None:
    """The model's prompts must be those that it will be given."""
    kind, reader = _saved_kind(source), route(model, "document")[0]
    if not kind and _has_scoring_head(reader) and reader.config.num_labels == 1:
        kind = "CrossEncoder"
    if kind not in (None, "SentenceTransformer"):
        raise ModelError(
            f"{source} is a {kind} model, which gives no single vector for a text. "
            "Set models.encoder to a dense embedding model."
        )
    for role in ROLES:
        modules = route(model, role)
        if not isinstance(modules[0], Transformer | StaticEmbedding):
            raise ModelError(
                f"{source} reads text with {type(modules[0]).__name__}, which fewrank cannot "
                "serve. Set models.encoder to a transformer or to static embeddings."
            )
        if model.prompts[role] and not all(getattr(x, "include_prompt", True) for x in modules):
            raise ModelError(
                f"{source} pools without its prompt, which fewrank cannot serve. "
                "Set models.encoder to another model."
            )
        # Between unit vectors, the dot product and the distance give the cosine's order.
        unit = isinstance(modules[-1], Normalize) and not model.truncate_dim
        similarity = model.similarity_fn_name
        if similarity != "cosine" and not (unit and similarity in ("dot", "euclidean")):
            raise ModelError(
                f"{source} compares vectors by {similarity} similarity, which gives another order "
                "than the cosine that fewrank uses. Set models.encoder to another model."
            )


def check_reranker(model: CrossEncoder, source: str) -> None:
    kind, reader = _saved_kind(source), route(model, "pair")[0]
    if reader.transformer_task == "sequence-classification":
        # Without a head of its own it has just been given a random one.
        trained = _has_scoring_head(reader)
    else:
        trained = kind == "CrossEncoder" or (not kind and "message" in reader.modality_config)
    if not trained:
        raise ModelError(
            f"{source} was not trained to score a query and a passage together. Set "
            "models.reranker to a cross-encoder. An embedding model belongs in models.encoder."
        )
    if model.num_labels != 1:
        raise ModelError(
            f"{source} gives {model.num_labels} scores for a pair, and a reranker must give one. "
            "Set models.reranker to a ranking cross-encoder."
        )


def _saved_kind(source: str) -> str | None:
    """The class of sentence-transformers that saved the model, which was loaded just now."""
    if not load_file_path(source, "modules.json", local_files_only=True):
        return None
    file = load_file_path(source, "config_sentence_transformers.json", local_files_only=True)
    return str((read_json(Path(file)) if file else {}).get("model_type", "SentenceTransformer"))


def _has_scoring_head(reader: Any) -> bool:
    saved_as = reader.config.architectures or []
    return any(name.endswith("ForSequenceClassification") for name in saved_as)
