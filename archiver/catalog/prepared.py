"""Precompiled queries that run on the database driver, for every replayed request."""

from collections import namedtuple
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import sqlalchemy as sa


class PreparedQuery:
    """A query that is compiled once for each database. Its values pass through unconverted."""

    def __init__(self, query: sa.Select[Any]) -> None:
        self._query = query
        self._row: Any = namedtuple("Row", query.selected_columns.keys())  # type: ignore[misc]
        self._compiled: dict[str, tuple[str, dict[str, Any], list[str] | None]] = {}

    def first(self, connection: sa.Connection, values: Mapping[str, str] | None = None) -> Any:
        """The first row, with its columns as attributes, or None."""
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            compiled = self._query.compile(dialect=dialect)
            self._compiled[dialect.name] = (str(compiled), compiled.params, compiled.positiontup)
        sql, constants, order = self._compiled[dialect.name]
        named = {**constants, **(values or {})}
        try:
            with closing(connection.connection.cursor()) as cursor:
                cursor.execute(sql, [named[name] for name in order] if order else named)
                row = cursor.fetchone()
        except dialect.loaded_dbapi.Error:
            # Retry through SQLAlchemy, which wraps the error and replaces a dead connection.
            return connection.execute(self._query, values).first()
        return row and self._row._make(row)
