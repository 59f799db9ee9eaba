"""Opens the training labels, with all else that a head learns from, for each of two encoders."""

from dataclasses import dataclass
from functools import cached_property

from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.records import Floats, Label
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_json, read_records
from fewrank.training.themes.calibration import Trial
from fewrank.training.themes.head import HeadRecipe, folds_of
from fewrank.training.themes.labelled import Labelled, name_as_text
from fewrank.training.themes.trainer import HeadTrainer, names_as_examples
from fewrank.training.themes.unlabelled import Unlabelled


@dataclass
class ThemePlan:
    """What the themes stage chose. `columns` name the metadata that goes before a text, and
    `categorical` that which the head may read. `closeness` and `most_sharpness` are those of the
    tuning's rehearsal, if it had one."""

    recipe: HeadRecipe
    columns: list[str]
    categorical: list[str]
    closeness: list[float]
    uses_unlabelled: bool = False
    most_sharpness: float | None = None


@dataclass
class ThemeData:
    artifacts: Artifacts
    labelled: Labelled
    parents: dict[str, str]
    plan: ThemePlan
    seed: int

    @classmethod
    def open(cls, artifacts: Artifacts, seed: int) -> "ThemeData | None":
        labels = read_records(artifacts.training_labels, Label)
        if not labels:
            return None
        saved = read_json(artifacts.theme_plan)["plan"]
        plan = ThemePlan(**saved | {"recipe": HeadRecipe(**saved["recipe"])})
        parents = {label.theme: label.parent for label in labels if label.parent}
        return cls(artifacts, Labelled.of(labels, plan.recipe.multi_label), parents, plan, seed)

    @cached_property
    def untuned(self) -> Encoder:
        return Encoder(self.artifacts.theme_base, self.artifacts.workspace.cache)

    @cached_property
    def tuned(self) -> Encoder:
        return Encoder(self.artifacts.theme_encoder, self.artifacts.workspace.cache)

    @cached_property
    def texts(self) -> list[str]:
        """The labels' texts, behind their metadata."""
        return self.prefixed(self.labelled.texts, self.labelled.metadata)

    def prefixed(self, texts: list[str], metadata: list[dict[str, str]] | None = None) -> list[str]:
        given = metadata or [{}] * len(texts)
        return with_metadata(texts, given, self.plan.columns, self.untuned.tokenizer)

    @cached_property
    def vectors(self) -> Floats:
        """Every label's, from the tuned encoder."""
        return self.tuned.encode(self.texts, "document")

    @cached_property
    def sample(self) -> tuple[Floats, Floats]:
        """The untuned vectors and the targets on which choices are cross-validated."""
        rows = self.labelled.sample(self.seed)
        vectors = self.untuned.encode([self.texts[row] for row in rows], "document")
        return vectors, self.labelled.targets[rows]

    @cached_property
    def cross_validated(self) -> Trial:
        """With the untuned encoder, since the tuned one has seen the labels."""
        return Trial.run(self.trainer(tuned=False), *self.sample, folds_of(self.sample[1]))

    def trainer(self, tuned: bool) -> HeadTrainer:
        encoder, saved = self.untuned, self.artifacts.unlabelled_untuned
        if tuned:
            encoder, saved = self.tuned, self.artifacts.unlabelled_tuned
        names = self.prefixed([name_as_text(name) for name in self.labelled.themes])
        labels = (self.vectors, self.labelled.targets) if tuned else self.sample
        return HeadTrainer(
            self.plan.recipe,
            names_as_examples(encoder.encode(names, "document"), *labels),
            Unlabelled.load(saved) if self.plan.uses_unlabelled else None,
        )
