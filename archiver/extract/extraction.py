"""Extracting the text, links and metadata of a body of any type."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

from archiver.extract import language, players, sniffing
from archiver.extract.charset import to_utf8
from archiver.extract.converter_process import ConverterProcess
from archiver.extract.formats import detection, recordings, streams, textual
from archiver.extract.headers import NO_RULES, ROBOT, RobotsDirectives
from archiver.extract.links import Link
from archiver.extract.parsing import MarkupQuality, ParsedBody, parse
from archiver.extract.text import (
    MAX_TITLE_LENGTH,
    TextFields,
    normalize_line,
    normalize_lines,
    of_page,
)
from archiver.settings.indexing import IndexSettings

_CONVERTED = {sniffing.PDF, sniffing.RTF, sniffing.OLE, detection.POSTSCRIPT, detection.LATEX}
_CONVERTED |= set(detection.ARCHIVES)


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """The text, links and metadata of one body."""

    #: The real media type.
    mime: str
    #: None for a type that has no text.
    prose: TextFields | None = None
    language: str | None = None
    declared_language: str | None = None
    charset: str | None = None
    declared_charset: str | None = None
    robots: RobotsDirectives = NO_RULES
    #: As written, not resolved. The coordinates that a page declares are `geo:` links.
    links: Sequence[Link] = ()
    #: The audio and video that it plays, with the words around them and their subtitles.
    media: Sequence[players.MediaReference] = ()
    base: str | None = None
    #: Only for HTML.
    quality: MarkupQuality | None = None
    #: Why its text could not be read.
    error: str | None = None


class Extractor:
    """Makes a `Document` of a body. A context manager: it may start a converter process."""

    def __init__(self, settings: IndexSettings, robots_token: str = ROBOT) -> None:
        self._robots_token = robots_token
        self._settings = settings
        self._converter = ConverterProcess(
            "text", settings.document_seconds, settings.max_characters, settings.max_bytes
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._converter.stop()

    def read(self, body: Iterable[bytes], mime: str, charset: str | None = None) -> Document:
        """Read a decoded body, given in chunks, that was served with this type and charset."""
        chunks = iter(body)
        start = _take(chunks, sniffing.SNIFF_BYTES)
        real = detection.detect(start, mime)
        max_bytes = self._settings.max_bytes
        if real in _CONVERTED:
            data = _take(chain([start], chunks), max_bytes + 1)
            if len(data) <= max_bytes:
                return self._convert(data, real)
            is_archive = real in detection.ARCHIVES and (real != sniffing.ZIP or "zip" in mime)
            return Document(mime=real, error=None if is_archive else "larger than index.max_bytes")
        if detection.is_recording(start, real):
            return self._with_text(*recordings.read(chain([start], chunks), real))
        if real == detection.HLS or textual.reads(real):
            data = _take(chain([start], chunks), max_bytes // 10)[: max_bytes // 10]
            return self._read_textual(data, real, charset)
        # A sitemap's entries are not a page's links: they would give every URL an inlink.
        if real == sniffing.SITEMAP or type(parse(start, real)) is ParsedBody:
            return Document(mime=real)
        data = _take(chain([start], chunks), max_bytes // 10)[: max_bytes // 10]
        return self._describe(parse(data, real, charset, anchors=True), real)

    def text(self, body: Iterable[bytes], mime: str, charset: str | None = None) -> TextFields:
        """The text alone. For a page it takes half the time of `read`, and lacks the meta tags."""
        chunks = iter(body)
        start = _take(chunks, sniffing.SNIFF_BYTES)
        real, most = sniffing.sniff(start, mime), self._settings.max_bytes // 10
        if real not in (sniffing.HTML, sniffing.XHTML):
            return self.read(chain([start], chunks), mime, charset).prose or TextFields()
        data = _take(chain([start], chunks), most)[:most]
        page = parse(data, real, charset)
        return of_page(to_utf8(page.body, page.real_charset), {}).cut(self._settings.max_characters)

    def links(self, body: Iterable[bytes], mime: str, charset: str | None = None) -> Document:
        """The links, with the base and charsets that resolve them. No text is taken out."""
        chunks = iter(body)
        start = _take(chunks, sniffing.SNIFF_BYTES)
        real, most = detection.detect(start, mime), self._settings.max_bytes // 10
        if real == sniffing.SITEMAP or type(parse(start, real)) is ParsedBody:
            return Document(mime=real)
        parsed = parse(_take(chain([start], chunks), most)[:most], real, charset)
        return Document(
            mime=real,
            links=parsed.links[: self._settings.max_links],
            base=parsed.base,
            charset=parsed.real_charset,
            declared_charset=parsed.declared_charset,
        )

    def _read_textual(self, data: bytes, mime: str, charset: str | None) -> Document:
        if mime == detection.HLS:
            playlist = data.decode("utf-8-sig", "replace")
            parts = players.of_playlist(playlist)
            return Document(mime=streams.media_type(playlist), prose=TextFields(), media=parts)
        if mime == detection.DASH:
            return Document(mime=mime, prose=TextFields())
        text = textual.text_fields(data, mime, charset)
        if mime == sniffing.SVG:
            image = self._describe(parse(data, mime, charset, anchors=True), mime)
            found = self._with_text(mime, text)
            return replace(image, prose=found.prose, language=found.language)
        return self._with_text(mime if mime in detection.SUBTITLES else sniffing.XML, text)

    def _with_text(self, mime: str, text: TextFields | None) -> Document:
        if text is None:
            return Document(mime=mime)
        text = text.cut(self._settings.max_characters)
        found = language.of_text(text.body, None, self._settings.language_detector)
        return Document(mime=mime, prose=text, language=found)

    def _describe(self, parsed: ParsedBody, mime: str) -> Document:
        settings = self._settings
        return Document(
            mime=mime,
            links=parsed.geo_links + parsed.links[: settings.max_links],
            media=parsed.media[: settings.max_links],
            base=parsed.base,
            robots=parsed.robots_for(self._robots_token),
            quality=parsed.quality,
            charset=parsed.real_charset,
            declared_charset=parsed.declared_charset,
            declared_language=parsed.declared_language,
            prose=parsed.text_fields.cut(settings.max_characters) if parsed.has_words else None,
            language=parsed.language(settings.language_detector),
        )

    def _convert(self, data: bytes, mime: str) -> Document:
        result = self._converter.read(data, mime)
        if "body" not in result:
            return Document(mime=mime, error=result.get("error"))
        body, mime_found = normalize_lines(result["body"]), result.get("mime", mime)
        title = normalize_line(result["title"])
        if not title and mime_found not in detection.ARCHIVES:
            title = body.partition("\n")[0][:100]
        headings, meta = (normalize_line(result.get(field, "")) for field in ("headings", "meta"))
        return Document(
            mime=mime_found,
            prose=TextFields(
                title=title[:MAX_TITLE_LENGTH], body=body, headings=headings, meta=meta
            ),
            language=language.of_text(body, None, self._settings.language_detector),
        )


def _take(chunks: Iterator[bytes], at_least: int) -> bytes:
    """Whole chunks, until they total this many bytes or run out."""
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        if (at_least := at_least - len(chunk)) <= 0:
            break
    return b"".join(taken)
