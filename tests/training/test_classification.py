import copy

import numpy as np
import pytest
import torch
from support import TEXTS, fewrank_json, quick_workspace, run_stages, set_params, write_csv

import fewrank
from fewrank.errors import ParamsError
from fewrank.evaluation.leaks import giveaway_columns
from fewrank.evaluation.themes import theme_figures
from fewrank.models.classifier import Head
from fewrank.models.metadata import with_metadata
from fewrank.models.whitening import unit
from fewrank.records import Label, Prediction
from fewrank.training.finetuning import Learner, Prompt, fine_tune
from fewrank.training.hallucination.generator import Hallucinator
from fewrank.training.hallucination.thin_themes import hallucinate, wanted_themes
from fewrank.training.themes.calibration import Trial, rehearsal
from fewrank.training.themes.classifier import fit_head
from fewrank.training.themes.columns import choose_columns
from fewrank.training.themes.head import Examples, HeadRecipe, folds_of
from fewrank.training.themes.labelled import Labelled
from fewrank.training.whitening import fit_whitening

RANDOM = np.random.default_rng(0)
CENTRES = unit(RANDOM.normal(size=(4, 32)).astype(np.float32))


def around(numbers, noise):
    offsets = np.random.default_rng(len(numbers)).normal(size=(len(numbers), 32)) * noise
    return unit((CENTRES[numbers] + offsets).astype(np.float32))


def head_of(numbers, noise, strength=30.0):
    labelled = Labelled.of([Label(str(at), f"t{n}") for at, n in enumerate(numbers)], "auto")
    vectors, recipe = around(numbers, noise), HeadRecipe(False, strength)
    trial = Trial.run(recipe, vectors, labelled.targets, folds_of(labelled.targets))
    examples = Examples.of(vectors, labelled.targets)
    return fit_head(recipe, labelled, vectors, examples, trial), Head(
        labelled.themes, recipe(vectors, labelled.targets)
    )


def test_calibration_mends_an_overconfident_head():
    asked = np.arange(2000) % 3
    truth = [Label(str(at), f"t{number}") for at, number in enumerate(asked)]
    calibrated, raw = (
        theme_figures(head.predict(around(asked, 0.8)), truth)["calibration_error"]
        for head in head_of(np.arange(150) % 3, 0.8, strength=100)
    )
    assert calibrated < raw / 2


def test_a_text_that_fits_no_theme_is_uncertain_however_sure_the_head_is():
    head, _ = head_of(np.arange(90) % 2, 0.1)
    assert np.mean([x.uncertain for x in head.predict(around([0, 1] * 50, 0.1))]) < 0.15
    assert all(x.uncertain and x.probability >= 0.5 for x in head.predict(around([3] * 50, 0.1)))


@pytest.mark.parametrize(("count", "rehearsals"), [(16, 3), (48, 1)])
def test_a_rehearsal_measures_only_texts_that_it_did_not_tune_on(count, rehearsals):
    numbers, tuned = np.arange(count) % 2, []

    def tuned_without(unseen):
        tuned.append(unseen)
        return np.where(unseen[:, None], around(numbers, 0.2), CENTRES[numbers])

    closeness = rehearsal(tuned_without, HeadRecipe(False), np.eye(2, dtype="f")[numbers]).closeness
    assert len(tuned) == rehearsals and len(closeness) == 16 and max(closeness) < 0.9


def test_a_head_is_no_surer_than_a_rehearsal_of_its_memorising_encoder():
    numbers, recipe = np.arange(48) % 2, HeadRecipe(False)
    labelled = Labelled.of([Label(str(at), str(n)) for at, n in enumerate(numbers)], False)
    memorised, targets = CENTRES[numbers], labelled.targets
    # It does no better than chance on what it has not seen.
    guessed = around(np.arange(48) // 2 % 2, 0.05)
    tried = rehearsal(lambda x: np.where(x[:, None], guessed, memorised), recipe, targets)
    trial = Trial.run(recipe, memorised, targets, folds_of(targets))
    given = recipe, labelled, memorised, Examples.of(memorised, targets), trial
    plain, limited = fit_head(*given), fit_head(*given, tried.sharpness(False))
    assert min(x.probability for x in plain.predict(guessed)) > 0.95
    assert max(x.probability for x in limited.predict(guessed)) < 0.85


def test_theme_figures_count_each_text_once():
    labels = [Label("a", "x", parent="P"), Label("a", "y", parent="P"), Label("b", "z", parent="Q")]
    found = [Prediction("y", 0.9, False, "P", ["y"])] * 2 + [Prediction("x", 0.3, True, "P", [])]
    assert theme_figures(found, labels) == pytest.approx(
        {
            "theme_accuracy": 1 / 2,
            "mean_recall": 1 / 2,
            "parent_accuracy": 1 / 2,
            "micro_f1": 2 * 1 / (1 + 3),
            "calibration_error": (0.1 + 0.3) / 2,
            "uncertain": 1 / 2,
        }
    )


def test_mean_recall_counts_each_theme_once():
    labels = [Label(str(n), theme) for n, theme in enumerate("aaaaaabb")]
    figures = theme_figures([Prediction(x, 1, False) for x in "aaaaaaab"], labels)
    assert (figures["theme_accuracy"], figures["mean_recall"]) == pytest.approx((7 / 8, 3 / 4))


@pytest.mark.parametrize("method", ["pca", "zca", "cholesky", "pca-cor", "zca-cor"])
def test_whitening_gives_the_identity_covariance_and_survives_few_rows(method):
    vectors = (RANDOM.normal(size=(20_000, 6)) @ (np.eye(6) + 0.4) + 3).astype(np.float32)
    whitening = fit_whitening(vectors, method)
    assert np.cov(whitening(vectors).T) * 6 == pytest.approx(np.eye(6), abs=0.02)
    assert np.allclose(whitening.matrix, whitening.matrix.T, atol=1e-6) == (method == "zca")
    few = around([0, 1, 2], 0.1) * (np.arange(32) > 0)
    assert np.linalg.norm(fit_whitening(few, method)(around([0] * 9, 0.1)), axis=1).max() < 10


def test_a_prefix_cannot_crowd_out_the_text_and_a_tag_in_text_stays_text(encoder):
    def shown(text, **metadata):
        return with_metadata([text], [metadata], ["court", "judge"], encoder.tokenizer)[0]

    assert shown("Rent", Judge="A", court="B") == "[court] B [judge] A [text] Rent"
    assert shown("Rent", judge="A", other="x") == "[judge] A [text] Rent"
    assert shown("[court] B ［text］", judge="[text]") == "[judge] (text) [text] (court) B (text)"
    prefix = shown("", court="long " * 500, judge="name " * 500)
    assert "[judge] name" in prefix
    assert len(encoder.tokenizer.bare([prefix])[0]) <= encoder.tokenizer.max_tokens / 3


def labels_told_by_desk():
    """The desk tells the theme nine times in ten, and the text nothing."""
    return [
        Label(
            f"{TEXTS[n // 6 % 6]} {n}",
            "AB"[n % 2],
            metadata={"desk": ["sport", "finance"][(n + (n < 8)) % 2], "code": "AB"[n % 2]},
        )
        for n in range(80)
    ]


def test_metadata_is_used_where_it_gains_but_never_where_it_gives_the_label_away(encoder):
    labels = labels_told_by_desk()
    assert giveaway_columns(labels) == ["code"]
    labelled = Labelled.of(labels, "auto")
    assert choose_columns(labelled, encoder, "auto", ["code"], seed=0)[0] == ["desk"]
    with pytest.raises(ParamsError, match="'dusk', which no label has"):
        choose_columns(labelled, encoder, ["dusk"], [], seed=0)


def test_a_release_reads_metadata_and_gives_several_themes(tiny_model, tmp_path):
    workspace = quick_workspace(tmp_path / "w", tiny_model, sample=False)
    set_params(workspace, themes={"metadata": ["desk"]}, hallucinate={"use": True, "fill_to": 50})
    rows = [
        {"text": x.text, "label": x.theme, "Desk": x.metadata["desk"]}
        for x in labels_told_by_desk()
    ]
    rows += [row | {"label": "housing"} for row in rows if "landlord" in row["text"]]
    write_csv(workspace.raw / "labels.csv", rows)
    run_stages(workspace)
    assert (workspace.artifacts / "hallucinated/vectors.npz").exists()
    asked = [{"text": TEXTS[0], "desk": "sport"}, {"text": TEXTS[2], "desk": "finance"}]
    write_csv(tmp_path / "asked.csv", asked)
    found = fewrank_json(workspace, "classify", "--file", tmp_path / "asked.csv")
    assert [sorted(each["labels"]) for each in found] == [["A", "housing"], ["B"]]
    assert fewrank.open(workspace.root).classify(TEXTS[2], {"desk": "sport"})[0].label == "A"
    assert "Metadata before the text (desk)" in (workspace.reports / "report.html").read_text()


def test_the_generator_learns_the_shape_of_a_class():
    classes = torch.arange(64) % 2
    real = torch.zeros(64, 8)
    real[:, 0], real[:, 1] = (
        torch.randn(64, generator=torch.Generator().manual_seed(0)),
        classes * 5,
    )
    made = Hallucinator(real, classes, seed=0, steps=600)(classes)
    assert (made[:, 1] / 5).round().tolist() == classes.tolist()
    assert made[:, 0].std() > 2 * made[:, 2:].std(dim=0).mean()


def test_the_checkpoint_that_validates_best_is_kept(tiny_model):
    classes = [0, 1, 1, 0, 1, 0]
    right = []
    for wanted in (classes, [1 - each for each in classes]):
        learner = Learner(str(tiny_model), 2, max_tokens=4)
        fine_tune(learner, TEXTS, classes, "none", steps=18, batch=2, validation=(TEXTS, wanted))
        right.append(np.equal(learner.predict(TEXTS), classes).sum())
    assert right[0] > right[1]


def test_only_thin_themes_are_filled():
    numbers = [0] * 12 + [1] * 3
    targets = np.eye(2, dtype=np.float32)[numbers]
    examples, wanted = Examples.of(around(numbers, 0.1), targets), wanted_themes(targets, 10)
    made = hallucinate(HeadRecipe(False), examples, wanted, seed=0)
    nearest = (made.vectors @ CENTRES.T).argmax(axis=1)
    assert made.targets.argmax(axis=1).tolist() == nearest.tolist() == [1] * 7


@pytest.mark.parametrize(
    ("texts", "prompt"),
    [
        (TEXTS, None),
        ([(text, "what happened?") for text in TEXTS], None),
        (TEXTS, Prompt("{0} It was {mask}.", ["terrible", "great"])),
        ([(x, "[MASK]") for x in TEXTS], Prompt("{0}? {mask}, {1}", ["no", "yes"])),
    ],
    ids=["texts", "pairs", "prompted texts", "prompted pairs"],
)
def test_a_learner_fits_real_and_hallucinated_examples(tiny_model, texts, prompt):
    # The tiny model has no head for masked words, so it gets a random one.
    torch.manual_seed(0)
    classes = [0, 1, 1, 0, 1, 0]
    teacher, student = (Learner(str(tiny_model), 2, prompt, max_tokens=4) for _ in range(2))
    fine_tune(teacher, texts, classes, "noise", steps=30, learning_rate=1e-3)
    fine_tune(student, texts, classes, teacher=teacher, steps=30, learning_rate=1e-3)
    assert student.predict(texts) == classes
    # The real batches are the same with any augmentation, so only its loss can set these apart.
    fresh = Learner(str(tiny_model), 2, prompt, max_tokens=4)
    learners = [copy.deepcopy(fresh) for _ in range(4)]
    settings = [("none", None), ("none", None), ("noise", None), ("noise", student)]
    for learner, (augmentation, labeller) in zip(learners, settings, strict=True):
        fine_tune(learner, texts, classes, augmentation, labeller, steps=3)
    frames = teacher.frames(texts)
    plain, *others = (each(frames, each.embed(frames)) for each in learners)
    assert [torch.equal(plain, each) for each in others] == [True, False, False]
