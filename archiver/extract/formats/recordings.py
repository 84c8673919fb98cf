"""The tags of audio and video files."""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO, cast

from archiver.extract.formats import detection, matroska
from archiver.extract.text import MAX_TITLE_LENGTH, TextFields, normalize_line, normalize_lines

#: Tags lie at the start or the end of a file. This much of each is held in memory.
END_BYTES = 16 * 2**20
_MAX_TAGS = 100

#: In the order in which they are shown. The names are tinytag's, then Matroska's own.
_TAGS = (
    *("title", "set_subtitle", "artist", "albumartist", "album", "show", "composer", "conductor"),
    *("director", "lyricist", "publisher", "genre", "year", "comment", "description"),
    *("long_description", "keywords", "copyright", "lyrics"),
    *("album_artist", "subtitle", "actor", "date", "date_released", "summary", "synopsis"),
)
_RIFF_TAGS = {b"INAM": "title", b"IART": "artist", b"ICMT": "comment", b"ISBJ": "description"}
_RIFF_TAG = re.compile(b"(%s)..\0\0([^\0]*+)" % b"|".join(_RIFF_TAGS), re.S)
_QUICKTIME_TAGS = {b"nam": "title", b"ART": "artist", b"cmt": "comment", b"des": "description"}
#: The atom's size, its name, the text's length and its language.
_QUICKTIME_TAG = re.compile(rb"\0\0(..)\xa9(%s)(..).." % b"|".join(_QUICKTIME_TAGS), re.S)
_VIDEO_HANDLER = re.compile(rb"hdlr\0{4}(?:\0{4}|mhlr)vide")
_SOUND_HANDLER = re.compile(rb"hdlr\0{4}(?:\0{4}|mhlr)soun")
_ASF_VIDEO = bytes.fromhex("c0ef19bc4d5bcf11a8fd00805f5c442b")
#: The owner of the ID3 frame that starts each segment of HLS audio.
_HLS_SEGMENT = b"com.apple.streaming.transportStreamTimestamp"


class FileEnds(io.RawIOBase):
    """A seekable file of which only the start and the end are kept. The rest reads as its end."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        head, tail = bytearray(), deque[bytes]()
        self._size = self._position = held = 0
        for chunk in chunks:
            self._size += len(chunk)
            if len(head) < END_BYTES:
                head += chunk
                continue
            tail.append(chunk)
            held += len(chunk)
            while held - len(tail[0]) >= END_BYTES:
                held -= len(tail.popleft())
        self.head, self.tail = bytes(head), b"".join(tail)
        if len(head) + held == self._size:
            self.head, self.tail = self.head + self.tail, b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        in_tail = self._position - (self._size - len(self.tail))
        part, start = (self.tail, in_tail) if in_tail >= 0 else (self.head, self._position)
        data = part[start : start + size if size >= 0 else None]
        self._position += len(data)
        return data


def read(chunks: Iterable[bytes], mime: str) -> tuple[str, TextFields | None]:
    """The type that its tracks give it, and its tags. A piece of a stream has no text."""
    file = FileEnds(chunks)
    if mime in (detection.WEBM, detection.MATROSKA):
        contents = matroska.read(cast(BinaryIO, file))
        mime = mime if contents.has_video else mime.replace("video/", "audio/")
        return mime, _text_fields(contents.tags) if contents.has_frames else None
    if _is_segment(file, mime):
        return mime, None
    tags = _avi_tags(file) if mime == detection.AVI else _library_tags(file)
    if mime == detection.QUICKTIME:
        tags = chain(tags, _quicktime_tags(file))
    return _by_tracks(file, mime), _text_fields(tags)


def _is_segment(file: FileEnds, mime: str) -> bool:
    if mime == detection.MP4:
        return not file.tail and b"mvex" in file.head and b"mdat" not in file.head
    return mime == detection.MP3 and _HLS_SEGMENT in file.head[:200]


def _by_tracks(file: FileEnds, mime: str) -> str:
    if mime in (detection.MP4, detection.QUICKTIME):
        has_video, has_sound = (
            handler.search(file.head) or handler.search(file.tail)
            for handler in (_VIDEO_HANDLER, _SOUND_HANDLER)
        )
        return "audio/mp4" if has_sound and not has_video else mime
    if mime == detection.OGG and b"\x80theora" in file.head[:4096]:
        return "video/ogg"
    return "audio/x-ms-wma" if mime == detection.ASF and _ASF_VIDEO not in file.head else mime


def _library_tags(file: FileEnds) -> Iterator[tuple[str, str]]:
    from tinytag import TinyTag, TinyTagException

    file.seek(0)
    # A file whose tags cannot be read is still found by its address and the words around it.
    with suppress(TinyTagException):
        tags = TinyTag.get(file_obj=cast(BinaryIO, file), duration=False).as_dict()
        for name, values in tags.items():
            yield from (
                (name.lstrip("_"), value) for value in (values if isinstance(values, list) else ())
            )


def _quicktime_tags(file: FileEnds) -> Iterator[tuple[str, str]]:
    """Those in the older form, which tinytag does not read."""
    for part in (file.head, file.tail):
        for atom in islice(_QUICKTIME_TAG.finditer(part), _MAX_TAGS):
            if (length := int.from_bytes(atom[3])) + 12 == int.from_bytes(atom[1]):
                text = part[atom.end() : atom.end() + length]
                yield _QUICKTIME_TAGS[atom[2]], _decoded(text, "mac-roman")


def _avi_tags(file: FileEnds) -> Iterator[tuple[str, str]]:
    header = file.head[: max(file.head.find(b"movi"), 0)]
    for name, value in _RIFF_TAG.findall(header)[:_MAX_TAGS]:
        yield _RIFF_TAGS[name], _decoded(value, "cp1252")


def _decoded(text: bytes, legacy_charset: str) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode(legacy_charset, "replace")


def _text_fields(tags: Iterable[tuple[str, str]]) -> TextFields:
    known = sorted((tag for tag in tags if tag[0] in _TAGS), key=lambda tag: _TAGS.index(tag[0]))
    title = next((value for name, value in known if name == "title"), "")
    others = dict.fromkeys(value for _, value in known if value.strip() and value != title)
    return TextFields(
        title=normalize_line(title)[:MAX_TITLE_LENGTH], body=normalize_lines(" · ".join(others))
    )
