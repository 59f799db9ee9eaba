"""How the grades of several judges for one result become one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median


def judge_key(name: str) -> str:
    """What makes two names one judge. All grades without a name count as one judge's."""
    return " ".join(name.casefold().split())


@dataclass(frozen=True, slots=True)
class Votes:
    """Each judge's grade for one result, by the judge's key, and any grade that settled them.

    A judge who cleared their grade, or who cannot tell, has None.
    """

    grades: Mapping[str, float | None] = field(default_factory=dict)
    settled: float | None = None

    def over(self, earlier: Mapping[str, float]) -> "Votes":
        """With the `earlier` grades of every judge who has not answered since."""
        return Votes({**earlier, **self.grades}, self.settled)

    @property
    def given(self) -> dict[str, float]:
        return {judge: grade for judge, grade in self.grades.items() if grade is not None}

    @property
    def disputed(self) -> bool:
        return self.settled is None and len(set(self.given.values())) > 1

    @property
    def combined(self) -> float | None:
        """The settled grade, or else the median, which for two judges is halfway between them."""
        if self.settled is not None or not (given := self.given):
            return self.settled
        middle = median(given.values())
        return int(middle) if middle % 1 == 0 else middle
