"""Decides whether a candidate is promoted, and says why."""

from dataclasses import dataclass, field, replace
from functools import partial

from fewrank.evaluation.reference import Reference
from fewrank.params import Release as Settings
from fewrank.releases.gate.comparing import Comparison, TestData, compare_search, compare_themes
from fewrank.releases.gate.rule import METRICS, SEARCH, THEMES, is_worse, loses_too_much, passes
from fewrank.releases.gate.sides import Side, candidate_side, release_side
from fewrank.releases.registry import Record, State, live_record
from fewrank.releases.release import Release
from fewrank.releases.switching import Candidate
from fewrank.workspace import Workspace

_MOST_TO_GRADE = 100
_NEGLECT = "That is worse for the thin themes. Label more of their texts, and run again."


@dataclass(frozen=True)
class Verdict:
    """`untuned` says that the untuned search goes live in the candidate's place. `best` is what
    `State.best` becomes on a promotion, but for the measures in which the candidate is the best.
    `to_grade` has the results, each as a query and an id, whose grades could overturn it."""

    promote: bool
    reason: str
    untuned: bool = False
    best: dict[str, str] = field(default_factory=dict)
    to_grade: list[tuple[str, str]] = field(default_factory=list)


def decide(
    workspace: Workspace, state: State, candidate: Candidate, tests: TestData, settings: Settings
) -> Verdict:
    """Also brings the live index up to the corpus, so that a rejection holds no document back."""
    own, record = candidate_side(candidate), state.record(state.live)
    if record is None:
        return _as_first_search(own, tests, settings, Verdict(True, "It is the first release."))
    # New documents alone must not bring back what was learned and then rolled back.
    repeated = [
        release
        for release, lineage in state.rolled_back.items()
        if candidate.id == release or candidate.lineage == lineage
    ]
    if not _is_whole(workspace, record):
        verdict = Verdict(True, f"The live {record.name} is damaged.", best=state.best)
        if candidate.id == record.id:
            return verdict
        if repeated:
            return replace(verdict, promote=False)
        return _as_first_search(own, tests, settings, verdict)
    live = release_side(workspace, state, record, candidate)
    if candidate.id == record.id:
        return Verdict(False, "Its models are live already, and their index is up to date.")
    if repeated:
        left = state.record(repeated[-1])
        return Verdict(
            False,
            f"{left.name.capitalize() if left else 'A release'} was rolled back, and this one "
            "repeats its training. Change the labels, the judgments or a training parameter.",
        )
    if live.searcher and not own.searcher:
        return Verdict(False, "It has no documents, so the live search would be lost.")
    if live.classifier and not own.classifier and settings.keep_classifier:
        return Verdict(
            False,
            "It has no labels, so the live classifier would be lost. "
            "Put the labels back, or set release.keep_classifier to false.",
        )
    verdict = _against_earlier(workspace, state, candidate, (own, live), tests, settings.tolerance)
    if verdict.promote and (lost := _themes(live) - _themes(own)):
        note = f" It lacks {len(lost)} of the live release's themes, such as {min(lost)}."
        verdict = replace(verdict, reason=verdict.reason + note)
    if verdict.promote and not live.searcher:
        return _as_first_search(own, tests, settings, verdict)
    return verdict


def _as_first_search(own: Side, tests: TestData, settings: Settings, verdict: Verdict) -> Verdict:
    """With no live search to beat, the candidate must not be worse than the untuned one."""
    rankings = own.reference.untuned
    if not own.searcher or not rankings:
        return verdict
    untuned = Side("the untuned search", own.bundle, Reference(), None, rankings)
    found = compare_search(own, untuned, [x for x in tests.queries if x.id in rankings])
    if found.gain and is_worse(found.gain, settings.tolerance):
        reason = f"{found} So the untuned search goes live in its place."
        return replace(verdict, reason=reason, untuned=True, to_grade=_to_grade(found))
    return replace(verdict, reason=f"{verdict.reason} {found}")


def _against_earlier(
    workspace: Workspace,
    state: State,
    candidate: Candidate,
    sides: tuple[Side, Side],
    tests: TestData,
    tolerance: float,
) -> Verdict:
    """It must be no worse than the live release, nor lose too much against the best so far."""
    own, live = sides
    measures = {}
    if own.searcher and live.searcher:
        measures[SEARCH] = partial(compare_search, own, queries=tests.queries)
    if own.classifier and live.classifier and tests.labels:
        measures[THEMES] = partial(compare_themes, own, labels=tests.labels)
    # Labels held out by date are too few ever to rule a loss out.
    lenient = {THEMES} if any(label.by_date for label in tests.labels) else set()
    reasons, best = [], dict[str, str]()
    for measure, compare in measures.items():
        found, best_record = compare(live), _best_record(workspace, state, measure)
        reasons.append(str(found))
        if found.gain is None:
            if measure == SEARCH and METRICS[SEARCH] in live_record(state).metrics:
                remedy = "The live release was measured, so this one must be: add test queries."
                return Verdict(False, f"{found} {remedy}")
            continue
        if measure in lenient:
            if found.gain.interval().high < 0:
                return _rejection(found, tolerance)
        elif not passes(found.gain, tolerance):
            return _rejection(found, tolerance)
        if _neglects_thin_themes(found, tolerance, measure in lenient):
            return Verdict(False, f"{found} {_NEGLECT}")
        if found.gain.same_answers:
            best |= (
                {measure: best_record.id} if best_record and best_record.id != state.live else {}
            )
            continue
        if best_record and best_record.id != state.live:
            found = compare(release_side(workspace, state, best_record, candidate))
            reasons.append(str(found))
            if found.gain and loses_too_much(found.gain, tolerance):
                return _rejection(found, tolerance)
            if _neglects_thin_themes(found, tolerance, measure in lenient):
                return Verdict(False, f"{found} {_NEGLECT}")
        if best_record and found.gain and found.gain.mean < 0:
            best[measure] = best_record.id
    return Verdict(True, " ".join(reasons) or "There is no test data to compare on.", best=best)


def _neglects_thin_themes(found: Comparison, tolerance: float, lenient: bool) -> bool:
    """A thin theme has too few test labels ever to rule a loss out, so one must show."""
    if found.recall is None:
        return False
    return found.recall.interval().high < 0 if lenient else is_worse(found.recall, tolerance)


def _rejection(found: Comparison, tolerance: float) -> Verdict:
    gain, to_grade, remedies = found.gain, _to_grade(found), []
    assert gain is not None
    if to_grade:
        remedies.append(f"grade the {len(to_grade)} results that now head the judging queue")
    if gain.interval().high < 0:
        finding = "That is worse."
    elif loses_too_much(gain, tolerance):
        finding = "That is too far below, though it could be chance."
        remedies.append(f"add {found.unit}")
    else:
        finding = f"A loss of release.tolerance ({tolerance * 100:g} points) is not ruled out."
        more = (gain.cases_needed(tolerance) or 0) - len(gain.cases)
        remedies.append(f"add about {more} {found.unit}" if more > 0 else f"add {found.unit}")
    remedy = "Only other training data or parameters can change that."
    if remedies:
        remedy = f"To settle it, {' or '.join(remedies)}, and run again."
    return Verdict(False, f"{found} {finding} {remedy}", to_grade=to_grade)


def _to_grade(found: Comparison) -> list[tuple[str, str]]:
    return found.deciding[:_MOST_TO_GRADE]


def _best_record(workspace: Workspace, state: State, measure: str) -> Record | None:
    """Where none has been named, the one with the highest figure on record."""
    metric, live = METRICS[measure], state.record(state.live)
    kept = [x for x in state.releases if x.id not in state.rolled_back and metric in x.metrics]
    best = state.record(state.best.get(measure))
    best = best or max(kept, key=lambda record: record.metrics[metric], default=live)
    return best if best and (best is live or _is_whole(workspace, best)) else live


def _is_whole(workspace: Workspace, record: Record) -> bool:
    return Release(workspace.releases / record.id, None).is_whole(contents=True)


def _themes(side: Side) -> set[str]:
    return set(side.classifier.head.themes) if side.classifier else set()
