"""Writing the results of `map` to standard output, a JSON Lines file or Parquet."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from archiver.errors import ArchiverError, UsageError

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet")


@contextmanager
def open_results(path: Path | None) -> Iterator[TextIO]:
    """A stream for JSON lines. The file is created only if the block ends without an error."""
    if path is None:
        yield sys.stdout
        return
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UsageError(f"Cannot tell the format of {path}. Name a .jsonl or a .parquet file.")
    if not path.parent.is_dir():
        raise ArchiverError(f"Cannot write {path}: there is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(prefix=".map-", dir=path.parent) as folder:
        temporary = Path(folder, "results.jsonl")
        with temporary.open("w") as lines:
            yield lines
        (_as_parquet(temporary) if path.suffix.lower() == ".parquet" else temporary).replace(path)


def _as_parquet(lines: Path) -> Path:
    import duckdb

    parquet = lines.with_suffix(".parquet")
    options: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(lines.parent),
    }
    with duckdb.connect(config={**options, "file_search_path": str(lines.parent)}) as connection:
        connection.execute("SET enable_progress_bar = false")
        # Types come from all the rows, since a column may be absent from the first million.
        query = (
            f"FROM read_json('{lines.name}', format = 'newline_delimited', sample_size = -1, "
            "maximum_object_size = 268435456, map_inference_threshold = -1, "
            "field_appearance_threshold = 0)"
        )
        try:
            connection.sql(query).write_parquet(str(parquet), compression="zstd")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            raise ArchiverError(f"The results do not fit a table: {cause}. Write .jsonl.") from None
    return parquet
