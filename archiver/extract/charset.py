"""Charsets: the one that a browser would use, and the one that the bytes are really in.

Names are those of the WHATWG Encoding Standard, in lower case.
"""

import codecs
import re

import webencodings

UTF8 = "utf-8"
WESTERN = "windows-1252"

# Browsers also obey a declaration that comes long after the 1,024 bytes of the standard's prescan.
_PRESCAN_BYTES = (1024, 32_768)
_MARKS = (
    (codecs.BOM_UTF8, UTF8),
    (codecs.BOM_UTF16_LE, "utf-16le"),
    (codecs.BOM_UTF16_BE, "utf-16be"),
)
_ATTRIBUTE = rb"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_TAG = re.compile(
    rb"<!(?=--).*?(?:-->|\Z)"
    rb"|<(?P<name>meta(?=[\s/])|/?[a-z][^\s>]*+)(?P<attributes>(?>%s)*)[\s/]*+(?P<end>>?)"
    rb"|<[!/?][^>]*+" % _ATTRIBUTE,
    re.S,
)
_IN_CONTENT = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""")
_AT_THE_START = re.compile(rb"""(?:\s*<\?xml[^>]{0,200}?encoding\s*=\s*|@charset )["']([\w:.-]+)""")
# Python leaves five bytes of windows-1252 undefined, where browsers give control characters.
WESTERN_TABLE = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))


def canonical(label: str | bytes | None) -> str | None:
    """The standard's name for a label such as `latin1`; None if browsers do not know it."""
    if isinstance(label, bytes):
        label = label.decode("latin-1")
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    return str(encoding.name) if encoding and encoding.name != "replacement" else None


def declared(body: bytes, header: str | None = None, *, html: bool = True) -> str | None:
    """What the byte-order mark says, else the Content-Type header, else the body itself."""
    for mark, marked in _MARKS:
        if body.startswith(mark):
            return marked
    if name := canonical(header):
        return name
    name = _from_meta(body) if html else None
    if name is None and (start := _AT_THE_START.match(body)):
        name = canonical(start[1])
    # A declaration that could be read as ASCII cannot be in UTF-16.
    return {"utf-16le": UTF8, "utf-16be": UTF8, "x-user-defined": WESTERN}.get(name or "", name)


def _from_meta(body: bytes) -> str | None:
    for length in _PRESCAN_BYTES:
        start = body[:length].lower()
        if b"charset" not in start:
            continue
        for tag in _TAG.finditer(start):
            is_meta = tag["name"] == b"meta" and tag["end"]
            if is_meta and (name := _of_meta(tag["attributes"])):
                return name
    return None


def _of_meta(written: bytes) -> str | None:
    attributes = {
        name: value[1:-1] if value.startswith((b'"', b"'")) else value
        for name, value in reversed(_ATTRIBUTES.findall(written))
    }
    if b"charset" in attributes:
        return canonical(attributes[b"charset"])
    found = _IN_CONTENT.search(attributes.get(b"content", b""))
    if found and attributes.get(b"http-equiv") == b"content-type":
        return canonical(found[1] or found[2] or found[3])
    return None


def real(body: bytes, label: str | None) -> str:
    """The charset that the bytes are in: `label`, unless they plainly contradict it."""
    if label in ("utf-16le", "utf-16be") and (b"\0" in body or body[:1] in b"\xff\xfe"):
        return label
    if body.isascii():
        return WESTERN if label in (None, "utf-16le", "utf-16be") else label
    if _is_utf8(body):
        return UTF8
    if label in (None, UTF8, "utf-16le", "utf-16be"):
        from archiver.extract.legacy import guess

        return guess(body)
    return label


def _is_utf8(body: bytes) -> bool:
    """Text in another charset is almost never valid UTF-8. A few stray bytes are forgiven."""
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
