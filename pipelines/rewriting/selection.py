"""The records of a file that go with its erased captures: requests, metadata and thumbnails."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from archiver.model import dates
from archiver.model.renderings import MAX_DELAY
from archiver.urls import surt_key
from archiver.warc.header import RecordHeader, timestamp
from archiver.warc.reader import ReadProblem, RecordReader
from archiver.warc.scanned import identifier
from pipelines.rewriting.edits import FileEdits

#: A web URL, or a name that a tool made from one: `urn:thumbnail:URL`, `youtube-dl:00001:URL`.
_ABOUT_URL = re.compile(r"((?:[\w-]+:)*?)(https?://.+)", re.I | re.S)
_LINKS = ("warc-concurrent-to", "warc-refers-to", "warc-segment-origin-id")

#: Whether a URL key is erased at a timestamp.
Covers = Callable[[str, str], bool]


@dataclass(frozen=True, slots=True)
class _OtherRecord:
    """A record that is neither a capture nor a rendering."""

    offset: int
    length: int
    ids: frozenset[str]
    is_covered: bool


@dataclass(frozen=True, slots=True)
class DroppedRecords:
    """What is left of a file after `drop_records`."""

    #: Whether any record but a `warcinfo` stays.
    has_records: bool
    #: Whether some bytes are no record. They stay, since nothing says whose they are.
    has_damage: bool


def drop_records(
    edits: FileEdits, erased: Collection[int], kept: Collection[int], covers: Covers
) -> DroppedRecords:
    """Drop the records at the offsets `erased`, and every other that is about them alone.

    `kept` has the offsets of the captures that stay, and of the requests that they need.
    """
    erased_ids, kept_ids = set[str](), set[str]()
    others, problems = list[_OtherRecord](), list[ReadProblem]()
    for offset, length, header in _headers(edits.source, problems.append):
        if offset in erased:
            edits.drop(offset, length)
            erased_ids |= _ids(header, _LINKS[:1])
        elif offset in kept:
            kept_ids |= _ids(header, _LINKS[:1])
        elif header.type != "warcinfo":
            ids = _ids(header, _LINKS)
            others.append(_OtherRecord(offset, length, ids, _is_covered(header, covers)))
    for other in others:
        if other.ids.isdisjoint(kept_ids) and (other.is_covered or other.ids & erased_ids):
            edits.drop(other.offset, other.length)
    has_records = bool(kept) or not all(edits.is_changed(other.offset) for other in others)
    return DroppedRecords(has_records, bool(problems))


def mentions(path: Path, covers: Covers) -> bool:
    """Whether a file has any record about a URL that is erased."""
    return any(_is_covered(header, covers) for *_, header in _headers(path, lambda problem: None))


def _headers(
    path: Path, report: Callable[[ReadProblem], object]
) -> Iterator[tuple[int, int, RecordHeader]]:
    with RecordReader.open(path) as reader:
        for read in reader.records(lambda record: None, report):
            yield read.offset, read.length, read.record.header


def _ids(header: RecordHeader, links: Collection[str]) -> frozenset[str]:
    written = (header.fields.get(name) for name in ("warc-record-id", *links))
    return frozenset(filter(None, map(identifier, written)))


def _is_covered(header: RecordHeader, covers: Covers) -> bool:
    if not (about := _ABOUT_URL.fullmatch(header.url)):
        return False
    key, time = surt_key(about[2]), timestamp(header.fields.get("warc-date", "")) or ""
    if covers(key, time):
        return True
    # A thumbnail is dated when it is made, which is after its page.
    is_late = bool(about[1]) and time > "1990"
    return is_late and covers(key, dates.to_timestamp(dates.to_datetime(time) - MAX_DELAY))
