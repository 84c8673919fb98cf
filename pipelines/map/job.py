"""The `map` job. A task is a byte range of a stored file, and its results are JSON lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from archiver.access.view import CaptureView
from archiver.catalog import files
from archiver.catalog.files import CatalogFile
from archiver.errors import Unavailable
from archiver.extract.extraction import Extractor
from archiver.model.capture import Capture, Selection
from archiver.model.rules import UNRESTRICTED
from archiver.settings.indexing import IndexSettings
from archiver.storage.storage import Storage
from pipelines.executor import Executor
from pipelines.executor.file_reader import FileReader
from pipelines.map.program import MapProgram
from pipelines.map.record import MapRecord

#: A task's results are held in memory, so a task is this many bytes of a file at most.
_RANGE_BYTES = 16_000_000


@dataclass(frozen=True, slots=True)
class MapFilter:
    """Which captures `map` passes to the function."""

    selection: Selection = field(default_factory=Selection)
    #: Declared media types, whole (`text/html`) or by either half (`image`, `pdf`).
    types: tuple[str, ...] = ()
    status: int | None = None

    def admits(self, capture: Capture) -> bool:
        selection = self.selection
        names = (capture.mime, *capture.mime.split("/"))
        return (
            (selection.since or "") <= capture.timestamp <= (selection.until or capture.timestamp)
            and self.status in (None, capture.status)
            and (not selection.keys or any(capture.urlkey in keys for keys in selection.keys))
            and (not self.types or any(fnmatchcase(n, t) for t in self.types for n in names))
        )


@dataclass(slots=True)
class MapBatch:
    """The results and failures of one `map` task."""

    captures: int = 0
    #: Each is a JSON object.
    lines: list[str] = field(default_factory=list)
    #: The URL, the timestamp and the error, for each capture on which the function raised.
    failures: list[tuple[str, str, str]] = field(default_factory=list)


def map_captures(
    executor: Executor, settings: IndexSettings, program: MapProgram, capture_filter: MapFilter
) -> Iterator[MapBatch]:
    """Yields batches as they finish. Every capture is in exactly one of them."""
    ranges = _byte_ranges(executor.storage, capture_filter.selection)
    size = sum(min(file.size - start, _RANGE_BYTES) for file, start in ranges)
    task = partial(_map_range, settings, program, capture_filter)
    return (batch for _, batch in executor.each(task, ranges, size=size))


def _byte_ranges(storage: Storage, selection: Selection) -> list[tuple[CatalogFile, int]]:
    """The file and start offset of each range that may hold a selected capture."""
    uid = storage.crawl(selection.crawl).uid if selection.crawl else None
    with storage.catalog.read() as connection:
        stored = files.find(connection, crawl_uid=uid)
    ranges = [(file, start) for file in stored for start in range(0, file.size, _RANGE_BYTES)]
    if not selection.keys:
        return ranges
    captures = CaptureView(storage, UNRESTRICTED).captures(selection)
    needed = {(capture.file, capture.offset // _RANGE_BYTES) for capture in captures}
    return [(file, start) for file, start in ranges if (file.key, start // _RANGE_BYTES) in needed]


def _map_range(
    settings: IndexSettings,
    program: MapProgram,
    capture_filter: MapFilter,
    storage: Storage,
    byte_range: tuple[CatalogFile, int],
) -> MapBatch:
    file, start = byte_range
    function, batch = program.function(), MapBatch()
    with FileReader(storage, file) as reader, Extractor(settings) as extractor:
        within = takewhile(lambda c: c.offset < start + _RANGE_BYTES, reader.captures(start))
        for capture in filter(capture_filter.admits, within):
            batch.captures += 1
            try:
                batch.lines += _json_lines(function(MapRecord(capture, reader, extractor)))
            except Unavailable:
                # Continuing would give partial results that look complete.
                raise
            except (Exception, SystemExit) as error:
                batch.failures.append((capture.url, capture.timestamp, program.explain(error)))
    return batch


def _json_lines(result: Any) -> list[str]:
    lines = []
    for item in result if isinstance(result, Iterator | list) else [result]:
        if item is not None:
            item = item._asdict() if hasattr(item, "_asdict") else item
            value = to_jsonable_python(item, inf_nan_mode="null", bytes_mode="base64")
            lines.append(json.dumps(value if isinstance(value, dict) else {"value": value}))
    return lines
