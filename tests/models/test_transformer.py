import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from support import TEXTS
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from fewrank.errors import ModelError
from fewrank.models.transformer import Encoder, Reranker
from fewrank.training.export import graph_file
from fewrank.training.export import saving as exporting
from fewrank.training.trainable import load_encoder, load_reranker


def test_e5_prompts_apply_exactly_once_in_training_and_serving(tiny_model, tmp_path):
    (tmp_path / "e5-tiny").symlink_to(tiny_model)
    first = load_encoder(tmp_path / "e5-tiny")
    exporting.export(first, tmp_path / "out", first.tokenizer.singles(TEXTS, "query"), False)
    reloaded, served = load_encoder(tmp_path / "out"), Encoder(tmp_path / "out", tmp_path / "cache")
    plain, saved = SentenceTransformer(str(tiny_model)), SentenceTransformer(str(tmp_path / "out"))
    for role, prompt in (("query", "query: "), ("document", "passage: ")):
        expected = pytest.approx(plain.encode([prompt + text for text in TEXTS]), abs=1e-4)
        assert served.encode(TEXTS, role) == expected
        assert reloaded.run(reloaded.tokenizer.singles(TEXTS, role)).detach().numpy() == expected
        assert getattr(saved, f"encode_{role}")(TEXTS) == expected


def test_a_vector_does_not_depend_on_its_batch(encoder):
    assert encoder.card.precision == "int8"
    alone = np.concatenate([encoder.encode([text], "document") for text in TEXTS])
    assert np.array_equal(encoder.encode([*TEXTS, "long " * 900], "document")[:-1], alone)


def test_the_reranker_agrees_with_sentence_transformers(reranker):
    pairs = [("who kept the deposit?", text) for text in TEXTS]
    expected = CrossEncoder(str(reranker.folder)).predict(pairs, activation_fn=torch.nn.Identity())
    assert reranker.score(pairs[0][0], TEXTS) == pytest.approx(expected, abs=0.5)
    assert np.isfinite(reranker.score("query " * 900, ["passage " * 900])).all()


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "distilbert", "modernbert"])
@pytest.mark.parametrize("quantize", [False, True])
def test_a_traced_reranker_scores_texts_of_any_length_as_torch_does(
    reranker, tmp_path, family, quantize
):
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    shape = {"vocab_size": 30522, "type_vocab_size": 2, "initializer_range": 0.1, "pad_token_id": 0}
    if family == "modernbert":
        shape |= {"num_hidden_layers": 3, "local_attention": 8, "classifier_pooling": "cls"}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, num_labels=1, **sizes | shape)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(reranker.folder).save_pretrained(tmp_path)
    model, texts = load_reranker(tmp_path), [text * (1 + at) for at, text in enumerate(TEXTS)]
    pairs = model.tokenizer.pairs([("who?", text) for text in texts])
    exporting.export(model, tmp_path / "out", pairs, quantize)
    found, expected = Reranker(tmp_path / "out").score("who?", texts), model.outputs(pairs)[:, 0]
    assert found == pytest.approx(expected, abs=float(np.ptp(expected)) / 2 if quantize else 1e-4)


def test_a_model_too_large_for_one_file_is_served_from_two(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_file, "_LARGEST_GRAPH", 0)
    model = load_encoder(tiny_model)
    probe = model.tokenizer.singles(TEXTS, "document")
    exporting.export(model, tmp_path, probe, quantize=False)
    assert (tmp_path / "serving.onnx").stat().st_size < 1e6
    found = Encoder(tmp_path).encode(TEXTS, "document")
    assert found == pytest.approx(model.outputs(probe), abs=1e-4)


def test_cached_vectors_need_no_model(encoder, tmp_path):
    expected = Encoder(encoder.folder, tmp_path).encode(TEXTS, "document")
    second = Encoder(encoder.folder, tmp_path)
    second.network = None
    assert np.array_equal(second.encode(TEXTS[::-1], "document"), expected[::-1])


def test_a_graph_that_rounding_harms_stays_precise(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_TOLERATED_NOISE", 1e-6)
    model = load_encoder(tiny_model)
    exporting.export(model, tmp_path, model.tokenizer.singles(TEXTS, "document"), quantize=True)
    assert Encoder(tmp_path).card.precision == "float32"


def test_unusable_models_are_refused_with_the_cause(reranker, tmp_path):
    with pytest.raises(ModelError, match="Cannot load the model"):
        load_encoder(tmp_path / "missing")
    options = {"num_labels": 2, "model_kwargs": {"ignore_mismatched_sizes": True}}
    CrossEncoder(str(reranker.folder), **options).save(str(tmp_path / "two"))
    with pytest.raises(ModelError, match="gives 2 scores"):
        load_reranker(tmp_path / "two")
    broken = load_reranker(reranker.folder)
    broken.model.model.classifier.bias.data.fill_(float("nan"))
    with pytest.raises(ModelError, match="NaN"):
        exporting.export(broken, tmp_path / "nan", broken.tokenizer.pairs([("a", "b")]), True)
