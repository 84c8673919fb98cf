"""Writing WARC 1.1 records, each gzipped by itself, with their blocks exactly as given.

warcio's writer is not used: it rewrites header bytes that are not ASCII, and drops the block of
a revisit that it is told to leave alone.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from zlib_ng import zlib_ng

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
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".ljust(256)
#: For each halving of 160 bits into groups: the mask of the lower halves, and the upper's shift.
_SPREADS = [
    (sum((2 ** (5 * n) - 1) << place for place in range(0, 256, 16 * n)), 3 * n)
    for n in (16, 8, 4, 2, 1)
]


def record_id() -> str:
    """A random UUID, as a WARC-Record-ID."""
    h = os.urandom(16).hex()
    variant = "89ab"[int(h[16], 16) & 3]
    return f"<urn:uuid:{h[:8]}-{h[8:12]}-4{h[13:16]}-{variant}{h[17:20]}-{h[20:]}>"


def warc_date(timestamp: str) -> str:
    """`20190305123000` as `2019-03-05T12:30:00Z`."""
    t = timestamp
    return f"{t[:4]}-{t[4:6]}-{t[6:8]}T{t[8:10]}:{t[10:12]}:{t[12:14]}Z"


def timestamp_at(seconds: float) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds))


def block_digest(pieces: Iterable[bytes]) -> str:
    """The labelled SHA-1 of a block."""
    sha1 = hashlib.sha1()
    for piece in pieces:
        sha1.update(piece)
    return "sha1:" + base32(sha1.digest())


def base32(sha1: bytes) -> str:
    """As `base64.b32encode`, which would cost as much as hashing a whole page."""
    number = int.from_bytes(sha1)
    # Spread the bits until each five have a byte to themselves.
    for mask, shift in _SPREADS:
        lower = number & mask
        number = lower | (number ^ lower) << shift
    return number.to_bytes(32).translate(_BASE32).decode()


def field_lines(fields: Fields) -> bytes:
    """Named fields as a header or an `application/warc-fields` block has them."""
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    text = "\r\n".join(lines)
    if text.count("\n") >= len(lines) or text.count("\r") >= len(lines):
        # A value from outside must not be able to begin a field of its own.
        text = "\r\n".join(line.replace("\r", " ").replace("\n", " ") for line in lines)
    return (text + "\r\n").encode("utf-8", "surrogateescape")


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
    return b"WARC/1.1\r\n" + field_lines(measured) + b"\r\n"
