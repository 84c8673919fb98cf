"""Reads runs of small, well-formed gzipped WARC records, at a fraction of `RecordReader`'s cost.

It judges nothing: a run ends at the first record that is unusual in any way, and `RecordReader`
reads that one.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from zlib_ng import zlib_ng

from archiver.warc.members import ReadAt

#: A larger record is read as a stream.
MAX_RECORD = 4 << 20
_MAX_HEADER = 8192
_GZIP = 31
_BUFFER = 1 << 18
_STEP = 1 << 14
_TRAILER = b"\r\n\r\n"
_LENGTH = re.compile(rb"\r\nContent-Length: (\d{1,9})\r", re.I)
_NAME = re.compile(rb"\r\n([A-Za-z0-9-]{1,80}): ")
# Printable ASCII with no space at either end. The reader takes a final version line for damage.
_VALUE = r"[!-~][ -~]*+(?<! )(?<!WARC/\d\.\d)(?<!WARC/\d\.\d\d)"
#: How many orders of fields are tried on a header before its own is looked up.
_RECENT_LAYOUTS = 4


class WellFormedRecords:
    """The quick reader of one file."""

    def __init__(self, read: ReadAt) -> None:
        self._read = read
        self._buffer, self._start = memoryview(b""), 0
        self._layouts: list[tuple[re.Pattern[str], list[str]]] = []

    def starting_at(self, offset: int) -> Iterator[tuple[int, int, dict[str, str], bytes]]:
        """Each record's offset, its end, its fields by lower-case name, and its block."""
        while member := self._inflate(offset):
            record, end = member
            start = record.find(_TRAILER, 0, _MAX_HEADER) + 4
            fields = self._fields(record[:start])
            if not (
                fields
                and fields.get("content-length") == str(len(record) - start - 4)
                and record.endswith(_TRAILER)
            ):
                return
            yield offset, end, fields, record[start:-4]
            offset = end

    def _inflate(self, offset: int) -> tuple[bytes, int] | None:
        """A gzip member's content and its end, if its checksum holds."""
        inflater, content = zlib_ng.decompressobj(_GZIP), b""
        while not inflater.eof:
            if not 0 <= offset - self._start < len(self._buffer):
                self._buffer, self._start = memoryview(self._read(offset, _BUFFER)), offset
            at = offset - self._start
            data = self._buffer[at : at + _STEP + len(content)]
            try:
                content += inflater.decompress(data, MAX_RECORD - len(content))
            except zlib_ng.error:  # type: ignore[misc]
                return None
            if not (inflater.eof or (data and _may_fit(content))):
                return None
            offset += len(data)
        return content, offset - len(inflater.unused_data)

    def _fields(self, header: bytes) -> dict[str, str] | None:
        # A tool writes its fields in a few fixed orders, so one match reads and checks a header.
        text = header.decode("latin-1")
        for pattern, names in self._layouts:
            if found := pattern.fullmatch(text):
                return dict(zip(names, found.groups(), strict=False))
        pattern, names = _layout(tuple(_NAME.findall(header)))
        if not (found := pattern.fullmatch(text)):
            return None
        self._layouts = [(pattern, names), *self._layouts[: _RECENT_LAYOUTS - 1]]
        return dict(zip(names, found.groups(), strict=False))


def _may_fit(start: bytes) -> bool:
    if len(start) < _MAX_HEADER:
        return True
    declared = _LENGTH.search(start, 0, _MAX_HEADER)
    return bool(declared and max(int(declared[1]), len(start)) < MAX_RECORD)


@lru_cache(maxsize=256)
def _layout(names: tuple[bytes, ...]) -> tuple[re.Pattern[str], list[str]]:
    """The pattern of a header with these fields, and the names of its groups."""
    lines, groups = "", []
    for name in map(bytes.decode, names):
        # A repeated field keeps its first value.
        if is_first := name.lower() not in groups:
            groups.append(name.lower())
        lines += rf"{name}: ({'' if is_first else '?:'}{_VALUE})\r\n"
    return re.compile(rf"WARC/1\.[01]\r\n{lines}\r\n"), groups
