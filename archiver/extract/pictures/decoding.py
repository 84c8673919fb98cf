"""Decoding a picture: its size, embedded words and fingerprint, and its thumbnail.

Indexing calls `describe` in the converter process, which limits time and memory. `thumbnail` is
for the pictures that it has decoded there.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape

from PIL import ExifTags, Image, ImageOps, IptcImagePlugin

from archiver.extract import charset, sniffing
from archiver.extract.pictures import fingerprints, svg
from archiver.extract.places import coordinates

#: A larger picture is searched by its words, and has no fingerprint or thumbnail. A JPEG is
#: measured after its decoder has reduced it.
MAX_PIXELS = 30_000_000
THUMBNAIL_SIDE = 480

_MAX_METADATA = 2000
#: Pillow has many other decoders, and one of them runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "TIFF", "ICO")
_EXIF = ExifTags.Base
_EXIF_TEXTS = _EXIF.ImageDescription, _EXIF.Artist, _EXIF.Copyright
_EXIF_UTF16 = _EXIF.XPTitle, _EXIF.XPSubject, _EXIF.XPComment, _EXIF.XPKeywords, _EXIF.XPAuthor
#: Object name, keywords, by-line, city, state, country, headline, credit, copyright and caption.
_IPTC = (5, 25, 80, 90, 95, 101, 105, 110, 116, 120)
_PNG_TEXTS = ("Title", "Description", "Author", "Copyright", "Comment", "comment")
_XMP_NAMES = (
    r"dc:(?:title|description|subject|creator|rights)"
    r"|photoshop:(?:Headline|City|State|Country|Credit)|Iptc4xmpCore:Location"
)
_XMP = re.compile(rf'<({_XMP_NAMES})[^<>]*>(.{{0,4000}}?)</\1>|(?:{_XMP_NAMES})="([^"]*)"', re.S)
_ENCODER_COMMENT = re.compile(r"CREATOR: gd-|Created with|Lavc|File written by|Optimized by|LEAD ")


def describe(data: bytes) -> dict[str, str]:
    """`mime`, `width`, `height`, `metadata`, and the `fingerprint` of one that can be decoded.

    A photograph may have a `latitude` and a `longitude` too.
    """
    if sniffing.sniff(data, "") == sniffing.SVG:
        return svg.describe(data)
    with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
        width, height = picture.size
        # A JPEG from a camera with a preview in it is an MPO to Pillow.
        mime = "image/jpeg" if picture.format == "MPO" else picture.get_format_mimetype()
        found = {"mime": mime or "", "fingerprint": "", "metadata": ""}
        with suppress(OSError, ValueError, SyntaxError):
            found["fingerprint"] = fingerprints.of(_reduced(picture, 2 * fingerprints.SIDE))
        # Broken metadata is common, and raises errors of many kinds.
        with suppress(Exception):
            exif = Image.Image.getexif(picture)
            if picture.format != "TIFF" and exif.get(_EXIF.Orientation) in (5, 6, 7, 8):
                width, height = height, width
            texts = (" ".join(text.replace("\0", " ").split()) for text in _texts(picture, exif))
            kept = (text for text in texts if text and not _ENCODER_COMMENT.match(text))
            found["metadata"] = "; ".join(dict.fromkeys(kept))[:_MAX_METADATA]
        with suppress(Exception):
            gps = Image.Image.getexif(picture).get_ifd(ExifTags.IFD.GPSInfo)
            if point := coordinates.in_exif(gps):
                found |= {"latitude": str(point.latitude), "longitude": str(point.longitude)}
    return found | {"width": str(width), "height": str(height)}


def thumbnail(data: bytes) -> bytes:
    """A JPEG with none of the original's metadata."""
    output = io.BytesIO()
    with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
        _reduced(picture, THUMBNAIL_SIDE).save(output, "JPEG", quality=82)
    return output.getvalue()


def _reduced(picture: Image.Image, side: int) -> Image.Image:
    """Its first frame as a browser shows it on white, within a square of this side."""
    picture.draft(None, (side, side))
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError("The picture has too many pixels.")
    if picture.mode.startswith("I;16"):
        picture = picture.point(lambda value: value / 256)
    small = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    small.thumbnail((side, side))
    with suppress(Exception):
        ImageOps.exif_transpose(small, in_place=True)
    shown = Image.new("RGB", small.size, "white")
    shown.paste(small, mask=small if small.mode == "RGBA" else None)
    return shown


def _texts(picture: Image.Image, exif: Image.Exif) -> Iterator[str]:
    for tag in _EXIF_TEXTS:
        # Pillow reads these as Latin-1, and most programs write UTF-8.
        value = exif.get(tag, "")
        yield _decoded(value.encode("latin-1", "replace") if isinstance(value, str) else value)
    for tag in _EXIF_UTF16:
        yield bytes(exif.get(tag, b"")).decode("utf-16-le", "ignore")
    for name in _PNG_TEXTS:
        yield _decoded(picture.info.get(name, ""))
    for _, element, attribute in _XMP.findall(_decoded(picture.info.get("xmp", ""))[:100_000]):
        yield from map(unescape, re.split(r"<[^<>]*>", element or attribute))
    with suppress(OSError, SyntaxError):
        records = IptcImagePlugin.getiptcinfo(picture) or {}  # type: ignore[arg-type]
        for number in _IPTC:
            values = records.get((2, number)) or []
            yield from map(_decoded, values if isinstance(values, list) else [values])


def _decoded(value: str | bytes) -> str:
    return value if isinstance(value, str) else charset.decode(value, charset.real(value, None))
