"""Text files as people's editors and spreadsheets save them."""

import codecs
from pathlib import Path

from archiver.errors import ArchiverError


def decode_text(raw: bytes) -> str:
    """The text, from UTF-8, UTF-16, UTF-32 or Windows-1252, with `\\n` ending each line."""
    try:
        text = raw.decode(_encoding(raw))
    except UnicodeDecodeError:
        # Lists are joined from several sources, so each line may have an encoding of its own.
        text = "".join(map(_decode_line, raw.splitlines(keepends=True)))
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise ArchiverError(f"Cannot read {path}: {error.strerror}.") from None


def _encoding(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    start = raw[:200]
    if start[1::2].count(0) > len(start) / 4:
        return "utf-16-le"
    if start[::2].count(0) > len(start) / 4:
        return "utf-16-be"
    return "utf-8"


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")
