"""Measures a candidate against a rival, on the test data that neither has trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fewrank.evaluation.reference import label_hash
from fewrank.evaluation.themes import correct_themes, recall_weights
from fewrank.evaluation.unjudged import deciding_results
from fewrank.records import Label, Query
from fewrank.releases.gate.rule import SEARCH, THEMES, Gain, search_gain
from fewrank.releases.gate.sides import Side


@dataclass(frozen=True)
class TestData:
    queries: list[Query]
    labels: list[Label]


@dataclass(frozen=True)
class Comparison:
    """`gain` is None where no test case was left. `seen` counts those that a side trained on, and
    `deciding` has the unjudged results that could change the gain, the weightiest first. `recall`
    is the gain in mean recall over themes, where some have more test labels than others."""

    measure: str
    rival: str
    gain: Gain | None
    seen: int
    deciding: list[tuple[str, str]] = field(default_factory=list)
    recall: Gain | None = None

    @property
    def unit(self) -> str:
        return "test queries" if self.measure == SEARCH else "test labels"

    def __str__(self) -> str:
        left_out = f" {self.seen} {self.unit} were left out, as one side had trained on them."
        if (gain := self.gain) is None:
            return f"{self.measure} was not compared: no {self.unit}." + left_out * bool(self.seen)
        text = (
            f"{self.measure} changed by {gain.interval()} points against {self.rival}, "
            f"on {len(gain.cases)} {self.unit}."
        )
        if self.recall:
            text += f" Mean recall over themes changed by {self.recall.interval()}."
        if gain.judged:
            text += f" Of the first ten results, {gain.judged[0]:.0%} of its own are judged"
            text += f", and {gain.judged[1]:.0%} of the other's."
        if abs(gain.allowance) >= 0.001:
            plain = (gain.mean - gain.allowance) * 100
            text += f" With unjudged ones counted as wrong, the change is {plain:+.1f}."
        return text + left_out * bool(self.seen)


def compare_search(new: Side, old: Side, queries: Sequence[Query]) -> Comparison:
    """A near-copy that both sides trained on helps both alike, so its test query stays."""
    fair = [
        query
        for query in queries
        if not (new.trained_on(query.text) or old.trained_on(query.text))
        and new.trained_near(query.text) == old.trained_near(query.text)
    ]
    runs = new.run(fair), old.run(fair)
    gain, deciding = search_gain(*runs, fair), deciding_results(runs, fair)
    return Comparison(SEARCH, old.name, gain, len(queries) - len(fair), deciding)


def compare_themes(new: Side, old: Side, labels: Sequence[Label]) -> Comparison:
    """A rival that does not say which labels it trained on may have seen any of them."""
    seen = {*(new.reference.labelled or ()), *(old.reference.labelled or ())}
    fair = [x for x in labels if label_hash(x.text) not in seen]
    fair *= old.reference.labelled is not None
    gain = recall = None
    if fair and new.classifier and old.classifier:
        asked = [label.text for label in fair], [label.metadata for label in fair]
        found = new.classifier.classify(*asked), old.classifier.classify(*asked)
        hits = zip(*(correct_themes(each, fair) for each in found), strict=True)
        same = [x.label for x in found[0]] == [x.label for x in found[1]]
        gain = Gain([float(own - other) for own, other in hits], same_answers=same)
        if (weights := recall_weights(fair)).max() > weights.min():
            recall = replace(gain, cases=(weights * gain.cases).tolist())
    return Comparison(THEMES, old.name, gain, len(labels) - len(fair), recall=recall)
