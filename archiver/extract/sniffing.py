"""A body's real media type, sniffed from its first bytes."""

import re

from archiver.extract import charset

#: How many bytes `sniff` looks at.
SNIFF_BYTES = 2048

HTML = "text/html"
PLAIN = "text/plain"
XML = "application/xml"
PDF = "application/pdf"
RTF = "application/rtf"
GZIP = "application/gzip"
BINARY = "application/octet-stream"
#: Containers: which office format they hold, if any, shows only once they are opened.
ZIP = "application/zip"
OLE = "application/x-ole-storage"
RSS = "application/rss+xml"
ATOM = "application/atom+xml"
SITEMAP = "application/sitemap+xml"
SVG = "image/svg+xml"
XHTML = "application/xhtml+xml"

#: Content types that do not identify a format.
VAGUE = frozenset(
    {"", "unk", "unknown", "unknown/unknown", "application/unknown", "*/*", "no-type", BINARY}
)

_SIGNATURES = {
    PDF: rb"(?:\xef\xbb\xbf|\s)*+%PDF-\d",
    RTF: rb"\{\\rtf",
    ZIP: rb"PK\x03\x04",
    OLE: rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    GZIP: rb"\x1f\x8b\x08",
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavif",
    "image/x-icon": rb"\0\0\1\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "font/woff": rb"wOFF",
    "font/woff2": rb"wOF2",
    "audio/mpeg": rb"ID3[\2-\4]",
    "video/mp4": rb"....ftyp(?:mp4|iso|avc|dash)",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "application/postscript": rb"%!PS",
    "application/x-shockwave-flash": rb"[FC]WS[\1-\x1f]",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.S)
_SIGNATURE_TYPES = tuple(_SIGNATURES)
_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf|\s++|<\?[^>]*+>|<!--.*?-->)*+<(?:!doctype\s++)?(?:[\w-]++:)?([\w-]++)",
    re.I | re.S,
)
_BY_ROOT = {
    b"rss": RSS,
    b"rdf": RSS,
    b"feed": ATOM,
    b"urlset": SITEMAP,
    b"sitemapindex": SITEMAP,
    b"svg": SVG,
    **dict.fromkeys(b"html head body title meta frameset h1 div p table font center".split(), HTML),
    **dict.fromkeys(b"script style iframe a b br link".split(), HTML),
}
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")


def sniff(start: bytes, label: str) -> str:
    """The type that the bytes show; `label` where they do not contradict it."""
    start = start[:SNIFF_BYTES]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = charset.to_utf8(start, charset.declared(start) or charset.UTF8)
    if label == PDF and b"%PDF-" in start[:1024]:
        # PDF readers accept other bytes before the signature.
        return PDF
    if root := _ROOT.match(start):
        found = _BY_ROOT.get(root[1].lower())
        if found == HTML and label == XHTML:
            return label
        if found and not (found == SVG and label == HTML):
            return found
    if signature := _SIGNATURE.match(start):
        return _SIGNATURE_TYPES[(signature.lastindex or 1) - 1]
    if len(_CONTROL.findall(start)) > len(start) // 50:
        return BINARY if label in VAGUE or label.startswith("text/") else label
    if start and (label in VAGUE or label in (PDF, "application/msword")):
        return XML if root else PLAIN
    return label or BINARY
