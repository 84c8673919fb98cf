"""A file's manifest: gzipped JSON lines, the first about the file and the rest its log."""

import dataclasses
import gzip
import io
import json
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from archiver.errors import Damaged
from archiver.model.crawl_log import LogEntry
from archiver.store import layout

_LOG_FIELDS = tuple(field.name for field in dataclasses.fields(LogEntry))
_compact = json.JSONEncoder(separators=(",", ":")).encode


def microseconds() -> int:
    return time.time_ns() // 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Manifest:
    """The description of a stored file, from which the catalog can be rebuilt."""

    #: The file's key in the store.
    file: str
    sha256: str
    size: int
    #: The crawl's uid.
    crawl: str
    stored: str
    #: For an import: the path that the file had.
    source: str | None = None
    #: For a file that was unpacked: the key of the file that it came out of.
    made_from: str | None = None
    #: For a file registered in place: the folder path or s3:// address where it lies.
    location: str | None = None
    #: For a file that was rewritten: the key that it had before.
    replaces: str | None = None
    #: Microseconds since 1970. A rebuild registers files in this order, which is the original one.
    sequence: int = dataclasses.field(default_factory=microseconds, compare=False)


def encode(manifest: Manifest, log: Iterable[LogEntry] = ()) -> bytes:
    buffer = io.BytesIO()
    compressed = gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=3, mtime=0)
    with io.TextIOWrapper(compressed, "ascii", newline="\n") as lines:
        fields = dataclasses.asdict(manifest)
        if manifest.replaces is None:
            # Format 1 has no such field.
            del fields["replaces"]
        lines.write(_compact(fields) + "\n")
        for entry in log:
            values = {n: v for n in _LOG_FIELDS if (v := getattr(entry, n)) is not None}
            lines.write(_compact(values) + "\n")
    return buffer.getvalue()


def decode(key: str, data: bytes) -> tuple[Manifest, Iterator[LogEntry]]:
    """The manifest and its log. `key` names it in errors."""
    lines = _lines(key, data)
    try:
        manifest = Manifest(**next(lines))
    except (StopIteration, TypeError):
        raise Damaged(f"{key} is not a manifest.") from None
    return manifest, map(LogEntry.from_values, lines)


def check(key: str, data: bytes) -> Manifest:
    """The manifest, after checking that the whole manifest file is valid."""
    manifest, _ = decode(key, data)
    with _reading(key), gzip.open(io.BytesIO(data)) as lines:
        while lines.read(1 << 20):
            pass
    if key != manifest.file + layout.MANIFEST_SUFFIX:
        raise Damaged(f"{key} is the manifest of another file.")
    return manifest


def _lines(key: str, data: bytes) -> Iterator[dict[str, Any]]:
    with _reading(key), gzip.open(io.BytesIO(data)) as lines:
        yield from map(json.loads, lines)


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise Damaged(f"The manifest {key} is damaged: {error}.") from None
