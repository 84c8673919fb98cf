"""The interface of both engines. Analysis, ranking and access rules come before it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from archiver.search.backends.clauses import Clause
from archiver.search.backends.fields import IndexField


class EngineMatch(NamedTuple):
    """A version that matched a clause."""

    score: float
    page: int
    site: int
    #: The engine's own identifier, for `IndexSnapshot.load`.
    address: Any


class TopMatches(NamedTuple):
    """The best matches of a clause, and how many versions match it in all."""

    matches: list[EngineMatch]
    versions: int


class PageHistory(NamedTuple):
    """The number of a page's versions, and the first and last time that any was seen."""

    versions: int
    first: int
    last: int


class IndexSnapshot(Protocol):
    """The index for the duration of one query. Raises `Unavailable` if the engine fails."""

    def top(self, clause: Clause, limit: int) -> TopMatches:
        """The first of `ranked`, at most 10,000."""

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        """All that match, best first, in the same order each time. It reads `batch` at first."""

    def count(self, clause: Clause) -> int:
        """How many versions match."""

    def pages(self, clause: Clause) -> int:
        """How many pages match. At most 60,000 of them may match in several versions."""

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        """For each wanted field, its number in every matching version, in no special order."""

    def histories(self, clause: Clause, pages: int) -> dict[int, PageHistory]:
        """By page, of the matching versions. They must be of at most so many pages."""

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        """The record and the text of each."""

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        """The commonest terms with this prefix in the matching versions, with their counts."""

    def labels(self, field: IndexField) -> dict[str, int]:
        """Every label of a field that has few, with its approximate count, hidden or not."""

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        """About how many versions hold each term, hidden ones included. 0 only if none does."""


def by_page(pages: int) -> dict[str, Any]:
    """The aggregation for `histories`, which both engines write alike."""
    dates = {
        "first": {"min": {"field": IndexField.FIRST}},
        "last": {"max": {"field": IndexField.LAST}},
    }
    return {"pages": {"terms": {"field": IndexField.PAGE, "size": pages}, "aggs": dates}}


def histories_in(aggregations: dict[str, Any]) -> dict[int, PageHistory]:
    return {
        page["key"]: PageHistory(
            page["doc_count"], int(page["first"]["value"]), int(page["last"]["value"])
        )
        for page in aggregations.get("pages", {}).get("buckets", ())
    }
