"""The media types that only the indexer tells apart, from a body's first bytes."""

import re

from archiver.extract import charset, sniffing

POSTSCRIPT = "application/postscript"
LATEX = "application/x-tex"
TAR, BZIP2, XZ = "application/x-tar", "application/x-bzip2", "application/x-xz"
ARCHIVES = (sniffing.ZIP, sniffing.GZIP, TAR, BZIP2, XZ)
VTT, SRT, SSA, TTML = "text/vtt", "application/x-subrip", "text/x-ssa", "application/ttml+xml"
SUBTITLES = (VTT, SRT, SSA, TTML)
HLS, DASH = "application/vnd.apple.mpegurl", "application/dash+xml"
MP3, AAC, MP4, QUICKTIME = "audio/mpeg", "audio/aac", "video/mp4", "video/quicktime"
OGG, WEBM, MATROSKA = "audio/ogg", "video/webm", "video/x-matroska"
ASF, AVI = "video/x-ms-wmv", "video/x-msvideo"

#: A container has the type of its usual content until its tracks have been read.
_RECORDINGS = {
    MP3: rb"ID3[\2-\4]",
    "audio/flac": rb"fLaC",
    "audio/wav": rb"RIFF....WAVE",
    "audio/aiff": rb"FORM....AIF[FC]",
    "audio/midi": rb"MThd\0\0\0\x06",
    OGG: rb"OggS\0",
    QUICKTIME: rb"....ftypqt|\0...(?:moov|mdat|wide)",
    MP4: rb"....ftyp(?:mp4|iso|avc|dash|M4[ABV]|3g|f4v|MSNV|mmp4)",
    MATROSKA: rb"\x1a\x45\xdf\xa3.{0,40}matroska",
    WEBM: rb"\x1a\x45\xdf\xa3",
    ASF: rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    AVI: rb"RIFF....AVI ",
    "video/x-flv": rb"FLV\x01",
    "video/mpeg": rb"\0\0\x01[\xba\xb3]",
    "application/vnd.rn-realmedia": rb"\.RMF\0",
    "audio/x-pn-realaudio": rb"\.ra\xfd",
}
RECORDINGS = frozenset({*_RECORDINGS, AAC})

_SPACE = rb"(?:\xef\xbb\xbf)?\s*+"
_SIGNATURES = _RECORDINGS | {
    POSTSCRIPT: rb"\x04?%!|\xc5\xd0\xd3\xc6|\x1b%-12345X.*?\n%!",
    BZIP2: rb"BZh[1-9]1AY&SY",
    XZ: rb"\xfd7zXZ\0",
    TAR: rb".{257}ustar[ \0]",
    VTT: _SPACE + rb"WEBVTT\b",
    SRT: _SPACE + rb"\d++\s++\d++:\d\d:\d\d[,.]\d++ *+-->",
    SSA: _SPACE + rb"\[Script Info\]",
    HLS: _SPACE + rb"#EXTM3U.*?#EXT-X-",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.S)
_TYPES = tuple(_SIGNATURES)
#: With no tag before it, only a frame's header shows these, and that is too short to be sure.
_FRAMES = {AAC: re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), MP3: re.compile(rb"\0*+\xff[\xe2-\xfd]")}
_LATEX = re.compile(
    rb"^[ \t]*+\\(?:document(?:class|style)|usepackage|begin\{document|chapter|section)\b", re.M
)
_XML_ROOT = re.compile(
    _SPACE + rb"(?:\s++|<\?[^>]*+>|<!--(?:[^-]++|-(?!->))*+-->)*+<(?:\w++:)?(tt|MPD)[\s>]"
)
_LATEX_LABELS = ("text/x-tex", "application/x-latex", "text/x-latex", LATEX)
_CERTAIN = {sniffing.XHTML, sniffing.RSS, sniffing.ATOM, sniffing.SITEMAP, sniffing.SVG}


def detect(start: bytes, label: str) -> str:
    """Like `sniffing.sniff`, with more types."""
    start = start[: sniffing.SNIFF_BYTES]
    sniffed = sniffing.sniff(start, label)
    if sniffed in _CERTAIN or (sniffed == sniffing.HTML and start.startswith(b"<")):
        return sniffed
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = charset.to_utf8(start, charset.declared(start) or charset.UTF8)
    if (signature := _SIGNATURE.match(start)) and sniffed != sniffing.PDF:
        found = _TYPES[(signature.lastindex or 1) - 1]
        # A LaTeX file may start with `%!TEX`.
        if found != POSTSCRIPT or start[2:].lstrip()[:3].upper() != b"TEX":
            return found
    if root := _XML_ROOT.match(start):
        return TTML if root[1] == b"tt" else DASH
    if sniffed == sniffing.BINARY or label.startswith("audio/"):
        return next((mime for mime, frame in _FRAMES.items() if frame.match(start)), sniffed)
    if sniffed in _LATEX_LABELS or (sniffed == sniffing.PLAIN and _LATEX.search(start)):
        return LATEX
    return sniffing.XML if sniffed == sniffing.PLAIN and start.startswith(b"<?xml") else sniffed


def is_recording(start: bytes, mime: str) -> bool:
    """Whether the bytes bear out a type of audio or video, which may be a mere label."""
    signatures = (_SIGNATURE, *_FRAMES.values())
    return mime in RECORDINGS and any(each.match(start) for each in signatures)


def is_xml(mime: str) -> bool:
    return mime.endswith(("/xml", "+xml")) and mime not in _CERTAIN
