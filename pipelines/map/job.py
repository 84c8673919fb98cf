"""The `map` job: stretches of stored files are the tasks, and lines of JSON the results."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from archiver.archive import Archive
from archiver.catalog import files
from archiver.catalog.files import CatalogFile
from archiver.errors import Unavailable
from archiver.extract.extraction import Extractor
from archiver.model.capture import Capture, Selection
from pipelines.executor import tasks
from pipelines.executor.file_reader import FileReader
from pipelines.map.program import MapProgram
from pipelines.map.record import MapRecord

#: A task's results are held in memory, so a task is this many bytes of a file at most.
_STRETCH = 16_000_000


@dataclass(frozen=True, slots=True)
class MapFilter:
    selection: Selection = field(default_factory=Selection)
    #: Declared media types, whole (`text/html`) or by either half (`image`, `pdf`).
    types: tuple[str, ...] = ()
    status: int | None = None

    def admits(self, capture: Capture) -> bool:
        wanted = self.selection
        names = (capture.mime, *capture.mime.split("/"))
        return (
            (wanted.since or "") <= capture.timestamp <= (wanted.until or capture.timestamp)
            and self.status in (None, capture.status)
            and (not wanted.keys or any(capture.urlkey in keys for keys in wanted.keys))
            and (not self.types or any(fnmatchcase(n, t) for t in self.types for n in names))
        )


@dataclass(slots=True)
class MapBatch:
    """What came of one task."""

    captures: int = 0
    #: Each is a JSON object.
    lines: list[str] = field(default_factory=list)
    #: The URL, the timestamp and the error, for each capture on which the function raised.
    failures: list[tuple[str, str, str]] = field(default_factory=list)


def map_captures(archive: Archive, program: MapProgram, wanted: MapFilter) -> Iterator[MapBatch]:
    """Batches come as they are finished. Every capture is in just one of them."""
    stretches = _stretches(archive, wanted.selection)
    size = sum(min(file.size - start, _STRETCH) for file, start in stretches)
    results = tasks.each(archive, partial(_map, program, wanted), stretches, size=size)
    return (batch for _, batch in results)


def _stretches(archive: Archive, selection: Selection) -> list[tuple[CatalogFile, int]]:
    uid = archive.storage.crawl(selection.crawl).uid if selection.crawl else None
    with archive.storage.catalog.read() as connection:
        stored = files.find(connection, crawl_uid=uid)
    every = [(file, start) for file in stored for start in range(0, file.size, _STRETCH)]
    if not selection.keys:
        return every
    held = {(c.file, c.offset // _STRETCH) for c in archive.unrestricted.captures(selection)}
    return [(file, start) for file, start in every if (file.key, start // _STRETCH) in held]


def _map(
    program: MapProgram, wanted: MapFilter, archive: Archive, stretch: tuple[CatalogFile, int]
) -> MapBatch:
    (file, start), function, batch = stretch, program.function(), MapBatch()
    with FileReader(archive, file) as reader, Extractor(archive.settings.index) as extractor:
        within = takewhile(lambda c: c.offset < start + _STRETCH, reader.captures(start))
        for capture in filter(wanted.admits, within):
            batch.captures += 1
            try:
                batch.lines += _lines(function(MapRecord(capture, reader, extractor)))
            except Unavailable:
                # Going on would pass off a part of the archive as the whole.
                raise
            except (Exception, SystemExit) as error:
                batch.failures.append((capture.url, capture.timestamp, program.explain(error)))
    return batch


def _lines(result: Any) -> list[str]:
    lines = []
    for item in result if isinstance(result, Iterator | list) else [result]:
        if item is not None:
            item = item._asdict() if hasattr(item, "_asdict") else item
            value = to_jsonable_python(item, inf_nan_mode="null", bytes_mode="base64")
            lines.append(json.dumps(value if isinstance(value, dict) else {"value": value}))
    return lines
