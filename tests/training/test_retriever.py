from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from support import TEXTS, searcher_over

from fewrank.records import Document, Query
from fewrank.training.loop import average, contrastive_loss
from fewrank.training.retriever.folds import held_out_folds
from fewrank.training.retriever.mining import mine
from fewrank.training.retriever.tuning import batches, tune_on_queries
from fewrank.training.trainable import load_encoder

DOCUMENTS = [
    *(Document(f"d{n}", text) for n, text in enumerate(TEXTS)),
    Document("copy", TEXTS[0].upper() + " ", {"title": "Another title"}),
    *(Document(f"n{n}", f"Order {n} on costs.") for n in range(8)),
]


@pytest.fixture(scope="module")
def searcher(encoder, tmp_path_factory):
    return searcher_over(DOCUMENTS, encoder, tmp_path_factory.mktemp("mining"))


def test_no_known_positive_or_copy_of_one_is_ever_a_negative(searcher):
    queries = [
        Query("a", "deposit", {"d0": 2, "copy": 0, "d5": 1, "d2": 0}, group="same"),
        Query("b", "deposit?", {"d1": 2}, group="same"),
        Query("c", "other", {"copy": 2, "d5": 2, "d1": 2}, group="other"),
    ]
    examples = mine(searcher, DOCUMENTS, queries, relevant_grade=2)
    seen, repelled = set(), set()
    for _, pieces in islice(batches(examples, np.random.default_rng(0)), 200):
        seen |= {piece.document for piece in pieces}
        repelled |= {piece.document for piece in pieces if examples[0].may_repel(piece)}
    assert seen - repelled == {"d0", "copy", "d5", "d1"}
    negatives = {piece.document for piece in examples[0].negatives}
    assert "d2" in negatives and negatives - set(queries[0].grades)


def test_the_loss_ignores_what_is_neither_positive_nor_negative_and_follows_the_grades():
    logits = torch.zeros(1, 4, requires_grad=True)
    negative = torch.tensor([[False, False, False, True]])
    contrastive_loss(logits, torch.tensor([[3.0, 1.0, 0.0, 0.0]]), negative).backward()
    assert logits.grad[0].tolist() == pytest.approx([-3 / 8, -1 / 8, 0, 1 / 2])


def test_tuning_teaches_what_the_words_do_not_say(searcher, tiny_model):
    queries = [Query(w, w, {f"d{n}": 1}, group=w) for n, w in enumerate(["red", "blue", "green"])]
    model = load_encoder(tiny_model)
    tune_on_queries(model, mine(searcher, DOCUMENTS, queries, 1), 25, learning_rate=5e-4, seed=0)
    asked = model.run(model.tokenizer.singles([query.text for query in queries], "query"))
    stored = model.run(model.tokenizer.singles(TEXTS, "document"))
    assert (asked @ stored.T).argmax(dim=1).tolist() == [0, 1, 2]


def test_tuning_reads_only_openings_and_leaves_the_model_its_length(searcher, tiny_model):
    [example] = mine(searcher, DOCUMENTS, [Query("a", "red", {"d0": 1}, group="a")], 1)

    def tuned(ending):
        long = replace(example.positives[0], content="law " * 70 + ending)
        model = load_encoder(tiny_model)
        tune_on_queries(model, [replace(example, positives=[long])], 2, 5e-4, seed=0)
        return model.outputs(model.tokenizer.singles([long.content, "law " * 70], "document"))

    first, second = tuned("deposit"), tuned("overtime")
    assert np.allclose(first[1], second[1], atol=1e-6)
    assert not np.allclose(first[0], second[0], atol=1e-4)


def test_folds_keep_near_copies_together_and_hold_out_the_valid_split_first():
    queries = [
        Query(str(n), "", {}, "valid" if n >= 800 else "train", str(n // 2)) for n in range(900)
    ]
    first, second = held_out_folds(queries[:100])
    assert len(first) == len(second) == 50
    assert not {query.group for query in first} & {query.group for query in second}
    [held] = held_out_folds(queries)
    assert len(held) == 300 and all(query in held for query in queries[800:])


def test_averaging_takes_the_mean_of_the_weights(tiny_model):
    models = [load_encoder(tiny_model) for _ in range(2)]
    for model, value in zip(models, (1.0, 2.0), strict=True):
        next(model.parameters()).data.fill_(value)
    assert (next(average(models).parameters()) == 1.5).all()
