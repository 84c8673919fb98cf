"""Reading the vector index: a SQLite table of vectors, and USearch graphs over ranges of its rows.

The table decides what exists. A graph only proposes rows, so it may lag behind after a kill.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock

import numpy as np
from cachetools import TTLCache, cached
from numpy.typing import NDArray
from usearch.index import Index

from archiver.errors import Unavailable

#: In the archive's folder. It holds a folder named by the model's fingerprint.
FOLDER = "vectors"
TABLE_FILE = "vectors.sqlite"
GRAPH_SUFFIX = ".usearch"

Vector = NDArray[np.int8]


def similarities(vector: Vector, others: Sequence[Vector]) -> list[float]:
    """The cosine of its angle with each of the others."""
    one, matrix = vector.astype(np.float32), np.array(others, np.float32).reshape(-1, len(vector))
    return list(map(float, matrix @ one / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(one))))


class VectorStore:
    """One model's vectors. Each lookup gives similarities to a vector, by version label."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def exists(self) -> bool:
        return any(self._folder.glob(f"*{GRAPH_SUFFIX}"))

    def nearest(self, vector: Vector, count: int) -> dict[str, float]:
        """Approximately the nearest of all."""
        found: list[tuple[float, int]] = []
        with self._reading():
            for path in self._folder.glob(f"*{GRAPH_SUFFIX}"):
                matches = _graph(path, path.stat().st_mtime_ns).search(vector, count, threads=1)
                found += zip(matches.distances.tolist(), matches.keys.tolist(), strict=True)
        return self._compared(vector, "id", [row for _, row in sorted(found)[:count]])

    def of_pages(self, vector: Vector, pages: Collection[int]) -> dict[str, float]:
        return self._compared(vector, "page", pages)

    def of_versions(self, vector: Vector, labels: Collection[str]) -> dict[str, float]:
        return self._compared(vector, "version", labels)

    def _compared(
        self, vector: Vector, column: str, values: Collection[int] | Collection[str]
    ) -> dict[str, float]:
        address = f"{(self._folder / TABLE_FILE).absolute().as_uri()}?mode=rw"
        with self._reading(), closing(sqlite3.connect(address, 30, uri=True)) as table:
            rows = table.execute(
                f"SELECT version, vector FROM vectors WHERE {column} IN "
                "(SELECT value FROM json_each(?))",
                [json.dumps(list(values))],
            ).fetchall()
        scores = similarities(vector, [np.frombuffer(stored, np.int8) for _, stored in rows])
        return {label: score for (label, _), score in zip(rows, scores, strict=True)}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, ValueError, sqlite3.Error) as error:
            raise Unavailable(
                f"Cannot read the vector index: {error}\n"
                f"Nothing is lost. Delete {FOLDER}/ in the archive's folder, then run: "
                "archiver index"
            ) from error


# A replaced file keeps its disk space while it is mapped, so a mapping is not kept for long.
@cached(TTLCache(maxsize=10_000, ttl=60), lock=Lock())
def _graph(path: Path, modified: int) -> Index:
    if (graph := Index.restore(str(path), view=True)) is None:
        raise ValueError(f"{path.name} is damaged")
    return graph
