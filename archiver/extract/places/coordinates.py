"""The coordinates in a page's markup, in its links to maps, and in a photograph's EXIF."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from archiver.extract.links import Link
from archiver.model.places import Point

#: The first so many of a page are kept.
MAX_POINTS = 50

_NUMBER = r"([-+]?[0-9]{1,3}(?:\.[0-9]+)?)(?![0-9.])"
_PAIR = rf"{_NUMBER}[,;][ +]*{_NUMBER}"
_META_PAIR = re.compile(rf"\s*{_NUMBER}\s*[,; ]\s*{_NUMBER}")
_META_PREFIXES = "place:location:", "og:", "geo."
_GEO_URI = re.compile(rf"geo:(?:0,0\?q=)?{_PAIR}", re.I)
_MAP_SITE = re.compile(
    r"(?:https?:)?//(?:[\w-]+\.)*(?:google(?:\.\w{2,3}){1,2}/maps|maps\.google\.|maps\.apple\.com/"
    r"|openstreetmap\.org/|osm\.org/|bing\.com/maps|waze\.com/)",
    re.I,
)
#: A marker comes before the centre of the view.
_IN_MAP_LINK = [
    re.compile(pattern)
    for pattern in (
        rf"!3d{_NUMBER}!4d{_NUMBER}",
        rf"[?&]mlat={_NUMBER}&mlon={_NUMBER}",
        rf"[?&](?:q|query|destination|daddr|marker|coordinate)=(?:loc:)?{_PAIR}",
        rf"/(?:place|search)/{_PAIR}",
        rf"(?:[?&](?:ll|center)=|/@){_PAIR}",
        rf"#map=[0-9]+/{_NUMBER}/{_NUMBER}",
        rf"[?&]lat={_NUMBER}&lon={_NUMBER}",
        rf"[?&]cp={_NUMBER}~{_NUMBER}",
    )
]
#: An embedded Google map has the longitude first.
_EMBEDDED_MAP = re.compile(rf"!2d{_NUMBER}!3d{_NUMBER}")
_GPS_LATITUDE, _GPS_LONGITUDE = 2, 4


def declared(html: bytes, meta: Iterable[tuple[str, str]]) -> list[Link]:
    """The points in a page's meta tags, JSON-LD and microdata, as `geo:` links (RFC 5870)."""
    pairs = list(_in_meta(dict(meta)))
    if b"latitude" in html:
        pairs += _in_structured_data(html)
    points = list(dict.fromkeys(filter(None, (_point(*pair) for pair in pairs))))
    return [Link(f"geo:{p.latitude:.5f},{p.longitude:.5f}") for p in points[:MAX_POINTS]]


def in_links(hrefs: Iterable[str]) -> list[Point]:
    """The points in `geo:` links, and in links to the common map services."""
    likely = (h for h in hrefs if "map" in h or "geo:" in h or "osm." in h or "waze." in h)
    return list(dict.fromkeys(filter(None, map(_in_link, likely))))[:MAX_POINTS]


def in_exif(gps: Mapping[int, Any]) -> Point | None:
    """`gps` is a photograph's GPS directory. The tag before each angle gives its hemisphere."""
    angles = []
    try:
        for tag in (_GPS_LATITUDE, _GPS_LONGITUDE):
            degrees, minutes, seconds = map(float, gps[tag])
            sign = -1 if gps[tag - 1][:1].upper() in ("S", "W") else 1
            angles.append(sign * (degrees + minutes / 60 + seconds / 3600))
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return _point(*angles)


def _in_link(href: str) -> Point | None:
    if found := _GEO_URI.match(href := unquote(href.strip())):
        return _point(*found.groups())
    if not _MAP_SITE.match(href):
        return None
    if found := next(filter(None, (pattern.search(href) for pattern in _IN_MAP_LINK)), None):
        return _point(*found.groups())
    found = _EMBEDDED_MAP.search(href)
    return _point(found[2], found[1]) if found else None


def _in_meta(meta: Mapping[str, str]) -> Iterator[tuple[object, object]]:
    for name in ("geo.position", "icbm"):
        if name in meta and (found := _META_PAIR.match(meta[name])):
            yield found[1], found[2]
    for prefix in _META_PREFIXES:
        if latitude := meta.get(f"{prefix}latitude"):
            yield latitude, meta.get(f"{prefix}longitude")


def _in_structured_data(html: bytes) -> list[tuple[object, object]]:
    pairs: list[tuple[object, object]] = []

    def note(item: dict[str, Any]) -> None:
        if "latitude" in item:
            pairs.append((item["latitude"], item.get("longitude")))

    tree = LexborHTMLParser(html)
    for script in tree.css('script[type*="ld+json"]'):
        with suppress(ValueError, RecursionError):
            json.loads(script.text(), object_hook=note, strict=False)
    latitudes, longitudes = (
        [
            node.attributes.get("content") or node.text(deep=False)
            for node in tree.css(f'[itemprop="{name}"], .geo .{name}, .h-geo .p-{name}')
        ]
        for name in ("latitude", "longitude")
    )
    if len(latitudes) == len(longitudes):
        pairs += zip(latitudes, longitudes, strict=True)
    return pairs


def _point(latitude: object, longitude: object) -> Point | None:
    """0,0 is what a program writes when it has no position."""
    try:
        point = Point(*(round(float(str(n).replace(",", ".")), 5) for n in (latitude, longitude)))
    except ValueError:
        return None
    return point if point.is_valid and any(point) else None
