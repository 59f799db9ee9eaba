import numpy as np
import pytest
import torch
from support import ROOT

from fewrank.ingest.dataset import read_dataset
from fewrank.models.classifier import Head
from fewrank.params import Params, Themes
from fewrank.records import Label
from fewrank.training.themes.head import HeadRecipe, names_describe_themes, with_best_strength
from fewrank.training.themes.pairs import sample_pairs, tune_on_pairs
from fewrank.training.themes.tuning import tune_on_themes, tuned_copy
from fewrank.training.trainable import load_encoder


def separation(model, labels):
    """How much closer texts are within a theme than across themes."""
    vectors = model.outputs(model.tokenizer.singles([x.text for x in labels], "document"))
    themes = np.array([label.theme for label in labels])
    cosines, same = vectors @ vectors.T, themes[:, None] == themes
    return cosines[same & ~np.eye(len(labels), dtype=bool)].mean() - cosines[~same].mean()


@pytest.mark.parametrize("bfloat16", [False, True])
def test_tuning_separates_the_themes_of_unseen_texts(tiny_model, monkeypatch, bfloat16):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    labels = [Label(x.text[:60], x.theme) for x in read_dataset(ROOT / "data/raw", Params()).labels]
    model = load_encoder(tiny_model)
    before = separation(model, labels[1::3])
    tune_on_themes(model, labels[::3], steps=3, learning_rate=5e-4, seed=0)
    assert separation(model, labels[1::3]) > before * 1.05


def test_few_themes_learn_a_distinction_that_the_encoder_does_not_make(tiny_model):
    things = ["film", "meal", "hotel", "lecture", "flight", "book", "concert", "garden", "coat"]
    forms = {"asked": "How was the {}?", "told": "The {} was fine."}
    labels = [Label(form.format(x), theme) for x in things for theme, form in forms.items()]
    base = load_encoder(tiny_model)
    tuned = tuned_copy(base, labels[:12], Themes(), seed=0)
    assert separation(tuned, labels[12:]) > 2 * separation(base, labels[12:])
    assert tuned.tokenizer.bare(["[SEP]"])[0].ids == base.tokenizer.bare(["[SEP]"])[0].ids


def test_a_step_costs_the_same_for_many_unbalanced_themes(tiny_model):
    labels = [
        Label(f"case {t} {n}", f"t{t}") for t in range(150) for n in range(1 + 9000 // (t + 1) ** 2)
    ]
    model, sizes = load_encoder(tiny_model), []
    run = model.run
    model.run = lambda encodings: sizes.append(len(encodings)) or run(encodings)
    tune_on_themes(model, labels, steps=3, learning_rate=1e-4, seed=0)
    assert len(sizes) == 3 and max(sizes) <= 48


@pytest.mark.parametrize("sizes", [[1, 1], [5, 1], [30] * 3 + [2] * 60 + [1] * 80])
def test_the_head_learns_every_theme_however_rare(sizes):
    random = np.random.default_rng(0)
    centres = random.normal(size=(len(sizes), 64)) / 8
    numbers = np.arange(len(sizes)).repeat(sizes)
    vectors = (centres[numbers] + random.normal(size=(len(numbers), 64)) / 50).astype(np.float32)
    targets = np.eye(len(sizes), dtype=np.float32)[numbers]
    recipe, _ = with_best_strength(HeadRecipe(multi_label=False), vectors, targets)
    table = Head([], recipe(vectors, targets)).probabilities(centres)
    assert table.argmax(axis=1).tolist() == list(range(len(sizes)))
    assert table.sum(axis=1) == pytest.approx(1)


def test_names_count_as_examples_only_where_they_describe_their_themes():
    vectors = themes = np.eye(3, dtype=np.float32)[[0] * 20 + [1, 2]]
    assert names_describe_themes(np.eye(3, dtype=np.float32), vectors, themes)
    assert not names_describe_themes(np.ones((3, 3), np.float32), vectors, themes)


def test_labels_that_are_noise_get_the_strongest_regularization():
    vectors = np.random.default_rng(0).normal(size=(90, 64)).astype(np.float32) / 8
    targets = np.eye(3, dtype=np.float32)[[0, 1, 2] * 30]
    assert with_best_strength(HeadRecipe(False), vectors, targets)[0].strength == 3


def test_the_head_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    numbers = np.arange(90) % 3
    vectors = np.random.default_rng(0).normal(size=(90, 8)).astype(np.float32) / 4 + 1
    vectors[:, :3] += np.eye(3)[numbers] / 3
    expected = LogisticRegression(C=30, tol=1e-8).fit(vectors, numbers).predict_proba(vectors)
    weights = HeadRecipe(False, 30)(vectors, np.eye(3, dtype=np.float32)[numbers])
    assert Head([], weights).probabilities(vectors) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("sampling", "alike", "unlike"),
    [("unique", 62, 128), ("oversampling", 128, 128), ("undersampling", 62, 62), (3, 60, 60)],
)
def test_pairs_are_sampled_as_published(sampling, alike, unlike):
    themes = np.array(["a"] * 8 + ["b"] * 4 + ["c"] * 8)
    left, right = sample_pairs(list(themes), sampling, seed=0).T
    assert (left != right).all()
    assert np.bincount(themes[left] != themes[right]).tolist() == [alike, unlike]


def test_the_cosine_loss_separates_themes(tiny_model):
    labels = [Label(x.text[:60], x.theme) for x in read_dataset(ROOT / "data/raw", Params()).labels]
    model = load_encoder(tiny_model)
    before = separation(model, labels[::3])
    pairs = sample_pairs([x.theme for x in labels[::3]], 2, seed=0)
    tune_on_pairs(model, labels[::3], pairs, steps=4, learning_rate=5e-4)
    assert separation(model, labels[::3]) > before * 1.05
