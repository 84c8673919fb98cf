"""Runs a user's SQL on the tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from archiver.cli.output import plain
from archiver.errors import ArchiverError, UsageError
from archiver.model.crawl import Crawl
from archiver.tables import Connection, Table, Tables
from archiver.tables.query import batches

_QUERY_ERRORS = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
_HINT = (
    f"The views are {', '.join(Table)}. "
    'To list the columns of one: archiver sql "DESCRIBE captures"'
)
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


@contextmanager
def open_connection(tables: Tables, crawl: Crawl | None = None) -> Iterator[Connection]:
    """A connection that turns DuckDB's errors into messages for the user."""
    try:
        with tables.connect(crawls=[crawl] if crawl else None) as db:
            db.execute("SET TimeZone = 'UTC'")
            yield db
    except _QUERY_ERRORS as error:
        raise UsageError(f"{_printable(error)}\n{_HINT}") from None
    except (duckdb.Error, pa.ArrowException) as error:
        raise ArchiverError(f"The query failed. {_printable(error)}") from None


def run_query(db: Connection, query: str) -> tuple[list[str], Iterator[list[Any]]]:
    """The last statement's column names, and its rows, streamed, as JSON values."""
    result = db.execute(_checked(db, query))
    names = _unique([column[0] for column in result.description])
    return names, (list(map(_json_value, row)) for row in batches(result))


def save_parquet(db: Connection, query: str, path: Path) -> None:
    result = db.sql(_checked(db, query))
    if result is None:
        raise UsageError("The query gives no table to write. End it with a SELECT.")
    result.to_parquet(str(path), compression="zstd")


def _checked(db: Connection, query: str) -> str:
    if _NOT_TEXT.search(query):
        raise UsageError("The query is not valid text. Check the terminal's encoding.")
    if not db.extract_statements(query):
        raise UsageError(f"The query is empty.\n{_HINT}")
    return query


def _printable(error: Exception) -> str:
    """DuckDB quotes the value that caused the error, which may come from the web."""
    return "\n".join(map(plain, str(error).splitlines()))


def _json_value(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float():
            return value if isfinite(value) else None
        case Decimal():
            return float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.hex()
        case list() | tuple():
            return list(map(_json_value, value))
        case dict():
            return {str(key): _json_value(item) for key, item in value.items()}
    return str(value)


def _unique(names: list[str]) -> list[str]:
    """The names of a result's columns, with a number after each that repeats."""
    found: list[str] = []
    for name in names:
        candidates = (name if not n else f"{name}_{n}" for n in range(len(names) + 1))
        found.append(next(candidate for candidate in candidates if candidate not in found))
    return found
