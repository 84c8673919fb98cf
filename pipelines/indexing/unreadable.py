"""Contents whose text could not be read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from archiver.tables import Tables

_QUERY = "SELECT url, content_mime_detected, error FROM documents WHERE error NOT NULL ORDER BY 1"


@dataclass(frozen=True, slots=True)
class ExtractionFailure:
    """A content whose text could not be read."""

    url: str
    mime: str
    error: str


def failures(tables: "Tables") -> Iterator[ExtractionFailure]:
    """Those of all runs so far, in order of URL."""
    from archiver.tables import Table

    with tables.connect(tables=[Table.DOCUMENTS]) as connection:
        result = connection.execute(_QUERY)
        while rows := result.fetchmany(1000):
            yield from (ExtractionFailure(*row) for row in rows)
