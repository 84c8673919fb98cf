"""Curated collections: their description, seeds and schedule."""

import re
import secrets
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.crawl import Crawl, check_name
from archiver.model.sizes import parse_size
from archiver.urls import without_www

MAX_SEEDS = 10_000
MAX_SUBJECTS = 50
MAX_LINE = 300
MAX_NOTE = 2000
MAX_DESCRIPTION = 10_000

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_INDEX_PAGE = re.compile(r"(?:index|default)\.\w+$", re.I)


class SeedScope(StrEnum):
    """How much a seed takes, besides what its pages embed. The narrowest comes first."""

    PAGE = "page"
    FOLDER = "folder"
    SITE = "site"
    DOMAIN = "domain"

    @classmethod
    def implied_by(cls, url: str) -> "SeedScope":
        """An article or a profile must not bring in all of a newspaper or a social network."""
        path, _, query = url[url.find("/", 8) :].partition("?")
        path = _INDEX_PAGE.sub("", path)
        if query or not path.endswith("/"):
            return cls.PAGE
        return cls.SITE if path == "/" else cls.FOLDER


@dataclass(frozen=True, kw_only=True)
class CuratedSeed:
    """One of a collection's seeds."""

    #: Normalized, and with no password.
    url: str
    #: It was written with no scheme, so a crawl tries each.
    bare: bool = False
    scope: SeedScope = SeedScope.SITE
    #: What the portal calls it, in place of its page's own title.
    label: str = ""
    #: For staff only.
    note: str = ""

    def __post_init__(self) -> None:
        _check_length("A seed's label", self.label, MAX_LINE)
        _check_length("A seed's note", self.note, MAX_NOTE)


@dataclass(frozen=True, kw_only=True)
class CuratedCollection:
    """A named list of seeds. Its captures are those of the crawls in its series."""

    name: str
    #: The names of series and crawls are public, so this one does not repeat `name`.
    series: str
    created: str

    # Dublin Core elements.
    title: str
    description: str = ""
    subjects: tuple[str, ...] = ()
    creator: str = ""
    coverage: str = ""
    rights: str = ""

    # The schedule, and the limits of each crawl, as typed. Empty for none.
    every: str = ""
    until: str = ""
    max_pages: int | None = None
    max_bytes: str = ""
    max_time: str = ""

    #: When it was published. None while it is not.
    published: str | None = None
    #: Whether its page on the portal offers its WACZ file.
    download: bool = False
    deleted: bool = False
    seeds: tuple[CuratedSeed, ...] = ()

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise UsageError(
                f"{self.name!r} cannot name a collection, since the name is part of its address. "
                "Use up to 60 letters, digits and hyphens, such as elections-2026."
            )
        check_name(self.series, "series")
        for name in ("title", "creator", "coverage"):
            _check_length(f"The {name}", getattr(self, name), MAX_LINE)
        _check_length("The description", self.description, MAX_DESCRIPTION)
        _check_length("The rights statement", self.rights, MAX_NOTE)
        for subject in self.subjects:
            _check_length("A subject", subject, MAX_LINE)
        if len(self.subjects) > MAX_SUBJECTS:
            raise UsageError(f"A collection takes at most {MAX_SUBJECTS} subjects.")
        check_seed_count(len(self.seeds))
        for text, parse in (
            (self.every, dates.parse_duration),
            (self.until, dates.parse_period),
            (self.max_bytes, parse_size),
            (self.max_time, dates.parse_duration),
        ):
            if text:
                parse(text)

    @classmethod
    def new(cls, name: str) -> "CuratedCollection":
        series = f"sites-{secrets.token_hex(3)}"
        return cls(name=name, title=name, series=series, created=dates.now())

    @cached_property
    def is_scheduled(self) -> bool:
        is_over = bool(self.until) and dates.parse_period(self.until).last < dates.now()
        return bool(self.every and self.seeds) and not is_over

    def crawls(self, every: Sequence[Crawl]) -> list[Crawl]:
        """Its crawls and their patches, in the order of `every`."""
        own = {crawl.uid for crawl in every if crawl.series == self.series}
        return [crawl for crawl in every if crawl.uid in own or crawl.patch_of in own]

    def seed(self, url: str) -> CuratedSeed:
        """The seed that is a spelling of this normalized URL."""
        key = seed_key(url)
        if found := next((seed for seed in self.seeds if seed_key(seed.url) == key), None):
            return found
        raise NotArchived(f"The collection {self.name} has no seed {url}.")

    def without(self, urls: Iterable[str]) -> "CuratedCollection":
        gone = {self.seed(url) for url in urls}
        return replace(self, seeds=tuple(seed for seed in self.seeds if seed not in gone))


def seed_key(url: str) -> str:
    """The same for a normalized URL with either scheme, and with or without `www.`."""
    host, _, rest = url.partition("://")[2].partition("/")
    return f"{without_www(host)}/{rest}"


def collection_name(typed: str) -> str:
    """`Eleições 2026` as `eleicoes-2026`."""
    letters = unicodedata.normalize("NFKD", typed.casefold())
    return "-".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def paragraphs(typed: str) -> str:
    """Typed text with plain line ends, and with no control characters."""
    lines = unicodedata.normalize("NFC", typed).splitlines()
    return _CONTROL.sub(" ", "\n".join(lines)).strip()


def one_line(typed: str) -> str:
    return " ".join(paragraphs(typed).split())


def check_seed_count(count: int) -> None:
    if count > MAX_SEEDS:
        raise UsageError(
            f"A collection takes at most {MAX_SEEDS:,} seeds. Nothing was changed. "
            "Split it, or give a longer list to: archiver crawl"
        )


def _check_length(what: str, text: str, most: int) -> None:
    if len(text) > most:
        raise UsageError(f"{what} is too long: it takes {most:,} characters.")
