"""One content at one URL, with every time that it was seen: the unit that the index holds."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from archiver import urls
from archiver.access import Gate
from archiver.search import fields, media
from archiver.search.fields import YEARS, Entry, Field
from archiver.search.visibility import ALWAYS, Window
from archiver.search.words import analyzer

_WWW = re.compile(r"www\d*\.(?=.+\.)")
_AUTHORITY = re.compile(r"[^/]*//[^/?#]*")
#: Fills an empty field. In a field's average length Tantivy would count it as 0, making every real
#: one seem long, and OpenSearch would leave it out. No word is spelled so.
_BLANK = "- " * 6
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Wording:
    """All that a version is found by, beside its title and its URL."""

    text: str
    menus: str
    headings: str
    meta: str
    #: The texts of links to it.
    anchors: list[str]
    #: The labels of the keys that it links to, with spaces between.
    links: str


def site_name(url: str) -> str:
    host = urls.site(url)
    return host[found.end() :] if (found := _WWW.match(host)) else host


def language_number(code: str | None) -> int:
    """A short code as a number from which `language_code` reads it back."""
    return int.from_bytes((code or "").encode("ascii", "replace")[:7])


def language_code(number: int) -> str:
    return number.to_bytes(7).lstrip(b"\0").decode()


def entry(version: Version, wording: Wording, stamp: int) -> Entry:
    page, site = fields.number(version.urlkey), version.site
    times = [each.timestamp for each in version.sightings]
    years = {int(time[:4]) for time in times}
    seen = {fields.crawl_label(each.crawl) + each.timestamp for each in version.sightings}
    seen |= {fields.series_label(each.series) + each.timestamp for each in version.sightings}
    return {
        **_terms(version, wording),
        Field.VERSION: fields.version_label(version.urlkey, version.sha256),
        Field.CONTENT: fields.content_label(version.sha256),
        Field.KEY: version.urlkey.encode().hex(),
        Field.UNDER: " ".join(fields.beginnings(version.urlkey)),
        Field.SITE_NAME: site,
        Field.MIME: version.mime,
        Field.LINKS: wording.links,
        Field.SEEN: " ".join(seen),
        Field.DAYS: " ".join({time[:8] for time in times}),
        Field.LOTS: " ".join(fields.lots(page)),
        Field.STAMP: stamp,
        Field.PAGE: page,
        Field.SITE: fields.number(site),
        Field.TYPE: media.NAMES.index(media.short_name(version.mime)),
        Field.LANGUAGE: language_number(version.language),
        Field.DATES: list(map(int, dict.fromkeys(times))),
        Field.FIRST: int(times[0]),
        Field.LAST: int(times[-1]),
        Field.YEARS: sum(1 << year - YEARS.start for year in years if year in YEARS),
        Field.PRIOR: 1 + sum(version.priors.values()),
        Field.RECORD: version.encode(),
        Field.TEXT: f"{wording.text}\0{wording.meta}\0{wording.menus}",
    }


def passages(stored: str) -> list[str]:
    """The text, the description and the menus, from the field that stores all three."""
    return stored.rsplit("\0", 2)


def _terms(version: Version, wording: Wording) -> Entry:
    terms = analyzer(version.stemming).terms
    title, text, meta, menus = map(
        terms, (version.title, wording.text, wording.meta, wording.menus)
    )
    headings, anchors = terms(wording.headings), list(map(terms, wording.anchors))
    host, path = map(terms, _address(version))
    anchor_stems = " ".join(anchor.stems for anchor in anchors)
    # Fifty links that say the same should not outweigh the text twice over.
    beside = {*anchor_stems.split(), *meta.stems.split(), *host.stems.split(), *path.stems.split()}
    return {
        Field.BODY: " ".join((title.stems, text.stems, *beside)),
        Field.MENUS: menus.stems or _BLANK,
        Field.TITLE: title.stems or _BLANK,
        Field.HEADINGS: headings.stems or _BLANK,
        Field.META: meta.stems or _BLANK,
        Field.ANCHORS: anchor_stems or _BLANK,
        Field.HOST: host.stems,
        Field.PATH: path.stems or _BLANK,
        Field.WORDS: [each.folded for each in (title, text, meta, menus, *anchors) if each.folded],
        Field.TITLE_WORDS: title.folded or _BLANK,
        Field.URL_WORDS: f"{host.folded} {path.folded}",
        # Not the anchors': they are other pages' words, which a rule may come to hide.
        Field.FORMS: f"{title.forms} {text.forms} {meta.forms} {menus.forms}",
        Field.WHOLE_TITLE: fields.label(" ".join(title.folded.split())),
        Field.STEMMER: version.stemming,
    }


def _address(version: Version) -> tuple[str, str]:
    """The host and the rest of the URL, as a reader would spell them."""
    host, rest = version.site, _AUTHORITY.sub("", version.sightings[-1].url, 1)
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    path = unquote(rest)
    if "\ufffd" in path:
        path = unquote(rest, "cp1252")
    return host.replace(".", " "), path.replace("/", " ")
