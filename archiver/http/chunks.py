"""Removes HTTP chunked framing from a body that arrives in pieces."""

import re
from enum import Enum, auto

_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*|\r)?\n")
_SIZE_SO_FAR = re.compile(rb"[0-9a-fA-F]{1,15}[ \t]*(?:;[^\n]*|\r)?")
_MAX_LINE = 16 * 1024


class _Expecting(Enum):
    SIZE = auto()
    END_OF_CHUNK = auto()
    TRAILER = auto()


class Dechunker:
    """Decodes chunked framing. From the first framing error on, bytes pass through unchanged.

    So a plain body that is labelled as chunked comes out complete. The result does not depend on
    how the input is split.
    """

    def __init__(self) -> None:
        #: The last chunk and the trailer have been read.
        self.done = False
        #: How many bytes were fed after that.
        self.surplus = 0
        #: The framing was wrong, or there was none.
        self.gave_up = False
        #: At least one chunk's size was read.
        self.is_framed = False
        self._expecting = _Expecting.SIZE
        self._left = 0
        self._pending = b""

    @property
    def has_last_chunk(self) -> bool:
        return self._expecting is _Expecting.TRAILER

    def feed(self, data: bytes) -> bytes:
        data, self._pending = self._pending + data, b""
        at, found = 0, []
        while at < len(data) and not (self.done or self.gave_up):
            if self._left:
                found.append(data[at : at + self._left])
                at += len(found[-1])
                self._left -= len(found[-1])
            elif end := data.find(b"\n", at, at + _MAX_LINE) + 1:
                if self._parse_line(data[at:end]):
                    at = end
                else:
                    self.gave_up = True
            elif self._is_partial_line(data[at : at + _MAX_LINE]):
                at, self._pending = len(data), data[at:]
            else:
                self.gave_up = True
        if self.done:
            self.surplus += len(data) - at
        elif self.gave_up and not self.has_last_chunk:
            found.append(data[at:])
        return b"".join(found)

    def finish(self) -> bytes:
        """The rest of a plain body so short that it looked like the start of a chunk."""
        return b"" if self.is_framed else self._pending

    def _parse_line(self, line: bytes) -> bool:
        is_blank = line in (b"\r\n", b"\n")
        if self._expecting is _Expecting.TRAILER:
            self.done = is_blank
            return True
        if self._expecting is _Expecting.END_OF_CHUNK:
            self._expecting = _Expecting.SIZE
            return is_blank
        if not (size := _SIZE.fullmatch(line)):
            return False
        self.is_framed, self._left = True, int(size[1], 16)
        self._expecting = _Expecting.END_OF_CHUNK if self._left else _Expecting.TRAILER
        return True

    def _is_partial_line(self, start: bytes) -> bool:
        if len(start) >= _MAX_LINE:
            return False
        if self._expecting is _Expecting.SIZE:
            return bool(_SIZE_SO_FAR.fullmatch(start))
        return self.has_last_chunk or start == b"\r"
