"""Writes WARC 1.1 records, one gzip member each, with their blocks exactly as given.

warcio makes each record's header, id, dates and block digest. Its `WARCWriter` is not used: that
rewrites HTTP header bytes that are not ASCII, drops the block of a revisit whose HTTP head it has
not parsed, and compresses with the slower zlib.
"""

import time
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, BinaryIO

from zlib_ng import zlib_ng

from archiver.model import dates

REQUEST = "application/http; msgtype=request"
RESPONSE = "application/http; msgtype=response"
FIELDS = "application/warc-fields"
IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
#: Our own field: why the crawl kept this URL.
SCOPE = "Archiver-Scope"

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


def timestamp_at(seconds: float) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds))


def block_digest(pieces: Iterable[bytes]) -> str:
    """The value of WARC-Block-Digest for a block."""
    digester = _warcio().utils.Digester("sha1")
    for piece in pieces:
        digester.update(piece)
    return str(digester)


def field_lines(fields: Fields, version: str = "") -> bytes:
    """An `application/warc-fields` block or, with a `version` line, a record's header."""
    # warcio escapes nothing, and a value from outside must not start a field of its own.
    pairs = [
        (name, value.replace("\r", " ").replace("\n", " "))
        for name, value in fields.items()
        if value is not None
    ]
    text: str = _warcio().statusandheaders.StatusAndHeaders("", pairs, version).to_str()
    return text.encode("utf-8", "surrogateescape")


class WarcWriter:
    """Appends records to a file. Each method gives the record's offset and compressed length.

    The caller gives all fields but WARC-Block-Digest and Content-Length.
    """

    def __init__(self, file: BinaryIO, *, offset: int = 0, level: int = 6) -> None:
        self.file = file
        #: Where the next record will begin.
        self.offset = offset
        self.level = level

    def write(self, fields: Fields, block: bytes = b"") -> tuple[int, int]:
        """A record whose block is in memory."""
        record = _header(fields, len(block), block_digest((block,))) + block + _END
        start = self.offset
        self._append(zlib_ng.compress(record, self.level, _GZIP))
        return start, self.offset - start

    def stream(
        self, fields: Fields, pieces: Iterable[bytes], length: int, digest: str | None
    ) -> tuple[int, int]:
        """A record of any size. `length` and `digest` are those of all the pieces together."""
        start, written = self.offset, 0
        packer = zlib_ng.compressobj(self.level, wbits=_GZIP)
        self._append(packer.compress(_header(fields, length, digest)))
        for piece in pieces:
            written += len(piece)
            self._append(packer.compress(piece))
        if written != length:
            raise ValueError(f"A block declared as {length} bytes has {written}.")
        self._append(packer.compress(_END) + packer.flush())
        return start, self.offset - start

    def copy(self, packed: BinaryIO) -> tuple[int, int]:
        """A record that another writer has put in a file of its own."""
        start = self.offset
        packed.seek(0)
        while piece := packed.read(2**20):
            self._append(piece)
        return start, self.offset - start

    def warcinfo(self, filename: str, timestamp: str, info: Fields) -> str:
        """The record that opens a file. Gives its id."""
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


def _header(fields: Fields, length: int, digest: str | None) -> bytes:
    measured = {**fields, "WARC-Block-Digest": digest, "Content-Length": str(length)}
    return field_lines(measured, "WARC/1.1") + b"\r\n"
