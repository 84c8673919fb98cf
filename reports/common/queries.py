"""Query functions that all reports use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archiver.tables import Connection
from archiver.tables.query import literal


def single_value(db: Connection, query: str) -> Any:
    """The only value of the only row."""
    return single_row(db, query)[0]


def single_row(db: Connection, query: str) -> tuple[Any, ...]:
    (only,) = db.execute(query).fetchall()
    return only


def materialize(db: Connection, name: str, query: str) -> None:
    """Run a query once into a Parquet file, and make `name` a view of it.

    A table would take the memory that later queries need for their joins.
    """
    path = literal(str(scratch_file(db, name)))
    db.execute(f"COPY ({query}) TO {path} (COMPRESSION uncompressed, WRITE_BLOOM_FILTER false)")
    create_view(db, name, f"FROM read_parquet({path}, hive_partitioning = false)")


def scratch_file(db: Connection, name: str) -> Path:
    """The path for a Parquet file that is deleted with the connection."""
    return Path(single_value(db, "SELECT current_setting('temp_directory')"), f"{name}.parquet")


def create_view(db: Connection, name: str, query: str) -> None:
    db.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def sql_list(texts: Iterable[str]) -> str:
    """An SQL list of strings, for `IN`."""
    return f"({', '.join(map(literal, sorted(texts)))})"


def median(db: Connection, values: str) -> float | None:
    """The exact median. Unlike DuckDB's, it holds only the distinct values in memory."""
    middle = single_value(
        db,
        f"""
        SELECT avg(value) FROM (
            SELECT value, count(*) AS count, sum(count(*)) OVER (ORDER BY value) AS reached,
                sum(count(*)) OVER () / 2 AS half
            FROM ({values}) AS given(value) WHERE value IS NOT NULL GROUP BY value
        ) WHERE half BETWEEN reached - count AND reached
        """,
    )
    return None if middle is None else float(middle)


@dataclass(frozen=True, slots=True)
class Bins:
    """The ordered bins of a histogram."""

    #: The greatest value of each bin but the last, which is unbounded.
    ends: Sequence[float]
    labels: Sequence[str]

    @classmethod
    def of_counts(cls, first: int, *ends: int) -> "Bins":
        starts = [first, *(end + 1 for end in ends)]
        labels = [
            f"{end:,}" if start == end else f"{start:,}–{end:,}"
            for start, end in zip(starts, ends, strict=False)
        ]
        return cls(ends, [*labels, f">{ends[-1]:,}"])

    def number(self, value: str) -> str:
        """SQL for the index of the bin that `value` falls in. Null falls in the last."""
        cases = " ".join(f"WHEN {value} <= {end} THEN {n}" for n, end in enumerate(self.ends))
        return f"CASE {cases} ELSE {len(self.ends)} END"


def count_values(db: Connection, values: str, bins: Bins | None = None) -> dict[str, int]:
    """Count by bin, or else by value with the commonest first. Empty if there are no values."""
    given = f"({values}) AS given(value)"
    if bins is None:
        query = f"SELECT coalesce(value, 'unknown'), count(*) FROM {given} GROUP BY 1"
        return dict(db.execute(f"{query} ORDER BY 2 DESC, 1").fetchall())
    query = f"SELECT {bins.number('value')}, count(*) FROM {given} GROUP BY 1"
    counts = dict(db.execute(query).fetchall())
    return {label: counts.get(n, 0) for n, label in enumerate(bins.labels)} if counts else {}


def shares(counts: dict[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {label: count / total for label, count in counts.items()}


def records(db: Connection, query: str) -> list[dict[str, Any]]:
    """Each row as a dictionary by column name."""
    result = db.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]
