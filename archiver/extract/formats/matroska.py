"""The tags and tracks of Matroska and WebM files (RFC 9559), which tinytag does not read."""

import io
from dataclasses import dataclass, field
from typing import BinaryIO

#: Segment, Info, Tracks, TrackEntry, Tags, Tag and SimpleTag, whose children are read.
_PARENTS = {0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, 0x1254C367, 0x7373, 0x67C8}
_TITLE, _TAG_NAME, _TAG_STRING, _VIDEO, _CLUSTER = 0x7BA9, 0x45A3, 0x4487, 0xE0, 0x1F43B675
_MAX_ELEMENTS, _MAX_VALUE = 20_000, 100_000


@dataclass(slots=True)
class MatroskaContents:
    """What a Matroska file's elements say of it."""

    tags: list[tuple[str, str]] = field(default_factory=list)
    has_video: bool = False
    has_frames: bool = False


def read(file: BinaryIO) -> MatroskaContents:
    contents, name = MatroskaContents(), ""
    for _ in range(_MAX_ELEMENTS):
        (element, _), (size, length) = _integer(file), _integer(file)
        if not length:
            break
        # The highest bit that is set only marks the integer's length.
        size ^= 1 << 7 * length
        contents.has_video |= element == _VIDEO
        contents.has_frames |= element == _CLUSTER
        if element in (_TITLE, _TAG_NAME, _TAG_STRING) and size <= _MAX_VALUE:
            text = file.read(size).rstrip(b"\0").decode(errors="replace")
            if element == _TAG_NAME:
                name = text.lower()
            else:
                contents.tags.append(("title" if element == _TITLE else name, text))
        elif element not in _PARENTS:
            file.seek(size, io.SEEK_CUR)
    return contents


def _integer(file: BinaryIO) -> tuple[int, int]:
    """A variable-length integer as written, and its length, which is 0 if there is none."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return 0, 0
    length = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(length - 1)), length
