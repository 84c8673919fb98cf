"""What search needs of an engine. Words, ranking and access rules are settled beforehand."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from archiver.errors import ArchiverError
from archiver.search.backends.clauses import Clause
from archiver.search.backends.fields import Entry, IndexField

if TYPE_CHECKING:
    from archiver.search.index import SearchIndex

FOLDER = "search"


class EngineMatch(NamedTuple):
    score: float
    page: int
    site: int
    #: Whatever lets its snapshot load the version.
    address: Any


class IndexSnapshot(Protocol):
    """The index, for the time of one question. Raises `Unavailable` if it cannot answer."""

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
        """All of a field that has few, with about how many versions hold each, hidden or not."""

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        """About how many versions hold each term, hidden ones included. 0 only if none does."""


class IndexWriter(Protocol):
    def put(self, entry: Entry, *, replacing: bool) -> None:
        """Add a version. If `replacing`, it may be there already, and then takes its place."""

    def remove(self, stamps: Collection[int]) -> None: ...

    def commit(self) -> None:
        """Make all so far durable, and visible to searches."""


class SearchEngine(Protocol):
    def snapshot(self) -> IndexSnapshot:
        """An index that has not been made yet is an empty one."""

    def writing(self) -> AbstractContextManager[IndexWriter]:
        """Makes the index if there is none in our format, and commits if the block ends well."""

    def clear(self) -> None: ...


def open_engine(index: "SearchIndex") -> SearchEngine:
    """Nothing is contacted yet, and connections are shared by the whole process."""
    settings = index.settings.search
    if settings.url is None:
        from archiver.search.backends.tantivy_engine import TantivyEngine

        return TantivyEngine(index.storage.root / FOLDER)
    try:
        from archiver.search.backends.opensearch_engine import OpenSearchEngine
    except ModuleNotFoundError as error:
        if error.name != "opensearchpy":
            raise
        raise ArchiverError(
            "search.url names OpenSearch, but its client is not installed. "
            "In the project's folder, run: pip install '.[opensearch]'"
        ) from None
    return OpenSearchEngine(settings.url, settings)
