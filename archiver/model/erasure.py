"""The record of an erasure, and the URLs that erasures keep out of the archive."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from archiver.urls import KeyRange, Match, join_ranges, key_ranges


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """An order to destroy the captures that meet all of its conditions. It holds no content."""

    id: str
    reason: str
    author: str
    created: str
    url: str | None = None
    match: Match = Match.EXACT
    #: The crawl's name at the time, and the uids of that crawl and its patches.
    crawl: str | None = None
    crawl_uids: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    #: None until the last trace is gone. The next three are set with it.
    finished: str | None = None
    captures: int = 0
    files: int = 0
    #: The places known to hold a copy that the archive could not destroy.
    unreached: tuple[str, ...] = ()
    #: When the operator let crawls and imports bring it back.
    allowed: str | None = None
    allowed_by: str | None = None
    allowed_reason: str | None = None

    @property
    def keys(self) -> tuple[KeyRange, ...]:
        return key_ranges(self.url, self.match) if self.url else ()

    @property
    def is_whole_crawl(self) -> bool:
        return not (self.url or self.since or self.until)

    @property
    def bars_url(self) -> bool:
        """Whether it keeps out new captures too. One that names a crawl keeps out only its own."""
        return bool(self.url) and not (self.crawl or self.allowed)

    @property
    def conditions(self) -> tuple[object, ...]:
        return self.keys, self.crawl_uids, self.since, self.until


class ErasedUrls:
    """The URL keys and dates that some erasures name. False if there are none."""

    def __init__(self, erasures: Iterable[Erasure] = ()) -> None:
        self._named = [(keys, each) for each in erasures for keys in each.keys]
        self._ranges = join_ranges(keys for keys, _ in self._named)
        self._starts = [keys.low for keys in self._ranges]

    @classmethod
    def barred_by(cls, erasures: Iterable[Erasure]) -> "ErasedUrls":
        """What no crawl or import may add."""
        return cls(each for each in erasures if each.bars_url)

    def __bool__(self) -> bool:
        return bool(self._ranges)

    def has_key(self, urlkey: str) -> bool:
        """Whatever the date."""
        following = bisect_right(self._starts, urlkey)
        return following > 0 and urlkey in self._ranges[following - 1]

    def covers(self, urlkey: str, timestamp: str) -> bool:
        return self.has_key(urlkey) and any(
            urlkey in keys and (each.since or "") <= timestamp <= (each.until or timestamp)
            for keys, each in self._named
        )


def capture_number(url: str, timestamp: str) -> int:
    """Recognises an erased capture when it is imported again, without keeping its URL."""
    name = f"{timestamp} {url}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(name).digest()[:8]) >> 1
