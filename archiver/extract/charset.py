"""Charsets: the one that a browser would use, and the one that the bytes are really in.

Names are those of the WHATWG Encoding Standard, in lower case.
"""

import codecs
import re

import chardetng_py
import webencodings

from archiver.extract import tokenizer

UTF8 = "utf-8"
WESTERN = "windows-1252"

# Browsers also obey a declaration that comes long after the 1,024 bytes of the standard's prescan.
_PRESCAN_BYTES = (1024, 32_768)
_DETECTED_BYTES = 100_000
_BOMS = (
    (codecs.BOM_UTF8, UTF8),
    (codecs.BOM_UTF16_LE, "utf-16le"),
    (codecs.BOM_UTF16_BE, "utf-16be"),
)
_CONTENT_CHARSET = re.compile(
    r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.ASCII
)
_XML_OR_CSS_DECLARATION = re.compile(
    rb"""(?:\s*<\?xml[^>]{0,200}?encoding\s*=\s*|@charset )["']([\w:.-]+)"""
)
# Python leaves five bytes of windows-1252 undefined, where browsers give control characters.
WESTERN_TABLE = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))


def canonical(label: str | bytes | None) -> str | None:
    """The standard's name for a label such as `latin1`; None if browsers do not know it."""
    if isinstance(label, bytes):
        label = label.decode("latin-1")
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    return str(encoding.name) if encoding and encoding.name != "replacement" else None


def declared(body: bytes, header: str | None = None, *, html: bool = True) -> str | None:
    """The charset of the byte-order mark, else of the Content-Type header, else of the body."""
    for bom, charset in _BOMS:
        if body.startswith(bom):
            return charset
    if name := canonical(header):
        return name
    name = _from_meta(body) if html else None
    if name is None and (start := _XML_OR_CSS_DECLARATION.match(body)):
        name = canonical(start[1])
    # A declaration that could be read as ASCII cannot be in UTF-16.
    return {"utf-16le": UTF8, "utf-16be": UTF8, "x-user-defined": WESTERN}.get(name or "", name)


def _from_meta(body: bytes) -> str | None:
    for length in _PRESCAN_BYTES:
        start = body[:length].lower()
        if b"charset" not in start:
            continue
        for tag in tokenizer.MARKUP.finditer(start):
            is_meta = tag["name"] == b"meta" and tag["closed"] and not tag["slash"]
            if is_meta and (name := _of_meta(tokenizer.attributes(tag["attributes"]))):
                return name
    return None


def _of_meta(attributes: dict[str, str]) -> str | None:
    if "charset" in attributes:
        return canonical(attributes["charset"])
    found = _CONTENT_CHARSET.search(attributes.get("content", ""))
    if found and attributes.get("http-equiv") == "content-type":
        return canonical(found[1] or found[2] or found[3])
    return None


def real(body: bytes, label: str | None) -> str:
    """The charset that the bytes are in: `label`, unless the bytes contradict it."""
    if label in ("utf-16le", "utf-16be") and (b"\0" in body or body[:1] in b"\xff\xfe"):
        return label
    if body.isascii():
        return WESTERN if label in (None, "utf-16le", "utf-16be") else label
    if _is_utf8(body):
        return UTF8
    if label in (None, UTF8, "utf-16le", "utf-16be"):
        return _detect(body)
    return label


def _detect(body: bytes) -> str:
    """The likeliest legacy charset, by the detector that Firefox uses."""
    detector = chardetng_py.EncodingDetector()
    # The body may be cut within a character, which at the end of input would rule its charset out.
    detector.feed(body[:_DETECTED_BYTES], last=False)
    name = detector.guess(tld=None, allow_utf8=False)
    # The library gives Python's name for this one.
    return "windows-874" if name == "cp874" else name.lower()


def _is_utf8(body: bytes) -> bool:
    """Text in another charset is almost never valid UTF-8. A few stray bytes are allowed."""
    try:
        body.decode()
    except UnicodeDecodeError:
        text = body.decode(errors="ignore")
        accented = len(text) - len(text.encode("ascii", "ignore"))
        return accented >= len(body) - len(text.encode())
    return True


def decode(body: bytes, charset: str) -> str:
    if charset == WESTERN:
        return codecs.charmap_decode(body, "strict", WESTERN_TABLE)[0]
    return codec(charset).decode(body, "replace")[0].removeprefix("\ufeff")


def to_utf8(body: bytes, charset: str) -> bytes:
    if charset == UTF8:
        return body.removeprefix(codecs.BOM_UTF8)
    return decode(body, charset).encode()


def codec(charset: str) -> codecs.CodecInfo:
    found: codecs.CodecInfo = webencodings.lookup(
        "gb18030" if charset == "gbk" else charset
    ).codec_info
    return found
