"""One content at one URL, with every time that it was seen: the unit that the index holds."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from archiver import urls
from archiver.access import Gate
from archiver.search.visibility import ALWAYS, Window

_WWW = re.compile(r"www\d*\.(?=.+\.)")
#: At most this much of a score goes to being recent, so that of equal versions the latest wins.
_RECENCY = 0.02
_RECENCY_DAYS = (1990 * 372, 2060 * 372)


class Sighting(NamedTuple):
    timestamp: str
    url: str
    crawl: str
    series: str
    digest: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    urlkey: str
    sha256: str
    title: str
    mime: str
    language: str | None
    #: Its language's stemmer; the national language's, if the text is too short to judge.
    stemming: str
    size: int
    #: Oldest first.
    sightings: tuple[Sighting, ...]
    #: The shares by which the page's PageRank and persistence raise its score.
    pagerank: float
    persistence: float

    @classmethod
    def decode(cls, record: str) -> "Version":
        values = json.loads(record)
        return cls(**values | {"sightings": tuple(map(Sighting._make, values["sightings"]))})

    def encode(self) -> str:
        return json.dumps({name: getattr(self, name) for name in self.__slots__})

    @property
    def site(self) -> str:
        return site_name(self.sightings[-1].url)

    @property
    def priors(self) -> dict[str, float]:
        t = self.sightings[-1].timestamp
        day = int(t[:4]) * 372 + int(t[4:6]) * 31 + int(t[6:8]) + int(t[8:10]) / 24
        start, end = _RECENCY_DAYS
        recency = _RECENCY * min(max((day - start) / (end - start), 0), 1)
        return {"pagerank": self.pagerank, "persistence": self.persistence, "recency": recency}

    def seen(self, gate: Gate, window: Window = ALWAYS) -> list[Sighting]:
        """The sightings in a window that the gate does not hide."""
        return [
            each
            for each in self.sightings
            if window.holds(each.timestamp, each.crawl, each.series)
            and not gate.hides(self.urlkey, each.timestamp, self.sha256)
        ]


def site_name(url: str) -> str:
    host = urls.site(url)
    return host[found.end() :] if (found := _WWW.match(host)) else host


def language_number(code: str | None) -> int:
    """A short code as a number from which `language_code` reads it back."""
    return int.from_bytes((code or "").encode("ascii", "replace")[:7])


def language_code(number: int) -> str:
    return number.to_bytes(7).lstrip(b"\0").decode()


def passages(stored: str) -> list[str]:
    """The text, the description and the menus, from the field that stores all three."""
    return stored.rsplit("\0", 2)
