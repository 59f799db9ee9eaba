"""Opens the training labels as the stages after `themes` need them."""

from dataclasses import dataclass
from functools import cached_property

from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.records import Floats, Label
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_json, read_records
from fewrank.training.themes.labelled import Labelled


@dataclass
class ThemeData:
    """`texts` are the labels' texts behind their metadata `columns`.

    `closeness` is that of the tuning's rehearsal, and empty if it had none.
    """

    labelled: Labelled
    parents: dict[str, str]
    columns: list[str]
    texts: list[str]
    untuned: Encoder
    tuned: Encoder
    closeness: list[float]
    seed: int

    @classmethod
    def open(cls, artifacts: Artifacts, seed: int) -> "ThemeData | None":
        labels = read_records(artifacts.training_labels, Label)
        if not labels:
            return None
        plan = read_json(artifacts.theme_plan)
        labelled, cache = Labelled.of(labels, plan["multi_label"]), artifacts.workspace.cache
        untuned = Encoder(artifacts.theme_base, cache)
        tuned = Encoder(artifacts.theme_encoder, cache)
        texts = with_metadata(labelled.texts, labelled.metadata, plan["columns"], untuned.tokenizer)
        parents = {label.theme: label.parent for label in labels if label.parent}
        return cls(
            labelled, parents, plan["columns"], texts, untuned, tuned, plan["closeness"], seed
        )

    @cached_property
    def sample(self) -> tuple[Floats, Floats]:
        """The untuned vectors and the targets on which choices are cross-validated."""
        rows = self.labelled.sample(self.seed)
        vectors = self.untuned.encode([self.texts[row] for row in rows], "document")
        return vectors, self.labelled.targets[rows]
