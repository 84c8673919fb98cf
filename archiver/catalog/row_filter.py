"""Applies access rules to rows in Python, when there are too many rules to put in the SQL."""

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import sqlalchemy as sa

from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import captures, crawls
from archiver.model.rules import AccessFilter

#: The buffer starts at one row and grows, since many callers want only the first.
_STREAMED = {"stream_results": True, "max_row_buffer": 1000}
_RULE_COLUMNS = (*captures.c["urlkey", "timestamp", "sha256"], crawls.c.name.label("crawl"))


@dataclass(frozen=True, slots=True)
class RowFilter:
    """Runs a query and drops the hidden rows.

    The query must have no limit or offset, since those have to count visible rows.
    """

    #: What each row must still pass; None if the query itself leaves out all that is hidden.
    access_filter: AccessFilter | None = None

    def rows(
        self, connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], skip: int = 0
    ) -> Generator[Any, None, None]:
        if not self.access_filter:
            query = query.offset(skip or None)
        with connection.execute(query, execution_options=_STREAMED) as rows:
            if self.access_filter:
                visible = (row for row in rows if not _is_hidden(row, self.access_filter))
                yield from islice(visible, skip, None)
            else:
                yield from rows

    def first(self, connection: sa.Connection, query: sa.Select[Any]) -> Any:
        if not self.access_filter:
            return connection.execute(query.limit(1)).first()
        with closing(self.rows(connection, query)) as rows:
            return next(rows, None)

    def count(self, connection: sa.Connection, query: sa.Select[Any], most: int | None) -> int:
        if not self.access_filter:
            some = query.with_only_columns(captures.c.file_id).limit(most).subquery()
            return connection.execute(sa.select(sa.func.count()).select_from(some)).scalar_one()
        with closing(self.rows(connection, query.with_only_columns(*_RULE_COLUMNS))) as rows:
            return sum(1 for _ in islice(rows, most))

    def values(
        self, connection: sa.Connection, query: sa.Select[Any], column: sa.Column[str], limit: int
    ) -> list[str]:
        """The first distinct values of a column, in order."""
        query = query.order_by(column)
        if not self.access_filter:
            return list(connection.scalars(query.with_only_columns(column).distinct().limit(limit)))
        with_rule_columns = query.with_only_columns(column.label("value"), *_RULE_COLUMNS)
        with closing(self.rows(connection, with_rule_columns)) as rows:
            return [value for value, _ in islice(groupby(row.value for row in rows), limit)]


class FirstVisibleQuery:
    """Finds the first visible row of an ordered query of captures that has no limit.

    No rule goes into the statement, so it is compiled once and works under any number of rules.
    """

    def __init__(self, query: sa.Select[Any]) -> None:
        self._query = query
        self._prepared = PreparedQuery(query.limit(1))

    def first(
        self, connection: sa.Connection, values: Mapping[str, str], access_filter: AccessFilter
    ) -> Any:
        row = self._prepared.first(connection, values)
        if row and _is_hidden(row, access_filter):
            return RowFilter(access_filter).first(connection, self._query.params(values))
        return row


def _is_hidden(row: Any, access_filter: AccessFilter) -> bool:
    return access_filter.hides(row.urlkey, row.timestamp, row.sha256, row.crawl)
