"""The links of an HLS playlist (RFC 8216) that one whole rendition needs."""

import re
from urllib.parse import parse_qsl, urlsplit

from archiver.extract.links import MAX_LIVE_SEGMENTS, MAX_SEGMENTS, Link, LinkKind

_ATTRIBUTE = re.compile(r"""(?<![\w-])([A-Z0-9-]++)=(?:"([^"]*+)"|([^,]*+))""")
_VARIABLE = re.compile(r"\{\$([\w-]{1,100})\}")
_MAX_LINE, _MAX_LINES = 8192, 200_000
#: Variables can make a short playlist very long.
_MAX_EXPANDED = 20_000_000
_GROUPS = ("AUDIO", "VIDEO", "SUBTITLES")
_WITH_MEDIA = ("#EXT-X-MEDIA:", "#EXT-X-MAP:", "#EXT-X-I-FRAME-STREAM-INF:")


def links(playlist: str, url: str) -> list[Link]:
    lines = _lines(playlist, url)
    if any(line.startswith("#EXT-X-STREAM-INF:") for line in lines):
        found = _of_master(lines)
    else:
        found = _of_media(lines)
    return [link for link in found if "{$" not in link.url]


def every_uri(playlist: str) -> list[str]:
    """Those of all renditions and segments, and not only of the ones that a crawl takes."""
    uris = (
        _attributes(line).get("URI") if line.startswith(_WITH_MEDIA) else line
        for line in _lines(playlist, "")
    )
    return list(dict.fromkeys(uri for uri in uris if uri and uri[0] != "#"))


def _lines(playlist: str, url: str) -> list[str]:
    """The lines that are not empty, with variables replaced by their values."""
    query, variables, lines = dict(parse_qsl(urlsplit(url).query)), dict[str, str](), []
    size = 0
    for line in filter(None, map(str.strip, playlist.split("\n", _MAX_LINES))):
        if len(line) > _MAX_LINE:
            continue
        if line.startswith("#EXT-X-DEFINE:"):
            values = _attributes(line)
            if name := values.get("NAME"):
                variables[name] = values.get("VALUE", "")
            elif (name := values.get("QUERYPARAM", "")) in query:
                variables[name] = query[name]
            continue
        if variables and (size := size + len(line)) < _MAX_EXPANDED:
            line = _VARIABLE.sub(lambda m: variables.get(m[1], m[0]), line, count=8)
            size += len(line)
        lines.append(line)
    return lines


def _of_master(lines: list[str]) -> list[Link]:
    """The variant with the highest bandwidth, which is the one that pywb replays."""
    variants, media, found = [], [], []
    variant = None
    for line in lines:
        if line.startswith("#EXT-X-STREAM-INF:"):
            variant = _attributes(line)
        elif line.startswith("#EXT-X-MEDIA:"):
            media.append(_attributes(line))
        elif line.startswith(("#EXT-X-SESSION-KEY:", "#EXT-X-SESSION-DATA:")):
            found.append(Link(_attributes(line).get("URI", ""), LinkKind.SEGMENT))
        elif variant is not None and line[0] != "#":
            variants.append(variant | {"URI": line})
            variant = None
    if not variants:
        return []
    best = max(variants, key=_bandwidth)
    groups = {(kind, best[kind]) for kind in _GROUPS if kind in best}
    tracks = [best, *(m for m in media if (m.get("TYPE"), m.get("GROUP-ID")) in groups)]
    return [Link(track.get("URI", ""), LinkKind.TRACK) for track in tracks] + found


def _of_media(lines: list[str]) -> list[Link]:
    # Each segment, after the keys and the initialization segment that it needs.
    segments: list[tuple[str, ...]] = []
    needed: dict[str, str] = {}
    is_gap = False
    for line in lines:
        if line.startswith(("#EXT-X-KEY:", "#EXT-X-MAP:")):
            values = _attributes(line)
            is_plain_key = values.get("KEYFORMAT", "identity") == "identity"
            if is_plain_key:
                needed[line.partition(":")[0]] = values.get("URI", "")
        elif line == "#EXT-X-GAP":
            is_gap = True
        elif line[0] != "#":
            segments += [] if is_gap else [(*needed.values(), line)]
            is_gap = False
    # A player joins a live stream at its end. Only HLS has the target duration, not a plain M3U.
    has_end = "#EXT-X-ENDLIST" in lines or "#EXT-X-PLAYLIST-TYPE:VOD" in lines
    is_hls = any(line.startswith("#EXT-X-TARGETDURATION") for line in lines)
    is_live = is_hls and not has_end
    kept = segments[-MAX_LIVE_SEGMENTS:] if is_live else segments[:MAX_SEGMENTS]
    kind = LinkKind.SEGMENT if is_hls else LinkKind.EMBED
    return [Link(url, kind) for url in dict.fromkeys(url for urls in kept for url in urls)]


def _attributes(line: str) -> dict[str, str]:
    return {
        name: quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(line.partition(":")[2])
    }


def _bandwidth(variant: dict[str, str]) -> int:
    digits = re.match(r"[0-9]{1,18}", variant.get("BANDWIDTH", ""))
    return int(digits[0]) if digits else 0
