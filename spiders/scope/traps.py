"""Rules against sites that make up URLs without end. Nothing here touches the network.

A page that is wrongly refused may be gone for good, so each rule waits for strong evidence. What
slips through is still bounded by the budgets for depth, site and domain.
"""

import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar
from zlib import crc32

from archiver.extract.fingerprint import fingerprint
from archiver.model.crawl_log import Trap
from archiver.settings.fetching import FetchSettings

T = TypeVar("T")

_MAX_SEGMENTS = 30
_MAX_PARAMETERS = 50
_YEARS_AHEAD, _FIRST_YEAR = 3, 1990
_CALENDAR_WORD = re.compile(r"[ck]alend|agenda|\bcal\b|\b(?:month|m[eê]s)=", re.I)
#: It counts only for the future: an event before the web is more likely a page of history.
_EVENT = re.compile(r"event[os]*\b", re.I)
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DATE = re.compile(
    rf"[/=]([12]\d\d\d)[-/]{_MONTH}(?![\w.])|[/=]\d\d?-\d\d?-([12]\d\d\d)\b"
    r"|(?:year|ano|\by)[=/:](\d{1,4})\b|\b(?:date|data|day|dia|month)=([12]\d\d\d)[01]\d",
    re.I | re.ASCII,
)
_TOKEN = re.compile(r"[=/](?=[a-z-]*\d)(?:[0-9a-z]{16,}|[0-9a-f-]{36})(?:[&/;]|$)", re.I)
_TOKEN_IN_PAGE = re.compile(rb"[0-9A-Za-z-]{16,}")
#: With no query, which may be there only to defeat caches.
_PICTURE_OR_DOCUMENT = re.compile(
    rb"""=["']?([^\s"'<>=?]{1,300}\.(?:jpe?g|png|gif|webp|avif|pdf|mp[34]))\b""", re.I
)


def url_trap(url: str, settings: FetchSettings, year: int) -> Trap | None:
    """What can be told from a normal URL alone. `year` is the crawl's."""
    if len(url) > settings.max_url_length:
        return Trap.LONG_URL
    path, _, query = url[url.find("/", 8) :].partition("?")
    if path.count("/") > settings.max_segment_repeats and _repeats(path, settings):
        return Trap.REPEATED_SEGMENTS
    if query and _piles_up(query, settings):
        return Trap.PARAMETERS
    place = f"{path}?{query}"
    if date := _DATE.search(place):
        shown = int(date[date.lastindex or 0])
        is_ahead = shown > year + _YEARS_AHEAD
        if (is_ahead or 100 <= shown < _FIRST_YEAR) and _CALENDAR_WORD.search(place):
            return Trap.CALENDAR
        if is_ahead and _EVENT.search(place):
            return Trap.CALENDAR
    return None


def _repeats(path: str, settings: FetchSettings) -> bool:
    if path.count("/") > _MAX_SEGMENTS:
        return True
    # Repositories file their items under paths like /00/00/00/00/12.
    names = [name for name in path.split("/") if name and not name.isdigit()]
    return _most_repeats(names) > settings.max_segment_repeats


def _piles_up(query: str, settings: FetchSettings) -> bool:
    pairs = [pair for pair in query.split("&") if pair]
    is_escaped_again = "amp;amp;amp;" in query or "%252525" in query
    repeats = _most_repeats(pairs) > settings.max_segment_repeats
    return is_escaped_again or repeats or len(pairs) > _MAX_PARAMETERS


def _most_repeats(items: list[str]) -> int:
    return 1 if len(set(items)) == len(items) else max(Counter(items).values())


_PATHS_OF_A_SOFT_404 = 10
_PATHS_TO_GIVE_UP = 100
_MAX_PATHS = 256
_RECENT = 32
_MAX_OUTLINES = 512
_VALUE_BITS = 2048
_COMBINATIONS_FOR_A_VALUE = 5
#: Bytes by which clocks and tokens may make two copies of an error page differ in length.
_SLACK = 200
_ROBOTS = crc32(b"/robots.txt")


@dataclass(slots=True)
class _TrapState:
    """Plain JSON, and small whatever the site's size."""

    #: For each recent body, the checksums of the paths that gave it.
    bodies: dict[str, list[int]] = field(default_factory=dict)
    #: For each recent path, a bit for each `name=value` seen, in hex; and the recombinations.
    queries: dict[str, tuple[str, int]] = field(default_factory=dict)
    #: The checksums of pages with their numbers and tokens taken out.
    outlines: list[int] = field(default_factory=list)
    #: For calendars and for sessions, how many pages in a row showed nothing new.
    barren: dict[str, int] = field(default_factory=dict)
    #: The length and fingerprint of the web page that came in place of robots.txt.
    error_page: tuple[int, str] | None = None


class TrapDetector:
    """What can only be told from a site's earlier answers."""

    def __init__(self, settings: FetchSettings, state: dict[str, Any] | None = None) -> None:
        #: What the last page seen looked like, if it looked like part of a trap.
        self.trap: Trap | None = None
        self._settings = settings
        self._memory = _TrapState(**state or {})

    def state(self) -> dict[str, Any]:
        return asdict(self._memory)

    def refuses(self, url: str) -> Trap | None:
        """Ask once for each page, just before fetching it."""
        if self._has_nothing_else():
            return Trap.SOFT_404
        path, _, query = url.partition("?")
        return Trap.PARAMETERS if query and self._only_recombines(path, query) else None

    def saw(self, url: str, via: str | None, sha256: str, content: bytes) -> bool:
        """Learn from a page that answered 200, and say whether its links are worth following."""
        self.trap = None
        paths = self._paths_with_this_body(url, sha256, content)
        if len(paths) >= _PATHS_OF_A_SOFT_404 or (len(paths) > 1 and _ROBOTS in paths):
            self.trap = Trap.SOFT_404
            # Copies of a real page may lead to different places. A copy that was itself found
            # on a copy leads only to more of them.
            return len(paths) < _MAX_PATHS and (via is None or crc32(_path(via)) not in paths)
        place = url[url.find("/", 8) :]
        if _DATE.search(place):
            self.trap = Trap.CALENDAR if self._is_barren(Trap.CALENDAR, _outline(content)) else None
        elif _TOKEN.search(place):
            outline = _outline(content, _TOKEN_IN_PAGE)
            self.trap = Trap.SESSION if self._is_barren(Trap.SESSION, outline) else None
        return self.trap is None

    def _has_nothing_else(self) -> bool:
        """Whether all but one page so far, and even robots.txt, gave the same body."""
        bodies = self._memory.bodies
        return len(bodies) <= 2 and any(
            len(paths) >= _PATHS_TO_GIVE_UP and _ROBOTS in paths for paths in bodies.values()
        )

    def _paths_with_this_body(self, url: str, sha256: str, content: bytes) -> list[int]:
        path = _path(url)
        # An error page often quotes the path that it could not find.
        # The first search only saves time: slashes are everywhere in HTML.
        is_quoted = len(path) > 3 and path[1:] in content and path in content
        content = content.replace(path, b"") if is_quoted else content
        body = self._as_error_page(path, content) or (
            f"{crc32(content):x}" if is_quoted else sha256[:12]
        )
        paths = self._memory.bodies.pop(body, [])
        if len(paths) < _MAX_PATHS and (checksum := crc32(path)) not in paths:
            paths.append(checksum)
        _remember(self._memory.bodies, body, paths)
        return paths

    def _as_error_page(self, path: bytes, content: bytes) -> str | None:
        """Its fingerprint, if it is what robots.txt gave but for a clock or a token."""
        if crc32(path) == _ROBOTS:
            self._memory.error_page = len(content), fingerprint(content.decode("latin-1"))
        length, known = self._memory.error_page or (0, None)
        if known and abs(len(content) - length) <= _SLACK:
            return known if fingerprint(content.decode("latin-1")) == known else None
        return None

    def _only_recombines(self, path: str, query: str) -> bool:
        """Articles each bring a new value; filters and sort orders combine the same few."""
        key = f"{crc32(path.encode()):x}"
        digits, combinations = self._memory.queries.pop(key, ("0", 0))
        seen = known = int(digits, 16)
        for pair in query.split("&"):
            seen |= 1 << crc32(pair.encode()) % _VALUE_BITS
        values = seen.bit_count()
        # Once the bits fill up, new values pass for known ones, and the rule stands aside.
        is_recombined = seen == known and values < _VALUE_BITS // 2
        _remember(self._memory.queries, key, (f"{seen:x}", combinations + is_recombined))
        most = self._settings.max_query_combinations + _COMBINATIONS_FOR_A_VALUE * values
        return is_recombined and combinations >= most

    def _is_barren(self, kind: Trap, outline: int) -> bool:
        memory = self._memory
        if outline in memory.outlines:
            memory.barren[kind] = memory.barren.get(kind, 0) + 1
        else:
            memory.outlines = [outline, *memory.outlines[: _MAX_OUTLINES - 1]]
            memory.barren[kind] = 0
        return memory.barren[kind] >= self._settings.max_barren_pages


def _outline(content: bytes, noise: re.Pattern[bytes] | None = None) -> int:
    """A checksum that ignores numbers, except in the names of pictures and documents.

    Those are all that tells apart the pages of a daily cartoon, or of an official gazette.
    """
    files = b"".join(_PICTURE_OR_DOCUMENT.findall(content))
    rest = noise.sub(b"", content) if noise else content
    return crc32(rest.translate(None, b"0123456789") + files)


def _path(url: str) -> bytes:
    return url[url.find("/", 8) :].partition("?")[0].encode()


def _remember(recent: dict[str, T], key: str, value: T) -> None:
    recent[key] = value
    if len(recent) > _RECENT:
        del recent[next(iter(recent))]
