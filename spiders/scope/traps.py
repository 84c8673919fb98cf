"""Detects crawler traps: sites that generate URLs without end.

A page that is wrongly refused may be lost for good, so each rule waits for strong evidence. A trap
that is missed is still bounded by the budgets for depth, site and domain.
"""

import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar
from zlib import crc32

from archiver.extract.fingerprint import fingerprint
from archiver.model.crawl_log import Trap
from archiver.settings.fetching import FetchSettings
from spiders.scope.guesses import GuessBudget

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
    """The trap that a normalized URL alone shows, if any. `year` is the crawl's."""
    if len(url) > settings.max_url_length:
        return Trap.LONG_URL
    path, _, query = url[url.find("/", 8) :].partition("?")
    if path.count("/") > settings.max_segment_repeats and _has_repeated_segments(path, settings):
        return Trap.REPEATED_SEGMENTS
    if query and _has_excess_parameters(query, settings):
        return Trap.PARAMETERS
    path_and_query = f"{path}?{query}"
    if date := _DATE.search(path_and_query):
        url_year = int(date[date.lastindex or 0])
        is_ahead = url_year > year + _YEARS_AHEAD
        if (is_ahead or 100 <= url_year < _FIRST_YEAR) and _CALENDAR_WORD.search(path_and_query):
            return Trap.CALENDAR
        if is_ahead and _EVENT.search(path_and_query):
            return Trap.CALENDAR
    return None


def _has_repeated_segments(path: str, settings: FetchSettings) -> bool:
    if path.count("/") > _MAX_SEGMENTS:
        return True
    # Repositories file their items under paths like /00/00/00/00/12.
    names = [name for name in path.split("/") if name and not name.isdigit()]
    return _max_repeats(names) > settings.max_segment_repeats


def _has_excess_parameters(query: str, settings: FetchSettings) -> bool:
    pairs = [pair for pair in query.split("&") if pair]
    is_escaped_again = "amp;amp;amp;" in query or "%252525" in query
    repeats = _max_repeats(pairs) > settings.max_segment_repeats
    return is_escaped_again or repeats or len(pairs) > _MAX_PARAMETERS


def _max_repeats(items: list[str]) -> int:
    return 1 if len(set(items)) == len(items) else max(Counter(items).values())


_SOFT_404_PATHS = 10
_PATHS_TO_GIVE_UP = 100
_MAX_PATHS = 256
_MAX_RECENT = 32
_MAX_OUTLINES = 512
_VALUE_BITS = 2048
_COMBINATIONS_PER_VALUE = 5
#: Bytes by which clocks and tokens may make two copies of an error page differ in length.
_LENGTH_TOLERANCE = 200
_ROBOTS_CHECKSUM = crc32(b"/robots.txt")


@dataclass(slots=True)
class _TrapState:
    """A detector's saved state. It is stored as JSON, and is small for a site of any size."""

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
    """Detects the traps that show only in a site's earlier responses."""

    def __init__(self, settings: FetchSettings, state: dict[str, Any] | None = None) -> None:
        #: What the last page seen looked like, if it looked like part of a trap.
        self.trap: Trap | None = None
        self._settings = settings
        saved = dict(state or {})
        self.guesses = GuessBudget(**saved.pop("guesses", {}))
        self._state = _TrapState(**saved)

    def state(self) -> dict[str, Any]:
        return asdict(self._state) | {"guesses": asdict(self.guesses)}

    def refuses(self, url: str) -> Trap | None:
        """The trap that a page's URL belongs to, if any. Call it once, just before the fetch."""
        if self._serves_only_error_page():
            return Trap.SOFT_404
        path, _, query = url.partition("?")
        return Trap.PARAMETERS if query and self._only_recombines(path, query) else None

    def saw(self, url: str, via: str | None, sha256: str, content: bytes) -> bool:
        """Record a page with status 200, and return whether to follow its links."""
        self.trap = None
        paths = self._paths_with_this_body(url, sha256, content)
        if len(paths) >= _SOFT_404_PATHS or (len(paths) > 1 and _ROBOTS_CHECKSUM in paths):
            self.trap = Trap.SOFT_404
            # Copies of a real page may lead to different places. A copy that was itself found
            # on a copy leads only to more of them.
            return len(paths) < _MAX_PATHS and (via is None or crc32(_path(via)) not in paths)
        path_and_query = url[url.find("/", 8) :]
        if _DATE.search(path_and_query):
            self.trap = (
                Trap.CALENDAR
                if self._has_no_new_content(Trap.CALENDAR, _outline_checksum(content))
                else None
            )
        elif _TOKEN.search(path_and_query):
            outline = _outline_checksum(content, _TOKEN_IN_PAGE)
            self.trap = Trap.SESSION if self._has_no_new_content(Trap.SESSION, outline) else None
        return self.trap is None

    def _serves_only_error_page(self) -> bool:
        """Whether all but one page so far, and even robots.txt, gave the same body."""
        bodies = self._state.bodies
        return len(bodies) <= 2 and any(
            len(paths) >= _PATHS_TO_GIVE_UP and _ROBOTS_CHECKSUM in paths
            for paths in bodies.values()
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
        paths = self._state.bodies.pop(body, [])
        if len(paths) < _MAX_PATHS and (checksum := crc32(path)) not in paths:
            paths.append(checksum)
        _add_recent(self._state.bodies, body, paths)
        return paths

    def _as_error_page(self, path: bytes, content: bytes) -> str | None:
        """The fingerprint of the page served for robots.txt, if this is a copy of it.

        Clocks and tokens are ignored.
        """
        if crc32(path) == _ROBOTS_CHECKSUM:
            self._state.error_page = len(content), fingerprint(content.decode("latin-1"))
        length, known = self._state.error_page or (0, None)
        if known and abs(len(content) - length) <= _LENGTH_TOLERANCE:
            return known if fingerprint(content.decode("latin-1")) == known else None
        return None

    def _only_recombines(self, path: str, query: str) -> bool:
        """Whether the query is one too many combinations of known values.

        Articles each bring a new value; filters and sort orders combine the same few.
        """
        key = f"{crc32(path.encode()):x}"
        digits, combinations = self._state.queries.pop(key, ("0", 0))
        seen = known = int(digits, 16)
        for pair in query.split("&"):
            seen |= 1 << crc32(pair.encode()) % _VALUE_BITS
        values = seen.bit_count()
        # Once the bits fill up, new values look like known ones, so the rule no longer applies.
        is_recombined = seen == known and values < _VALUE_BITS // 2
        _add_recent(self._state.queries, key, (f"{seen:x}", combinations + is_recombined))
        limit = self._settings.max_query_combinations + _COMBINATIONS_PER_VALUE * values
        return is_recombined and combinations >= limit

    def _has_no_new_content(self, kind: Trap, outline: int) -> bool:
        """Whether too many pages in a row have had no new content."""
        state = self._state
        if outline in state.outlines:
            state.barren[kind] = state.barren.get(kind, 0) + 1
        else:
            state.outlines = [outline, *state.outlines[: _MAX_OUTLINES - 1]]
            state.barren[kind] = 0
        return state.barren[kind] >= self._settings.max_barren_pages


def _outline_checksum(content: bytes, noise: re.Pattern[bytes] | None = None) -> int:
    """A checksum that ignores numbers, except in the names of pictures and documents.

    Those are all that tells apart the pages of a daily cartoon, or of an official gazette.
    """
    files = b"".join(_PICTURE_OR_DOCUMENT.findall(content))
    rest = noise.sub(b"", content) if noise else content
    return crc32(rest.translate(None, b"0123456789") + files)


def _path(url: str) -> bytes:
    return url[url.find("/", 8) :].partition("?")[0].encode()


def _add_recent(recent: dict[str, T], key: str, value: T) -> None:
    recent[key] = value
    if len(recent) > _MAX_RECENT:
        del recent[next(iter(recent))]
