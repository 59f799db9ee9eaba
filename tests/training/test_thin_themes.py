from dataclasses import replace

import numpy as np
import pytest
from support import quick_workspace, run_stages, set_params, write_csv

import fewrank
from fewrank.models.categories import categories_of, with_offsets
from fewrank.models.classifier import logits
from fewrank.models.whitening import unit
from fewrank.records import Document, Label
from fewrank.storage import read_json
from fewrank.training.hallucination.thin_themes import hallucinate
from fewrank.training.themes.categories import choose_offsets
from fewrank.training.themes.doubted import doubted_labels
from fewrank.training.themes.head import Examples, HeadRecipe
from fewrank.training.themes.labelled import Labelled
from fewrank.training.themes.sampling import sample_unlabelled
from fewrank.training.themes.trainer import HeadTrainer, choose_balance, validate_unlabelled
from fewrank.training.themes.unlabelled import Unlabelled, within_themes
from fewrank.training.themes.wanted import most_instructive

THEMES = 20
CENTRES = unit(np.random.default_rng(0).normal(size=(2 * THEMES, 32)).astype(np.float32))
ONE_HOT = np.eye(THEMES, dtype=np.float32)
TRAINER = HeadTrainer(HeadRecipe(False, balanced=True), Examples.of(CENTRES[:0], ONE_HOT[:0]))


def around(themes, noise=0.22, seed=0):
    offsets = np.random.default_rng([seed, len(themes)]).normal(size=(len(themes), 32)) * noise
    return unit((CENTRES[themes] + offsets).astype(np.float32))


def labels(sizes, noise=0.22):
    themes = np.arange(THEMES).repeat(sizes)
    return around(themes, noise), ONE_HOT[themes]


def documents(vectors):
    return Unlabelled.of([*map(str, range(len(vectors)))], vectors)


def recall(head):
    themes = np.arange(2000) % THEMES
    return (logits(head, around(themes, seed=9)).argmax(axis=1) == themes).mean()


def test_thin_themes_are_not_swallowed_by_full_ones():
    given = labels([40] * 5 + [2] * 15)
    trainer, [step] = choose_balance(TRAINER, *given)
    assert step.kept and "mean recall" in step.evidence
    assert recall(trainer(*given)) > recall(HeadRecipe(False)(*given)) + 0.05


def test_themes_stop_weighing_the_same_where_that_only_costs_accuracy():
    noise = unit(np.random.default_rng(0).normal(size=(600, 32)).astype(np.float32))
    trainer, [step] = choose_balance(TRAINER, noise, labels([410] + [10] * 19)[1])
    assert not step.kept and not trainer.recipe.balanced


def test_unlabelled_documents_raise_recall_and_validation_sees_it():
    given, corpus = labels(3), documents(around(np.arange(2000) % THEMES))
    trainer = replace(TRAINER, unlabelled=corpus)
    assert recall(trainer(*given)) > recall(TRAINER(*given)) + 0.05
    assert validate_unlabelled(trainer, *given).kept


def test_documents_of_no_theme_are_left_out_or_fail_validation():
    given, foreign = labels(5, 0.12), around(np.arange(1000) % THEMES + THEMES, 0.12)
    assert within_themes(foreign, Examples.of(*given)).mean() < 0.05
    assert within_themes(labels(50, 0.12)[0], Examples.of(*given)).mean() > 0.85
    foreign = documents(around(np.arange(2000) % THEMES + THEMES))
    assert not validate_unlabelled(replace(TRAINER, unlabelled=foreign), *labels(3)).kept


@pytest.mark.parametrize("count", [1, 2, 11])
@pytest.mark.parametrize("multi_label", [False, True])
def test_a_handful_of_documents_and_copies_can_be_guessed(count, multi_label):
    corpus, recipe = documents(CENTRES[[3] * count]), HeadRecipe(multi_label, balanced=True)
    head = HeadTrainer(recipe, TRAINER.names, corpus)(*labels(3, 0.1))
    assert logits(head, CENTRES[:THEMES]).argmax(axis=1).tolist() == list(range(THEMES))
    assert sorted(most_instructive(corpus, head, np.ones(THEMES), 20)) == sorted(corpus.ids)


def test_the_sample_is_bounded_however_many_and_long_the_documents_are():
    labelled = Labelled.of([Label(f"{n:050}", "ab"[n % 2]) for n in range(10)], False)
    many = (Document(str(n), f"{n} " + "word " * 2000) for n in range(20_000))
    drawn = sample_unlabelled(many, labelled)
    assert len(drawn) == 2000 and {len(each.text) for each in drawn} == {100}
    long = Labelled.of([Label(f"{n:05000}", "ab"[n % 2]) for n in range(10)], False)
    many = (Document(str(n), f"{n} " + "word " * 2000) for n in range(3000))
    assert sum(len(each.text) for each in sample_unlabelled(many, long)) == 700_000


def test_no_labelled_text_and_no_copy_is_sampled():
    texts = ["labelled", "a test label", "twice", "twice"]
    corpus = [Document(str(n), x, theme="b" if n == 1 else None) for n, x in enumerate(texts)]
    drawn = sample_unlabelled(corpus, Labelled.of([Label("labelled", "a")], False))
    assert [each.text for each in drawn] == ["twice"]


def test_the_labels_asked_for_are_of_thin_themes_and_teach_more_than_random_ones():
    themes = np.arange(2000) % THEMES
    corpus, (vectors, targets) = documents(around(themes)), labels([20] * 10 + [1] * 10)
    asked = most_instructive(corpus, TRAINER(vectors, targets), targets.sum(axis=0), 40)
    chosen = np.array(asked, int)

    def reached(rows):
        more = (
            np.vstack([vectors, corpus.vectors[rows]]),
            np.vstack([targets, ONE_HOT[themes[rows]]]),
        )
        return recall(TRAINER(*more))

    assert len(set(asked)) == 40 and (themes[chosen] >= 10).mean() > 0.7
    assert reached(chosen) > reached(np.arange(40))


def test_a_generator_that_has_seen_the_guesses_fills_themes_nearer_their_centres():
    given, corpus = labels(2), documents(around(np.arange(2000) % THEMES))
    wanted = np.arange(THEMES).repeat(30)
    alone, informed = (
        hallucinate(TRAINER.recipe, trainer.examples(*given), wanted, seed=0).vectors
        for trainer in (TRAINER, replace(TRAINER, unlabelled=corpus))
    )
    alone, informed = (unit(ONE_HOT[wanted].T @ each) for each in (alone, informed))
    assert ((informed - alone) * CENTRES[:THEMES]).sum(axis=1).mean() > 0.1


def test_a_swapped_label_is_doubted_and_the_others_are_not():
    vectors, targets = labels(10, 0.12)
    targets[5] = ONE_HOT[7]
    assert [each[:3] for each in doubted_labels(TRAINER.recipe, vectors, targets)] == [(5, 7, 0)]


@pytest.mark.parametrize("value", ["Tax; fraud", '["tax", "Fraud"]', "fraud,tax,", "tax|fraud"])
def test_a_list_gives_the_same_categories_however_it_is_written(value):
    assert categories_of({"Tags": value, "court": ""}) == ["tags=fraud", "tags=tax"]


@pytest.mark.parametrize("telling", [True, False])
def test_a_category_moves_the_head_only_where_it_tells_the_theme(telling):
    random, themes = np.random.default_rng(0), np.arange(300) % 3
    desks = np.where(random.random(300) < 0.7 * telling, themes, random.integers(3, size=300))
    targets = np.eye(3, dtype=np.float32)[themes]
    scores = (targets + random.normal(size=(300, 3))).astype(np.float32)
    metadata = [{"desk": str(desk), "number": str(n)} for n, desk in enumerate(desks)]
    offsets, [step] = choose_offsets(HeadRecipe(False), scores, targets, metadata)
    assert step.kept == telling and step.name.endswith("(desk)")
    moved = with_offsets(np.zeros((2, 3), np.float32), [{"Desk": "2"}, {"desk": "new"}], offsets)
    assert (moved[0, 2] > 0.5) == telling and not moved[1].any()


def test_a_release_learns_from_its_documents_and_says_which_to_label(tiny_model, tmp_path):
    workspace = quick_workspace(tmp_path / "w", tiny_model, sample=False)
    forms = {"rent": "The landlord kept the deposit for the {}", "jobs": "I was sacked over the {}"}
    things = ["carpet", "van", "keys", "rota", "boiler", "garden", "uniform", "parking"]
    rows = [
        {"id": f"{theme} {thing}", "text": form.format(thing), "label": theme}
        for thing in things
        for theme, form in forms.items()
    ]
    write_csv(workspace.raw / "documents.csv", [{"id": x["id"], "text": x["text"]} for x in rows])
    write_csv(
        workspace.raw / "labels.csv", [{"id": x["id"], "label": x["label"]} for x in rows[:6]]
    )
    heads = []
    for setting in (False, True):
        set_params(workspace, themes={"unlabelled": setting})
        run_stages(workspace)
        heads.append((workspace.artifacts / "classifier/model/head.npy").read_bytes())
    assert heads[0] != heads[1]
    assert read_json(workspace.artifacts / "themes/plan.json")["steps"][-1]["kept"]
    live = fewrank.open(workspace.root)
    assert live.classify("He was sacked over the laptop")[0].label == "jobs"
    wanted = live.ask(lambda release: release.classifier.wanted)
    assert wanted and set(wanted) <= {row["id"] for row in rows[6:]}
