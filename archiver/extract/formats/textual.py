"""The text formats that are read without a subprocess: subtitles, XML and SVG."""

from archiver.extract import charset, sniffing
from archiver.extract.formats import detection, subtitles, xml_text
from archiver.extract.text import TextFields


def reads(mime: str) -> bool:
    return mime in detection.SUBTITLES or mime == sniffing.SVG or detection.is_xml(mime)


def text_fields(data: bytes, mime: str, label: str | None = None) -> TextFields | None:
    """`label` is the charset of the Content-Type header."""
    text = charset.decode(data, charset.real(data, charset.declared(data, label, html=False)))
    if mime.endswith("xml"):
        if not text.lstrip("\ufeff \t\r\n").startswith("<"):
            return None
        return xml_text.text_fields(text, is_svg=mime == sniffing.SVG)
    return subtitles.text_fields(text, mime)
