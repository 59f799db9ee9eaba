"""What the monitor looks for, and what each finding means."""

from dataclasses import dataclass

from fewrank.evaluation.metrics import TITLES

RELEVANCE = ("success_at_5", "precision_at_5", "ndcg_at_10")
QUERIES, TEST_QUERIES, GRADES = "recent queries", "the test queries' results", "new grades"
DOCUMENTS, SERVER, UPKEEP = "new documents", "the server", "refreshes and runs"


@dataclass(frozen=True)
class Kind:
    """Only a kind with `advice` raises an alarm: the others are changes that need not be bad.

    `worse` is 1 where only a rise counts, -1 where only a fall does, and 0 where either does.
    """

    area: str
    meaning: str
    worse: int = 0
    advice: str = ""


_SUBJECTS = "The report lists them by subject."
_GRADE = "Grade further results for them, and run again."
_RESTORE = "Restore any documents that were lost, or run again."
KINDS = {
    "weak_results": Kind(QUERIES, "More queries find nothing good", 1, _SUBJECTS),
    "no_results": Kind(QUERIES, "More queries find nothing at all", 1, "Check their filters."),
    "mostly_weak": Kind(QUERIES, "Most queries find nothing good", 1, _SUBJECTS),
    "mostly_empty": Kind(QUERIES, "Many queries find nothing at all", 1, "Check their filters."),
    "query_likeness": Kind(QUERIES, "Queries are less like the earlier ones", -1),
    "query_length": Kind(QUERIES, "Queries are longer or shorter"),
    "query_theme": Kind(QUERIES, "Queries are about other themes"),
    "best_meaning": Kind(QUERIES, "The best result is further from the query's meaning", -1),
    "best_keywords": Kind(QUERIES, "The best result matches fewer of the query's words", -1),
    "document_likeness": Kind(DOCUMENTS, "New documents are about other things", -1),
    "document_length": Kind(DOCUMENTS, "New documents are longer or shorter"),
    "document_theme": Kind(DOCUMENTS, "New documents have other themes"),
    **{x: Kind(GRADES, f"{TITLES[x]} is lower on new grades", -1, _GRADE) for x in RELEVANCE},
    "mostly_unanswered": Kind(
        GRADES, "Most graded queries have nothing relevant in their first five results", 1, _GRADE
    ),
    **{
        f"replayed_{x}": Kind(TEST_QUERIES, f"{TITLES[x]} fell on the test queries", -1, _RESTORE)
        for x in RELEVANCE
    },
    "lost_answers": Kind(
        TEST_QUERIES, "Documents that were graded relevant have left the index", 1, _RESTORE
    ),
    "server_errors": Kind(SERVER, "Searches fail", 1, "Read the server's output."),
    "slow_answers": Kind(SERVER, "Searches are slow", 1, "Check the server's load and its store."),
    "failed_refresh": Kind(UPKEEP, "The last refresh failed", 1, "`fewrank status` says why."),
    "overdue_refresh": Kind(
        UPKEEP, "Changed files have waited too long", 1, "Run `fewrank refresh`, or schedule it."
    ),
    "unreachable_documents": Kind(
        UPKEEP, "The store cannot find documents that it holds", 1, "Run `fewrank refresh`."
    ),
    "rejected_runs": Kind(UPKEEP, "Runs keep being rejected", 1, "`fewrank status` says why."),
}  # fmt: skip


@dataclass(frozen=True)
class Check:
    """`before` is the reference's mean or a fixed limit. It and `now` are None for a mix of themes,
    and `p_value` is None for a plain fact. A `note` is a change that is no alarm."""

    signal: str
    meaning: str
    before: float | None
    now: float | None
    p_value: float | None
    alarm: bool = False
    note: bool = False

    @classmethod
    def of(cls, signal: str, before: float | None, now: float | None, p_value: float) -> "Check":
        return cls(signal, KINDS[signal].meaning, before, now, p_value)

    @classmethod
    def against_limit(cls, signal: str, limit: float, now: float, certain: bool = True) -> "Check":
        return cls(signal, KINDS[signal].meaning, limit, now, None, certain and now > limit)

    @property
    def kind(self) -> Kind:
        return KINDS[self.signal]
