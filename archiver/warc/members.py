"""Decompresses gzip members in pieces of bounded size."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from zlib_ng import zlib_ng

from archiver.errors import Damaged

MAGIC = b"\x1f\x8b\x08"
_GZIP = 31
_MAX_PIECE = 1 << 20
_CORRUPT: type[Exception] = zlib_ng.error  # type: ignore[assignment]

#: Reads at most `length` bytes at `offset`. Returns no bytes past the end.
ReadAt = Callable[[int, int], bytes]


class BrokenMember(Damaged):
    """A gzip member is cut short, or does not inflate to what was written."""

    def __init__(self, *, is_cut: bool) -> None:
        super().__init__("is cut short" if is_cut else "is corrupt")
        self.is_cut = is_cut


def inflate(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The content of the member that starts `pieces`."""
    inflater = zlib_ng.decompressobj(_GZIP)
    try:
        while not inflater.eof:
            data = inflater.unconsumed_tail or next(pieces, b"")
            if plain := inflater.decompress(data, _MAX_PIECE):
                yield plain
            elif not data:
                raise BrokenMember(is_cut=True)
    except _CORRUPT:
        raise BrokenMember(is_cut=False) from None


class GzipMember:
    """The gzip member at an offset of a file. `end` is set once it has been read to its end."""

    def __init__(self, read: ReadAt, offset: int, start: bytes = b"") -> None:
        """`start` is the first bytes of the member, if the caller has read them."""
        self._read, self._start = read, start
        self.offset = self.end = offset

    def __iter__(self) -> Iterator[bytes]:
        """The content. A broken member yields all that can be read, then raises."""
        inflater = zlib_ng.decompressobj(_GZIP)
        position, step, yielded = self.offset, 8192, 0
        try:
            while not inflater.eof:
                if not (data := inflater.unconsumed_tail):
                    data = (position == self.offset and self._start) or self._read(position, step)
                    position += len(data)
                    step = min(step * 4, _MAX_PIECE // 4)
                if plain := inflater.decompress(data, _MAX_PIECE):
                    yielded += len(plain)
                    yield plain
                elif not data:
                    raise BrokenMember(is_cut=True)
        except _CORRUPT:
            yield from self._salvage(position - len(data), position, yielded)
            raise BrokenMember(is_cut=False) from None
        self.end = position - len(inflater.unused_data)

    def _salvage(self, valid: int, failed: int, yielded: int) -> Iterator[bytes]:
        # zlib drops the output of a call that fails, so feed that input again, 4 bytes at a time.
        inflater = zlib_ng.decompressobj(_GZIP)
        position = self.offset
        with suppress(_CORRUPT):
            while position < failed:
                data = self._read(position, max(min(valid - position, 4096), 4))
                position += len(data) or failed
                plain = inflater.decompress(data)
                if plain[yielded:]:
                    yield plain[yielded:]
                yielded = max(yielded - len(plain), 0)


def peek(data: bytes) -> bytes:
    """The first content of the member that starts `data`; empty if the member is corrupt."""
    with suppress(_CORRUPT):
        return zlib_ng.decompressobj(_GZIP).decompress(data, 8192)
    return b""
