"""Writing the vector index that `archiver.search.vectors.store` reads."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
from usearch.index import Index

from archiver.search.vectors.store import GRAPH_SUFFIX, TABLE_FILE, Vector

#: A graph covers this many row numbers. Its file is written whole, so this bounds an update's cost.
GRAPH_ROWS = 250_000

# `stale` lists the graphs that differ from the table, and whether each has lost rows.
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    version TEXT NOT NULL UNIQUE,
    page INTEGER NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS vectors_by_page ON vectors (page);
CREATE TABLE IF NOT EXISTS stale (graph INTEGER, has_lost INTEGER, PRIMARY KEY (graph, has_lost));
"""


class VectorWriter:
    """Adds and removes vectors, durably. Searches find new ones after `update_graphs`."""

    def __init__(self, folder: Path, threads: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._threads = folder, threads
        self._table = sqlite3.connect(folder / TABLE_FILE, 60)
        self._table.executescript(_SCHEMA)

    def close(self) -> None:
        self._table.close()

    def versions(self, pages: Collection[int]) -> dict[str, int]:
        """The row of each version of these pages that has a vector, by its label."""
        query = "SELECT version, id FROM vectors WHERE page IN (SELECT value FROM json_each(?))"
        return dict(self._table.execute(query, [json.dumps(list(pages))]))

    def add(self, vectors: Iterable[tuple[str, int, Vector]]) -> None:
        """Each is a version's label, its page's number and its vector."""
        insert = "INSERT INTO vectors (version, page, vector) VALUES (?, ?, ?) RETURNING id"
        with self._table:
            for label, page, vector in vectors:
                ((row,),) = self._table.execute(insert, (label, page, vector.tobytes()))
                self._mark_stale(row, has_lost=False)

    def remove(self, rows: Iterable[int]) -> None:
        with self._table:
            for row in rows:
                self._table.execute("DELETE FROM vectors WHERE id = ?", [row])
                self._mark_stale(row, has_lost=True)

    def update_graphs(self) -> None:
        stale = self._table.execute("SELECT graph, max(has_lost) FROM stale GROUP BY graph")
        for number, has_lost in stale.fetchall():
            self._write_graph(number, has_lost)
            with self._table:
                self._table.execute("DELETE FROM stale WHERE graph = ?", [number])

    def _mark_stale(self, row: int, *, has_lost: bool) -> None:
        self._table.execute(
            "INSERT OR IGNORE INTO stale VALUES (?, ?)", (row // GRAPH_ROWS, has_lost)
        )

    def _write_graph(self, number: int, has_lost: bool) -> None:
        """One that has lost rows is built anew: USearch would keep their vectors in its file."""
        path = self._folder / f"{number}{GRAPH_SUFFIX}"
        graph = None if has_lost or not path.exists() else Index.restore(str(path))
        # Rows are added in order, so a graph holds the first of its range.
        rows = self._table.execute(
            "SELECT id, vector FROM vectors WHERE id >= ? AND id < ? ORDER BY id LIMIT -1 OFFSET ?",
            (number * GRAPH_ROWS, (number + 1) * GRAPH_ROWS, len(graph or ())),
        ).fetchall()
        if not rows:
            if graph is None:
                path.unlink(missing_ok=True)
            return
        vectors = np.array([np.frombuffer(vector, np.int8) for _, vector in rows])
        graph = graph or Index(ndim=vectors.shape[1], metric="cos", dtype="i8")
        graph.add(np.array([row for row, _ in rows]), vectors, threads=self._threads)
        unfinished = self._folder / "graph.tmp"
        graph.save(str(unfinished))
        with unfinished.open("rb") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
