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


class IndexSnapshot(Protocol):
    """The index for the duration of one query. Raises `Unavailable` if the engine fails."""

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        """All that match, best first, in the same order each time. It reads `batch` at first."""

    def count(self, clause: Clause) -> int:
        """How many versions match."""

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        """For each wanted field, its number in every matching version, in no special order."""

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        """The record and the text of each."""

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        """The commonest labels with this prefix in the matching versions, with their counts."""

    def labels(self, field: IndexField) -> dict[str, int]:
        """Every label of a field that has few, with its approximate count, hidden or not."""

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        """About how many versions hold each term, hidden ones included. 0 only if none does."""
