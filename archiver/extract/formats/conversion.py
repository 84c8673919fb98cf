"""The formats that the converter subprocess reads besides PDF and office files."""

from collections.abc import Callable
from dataclasses import asdict

from archiver.extract import charset, sniffing
from archiver.extract.formats import archives, detection, latex, postscript, textual
from archiver.extract.parsing import parse
from archiver.extract.text import TextFields

#: Reads a PDF or an office file, up to a number of characters.
DocumentReader = Callable[[bytes, int], dict[str, str]]

_DOCUMENTS = (sniffing.PDF, sniffing.RTF, sniffing.OLE, sniffing.ZIP)


def convert(
    data: bytes, mime: str, limit: int, max_bytes: int, deadline: float, read: DocumentReader
) -> dict[str, str]:
    """The fields of its text, or none if it has no text. An archive is read until the deadline."""
    try:
        if mime in detection.ARCHIVES:
            unpacker = archives.ArchiveFileReader(data, max_bytes, deadline)
            text = _of_archive(unpacker, mime, limit, max_bytes, read)
        else:
            text = _of_file(data, mime, limit, max_bytes, read)
    except archives.DecompressionBomb as bomb:
        return {"error": str(bomb)}
    return asdict(text.cut(limit)) if text else {}


def _of_archive(
    unpacker: archives.ArchiveFileReader,
    mime: str,
    limit: int,
    max_bytes: int,
    read: DocumentReader,
) -> TextFields | None:
    lines: list[str] = []
    headings: list[str] = []
    title, length = "", 0
    for name, kind, data in unpacker.members(mime):
        try:
            text = _of_file(data, kind, limit - length, max_bytes, read) if data else None
        except Exception:
            # Any parser may fail on one member, and the others are still worth reading.
            text = None
        text = text or TextFields()
        title = title or text.title
        headings += text.title, text.headings
        own = "\n".join(filter(None, (name, text.title, text.meta, text.body)))
        lines += [own] if own else []
        if (length := length + len(own)) >= limit:
            break
    # The title of one member among many would mislead.
    title = title if len(lines) == 1 else ""
    return TextFields(title, "\n".join(lines), " ".join(headings)) if lines else None


def _of_file(
    data: bytes, mime: str, limit: int, max_bytes: int, read: DocumentReader
) -> TextFields | None:
    if mime in _DOCUMENTS:
        fields = read(data, limit)
        return TextFields(**{name: text for name, text in fields.items() if name != "mime"})
    if mime == detection.POSTSCRIPT:
        return postscript.text_fields(data)
    data = data[: max_bytes // 10]
    if mime == detection.LATEX:
        return latex.text_fields(charset.decode(data, charset.real(data, None)))
    if textual.reads(mime):
        return textual.text_fields(data, mime)
    if mime == sniffing.SITEMAP or not (parsed := parse(data, mime)).has_words:
        return None
    return None if parsed.robots.noindex else parsed.text_fields
