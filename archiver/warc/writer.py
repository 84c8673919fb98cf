"""Writes WARC 1.1 records, one gzip member each, with their blocks exactly as given.

warcio makes each record's header, id, dates and block digest. Its `WARCWriter` is not used: that
rewrites HTTP header bytes that are not ASCII, drops the block of a revisit whose HTTP head it has
not parsed, and compresses with the slower zlib.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, BinaryIO

from zlib_ng import zlib_ng

from archiver.http.body import base32
from archiver.model import dates
from archiver.warc import seeking

REQUEST = "application/http; msgtype=request"
RESPONSE = "application/http; msgtype=response"
FIELDS = "application/warc-fields"
IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
#: Our own field: why the crawl kept this URL.
SCOPE = "Archiver-Scope"
#: Our own field: the headers, or the body, from which a login's secrets were taken out.
WITHHELD = "Archiver-Withheld"

#: A record's named fields, in order. One whose value is None is left out.
Fields = Mapping[str, str | None]

_GZIP = 31
_END = b"\r\n\r\n"


@cache
def _warcio() -> Any:
    # The import takes a tenth of a second, which commands that write no record should not pay.
    import warcio.statusandheaders
    import warcio.timeutils
    import warcio.utils

    return warcio


def record_id() -> str:
    """A new WARC-Record-ID."""
    return str(_warcio().statusandheaders.StatusAndHeadersParser.make_warc_id())


@lru_cache(maxsize=64)
def warc_date(timestamp: str) -> str:
    """`20190305123000` as `2019-03-05T12:30:00Z`."""
    # warcio's `timestamp_to_iso_date` would change an imported record's year if it is before 1900.
    # With `use_micros`, the year always has four digits, and a fraction of zero is left out.
    moment = dates.to_datetime(timestamp).replace(tzinfo=None)
    return str(_warcio().timeutils.datetime_to_iso_date(moment, use_micros=True))


@lru_cache(maxsize=64)
def timestamp_at(seconds: float) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds))


def block_digest(pieces: Iterable[bytes]) -> str:
    """The value of WARC-Block-Digest for a block."""
    digester = _warcio().utils.Digester("sha1")
    for piece in pieces:
        digester.update(piece)
    return f"sha1:{base32(digester.digester.digest())}"


def field_lines(fields: Fields, version: str = "") -> bytes:
    """An `application/warc-fields` block or, with a `version` line, a record's header."""
    pairs = [pair for pair in fields.items() if pair[1] is not None]
    headers = _warcio().statusandheaders.StatusAndHeaders("", (), version)
    headers.headers = pairs
    text: str = headers.to_str()
    lines = len(pairs) + bool(version)
    if text.count("\n") > lines or text.count("\r") > lines:
        # warcio escapes nothing, and a value from outside must not start a field of its own.
        text = headers.to_str(_without_line_breaks)
    return text.encode("utf-8", "surrogateescape")


def _without_line_breaks(field: tuple[str, str]) -> list[str]:
    return [part.replace("\r", " ").replace("\n", " ") for part in field]


class WarcWriter:
    """Appends records to a file.

    `write`, `stream` and `copy` return the record's offset and compressed length. The caller gives
    all fields except WARC-Block-Digest and Content-Length.
    """

    def __init__(self, file: BinaryIO, *, offset: int = 0, level: int = 6) -> None:
        self.file = file
        #: Where the next record will begin.
        self.offset = offset
        self.level = level

    def write(self, fields: Fields, block: bytes = b"") -> tuple[int, int]:
        """Write a record whose block is in memory."""
        record = _header(fields, len(block), block_digest((block,))) + block + _END
        start = self.offset
        self._append(zlib_ng.compress(record, self.level, _GZIP))
        return start, self.offset - start

    def stream(
        self, fields: Fields, pieces: Iterable[bytes], length: int, digest: str | None
    ) -> tuple[int, int]:
        """Write a record of any size. `length` and `digest` describe the whole block."""
        start, record = self.offset, _record(fields, pieces, length, digest)
        if length >= seeking.MIN_INDEXED_BYTES:
            for piece in seeking.indexed_member(record, length, self.level):
                self._append(piece)
        else:
            compressor = zlib_ng.compressobj(self.level, wbits=_GZIP)
            for piece in record:
                self._append(compressor.compress(piece))
            self._append(compressor.flush())
        return start, self.offset - start

    def copy(self, source: BinaryIO) -> tuple[int, int]:
        """Append the record that another `WarcWriter` wrote to `source`."""
        start = self.offset
        source.seek(0)
        while piece := source.read(2**20):
            self._append(piece)
        return start, self.offset - start

    def warcinfo(self, filename: str, timestamp: str, info: Fields) -> str:
        """Write a file's first record, and return its id."""
        identifier = record_id()
        fields = {
            "WARC-Type": "warcinfo",
            "WARC-Record-ID": identifier,
            "WARC-Date": warc_date(timestamp),
            "WARC-Filename": filename,
            "Content-Type": FIELDS,
        }
        self.write(fields, field_lines({"format": "WARC File Format 1.1", **info}))
        return identifier

    def _append(self, data: bytes) -> None:
        self.file.write(data)
        self.offset += len(data)


def _record(
    fields: Fields, pieces: Iterable[bytes], length: int, digest: str | None
) -> Iterator[bytes]:
    yield _header(fields, length, digest)
    written = 0
    for piece in pieces:
        written += len(piece)
        yield piece
    if written != length:
        raise ValueError(f"A block declared as {length} bytes has {written}.")
    yield _END


def _header(fields: Fields, length: int, digest: str | None) -> bytes:
    complete = {**fields, "WARC-Block-Digest": digest, "Content-Length": str(length)}
    return field_lines(complete, "WARC/1.1") + b"\r\n"
