"""Gzip members, inflated piece by piece."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from zlib_ng import zlib_ng

from archiver.errors import Damaged

MAGIC = b"\x1f\x8b\x08"
_GZIP = 31
_MOST = 1 << 20
_CORRUPT: type[Exception] = zlib_ng.error  # type: ignore[assignment]

#: Gives at most `length` bytes from `offset`, and nothing past the end.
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
            if plain := inflater.decompress(data, _MOST):
                yield plain
            elif not data:
                raise BrokenMember(is_cut=True)
    except _CORRUPT:
        raise BrokenMember(is_cut=False) from None


class GzipMember:
    """The member at an offset of a file. `end` is known once it has been read through."""

    def __init__(self, read: ReadAt, offset: int, start: bytes = b"") -> None:
        """`start` is what the caller has read of it already."""
        self._read, self._start = read, start
        self.offset = self.end = offset

    def __iter__(self) -> Iterator[bytes]:
        """Its content. Of a broken member, all that can be had comes before the error."""
        inflater = zlib_ng.decompressobj(_GZIP)
        position, step, given = self.offset, 8192, 0
        try:
            while not inflater.eof:
                if not (data := inflater.unconsumed_tail):
                    data = (position == self.offset and self._start) or self._read(position, step)
                    position += len(data)
                    step = min(step * 4, _MOST // 4)
                if plain := inflater.decompress(data, _MOST):
                    given += len(plain)
                    yield plain
                elif not data:
                    raise BrokenMember(is_cut=True)
        except _CORRUPT:
            yield from self._salvage(position - len(data), position, given)
            raise BrokenMember(is_cut=False) from None
        self.end = position - len(inflater.unused_data)

    def _salvage(self, sound: int, failed: int, given: int) -> Iterator[bytes]:
        # zlib drops the output of a call that fails, so that call's input is fed again in sips.
        inflater = zlib_ng.decompressobj(_GZIP)
        position = self.offset
        with suppress(_CORRUPT):
            while position < failed:
                data = self._read(position, max(min(sound - position, 4096), 4))
                position += len(data) or failed
                plain = inflater.decompress(data)
                if plain[given:]:
                    yield plain[given:]
                given = max(given - len(plain), 0)


def peek(data: bytes) -> bytes:
    """The first of the content of the member that starts `data`, as far as that is sound."""
    with suppress(_CORRUPT):
        return zlib_ng.decompressobj(_GZIP).decompress(data, 8192)
    return b""
