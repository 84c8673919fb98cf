"""The values that a search returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from archiver.model.places import Place


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One version of a page. Its text is plain, never markup."""

    url: str
    #: The capture to open: the latest of `dates`, or the earliest when the oldest come first.
    timestamp: str
    title: str
    snippet: str
    #: Where the query's words are in the snippet, as (start, end) in characters.
    highlights: tuple[tuple[int, int], ...]
    score: float
    #: How many different contents the page has had, and when it was first and last seen.
    versions: int
    first: str
    last: str
    #: When this version was seen, within the dates and crawls asked for.
    dates: tuple[str, ...]
    #: The host name without `www.`, as `site:` takes it.
    site: str
    #: The real media type, whatever the server called it.
    mime: str
    #: Its short name, as `type:` takes it: html, pdf, word and so on.
    type: str
    language: str | None
    size: int
    digest: str
    sha256: str
    crawl: str
    #: Its coordinates, then the towns and countries that it names.
    places: tuple[Place, ...] = ()
    #: This is the last hit that the limit for each site allows, and the site has more.
    more_from_site: bool = False
    #: The words of a question that the page lacks. Such a hit follows all that have every word.
    missing_words: tuple[str, ...] = ()
    #: The parts of the score, which add up to it. Only when asked for.
    explanation: Mapping[str, float] | None = None

    def snippet_parts(self) -> Iterator[tuple[str, bool]]:
        """The snippet in pieces, each with whether it is highlighted."""
        done = 0
        for start, end in self.highlights:
            yield self.snippet[done:start], False
            yield self.snippet[start:end], True
            done = end
        yield self.snippet[done:], False


@dataclass(frozen=True, slots=True)
class FacetCount:
    """A value of a facet, with its count."""

    value: str
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Facets:
    """How many matching pages have each value: years in order, the others largest first."""

    years: tuple[FacetCount, ...] = ()
    sites: tuple[FacetCount, ...] = ()
    types: tuple[FacetCount, ...] = ()
    languages: tuple[FacetCount, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchResults:
    """One page of hits."""

    hits: tuple[Hit, ...] = ()
    #: The pages that match, before any limit for each site. Partial matches are not counted.
    total: int = 0
    #: False when `total` and the facets are estimated from a sample.
    exact: bool = True
    #: Whether hits follow these. Page by this, not by `total`.
    more: bool = False
    facets: Facets = field(default_factory=Facets)
    #: The query was past the limit of length, and only its beginning was searched.
    shortened: bool = False
    #: The date filters that name no dates, as typed. They were searched as words.
    invalid_dates: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TrendPoint:
    """The counts of one period of a trend."""

    #: 4, 6 or 8 digits.
    period: str
    #: All the pages seen in the period.
    total: int
    #: Those that match each of the trend's terms.
    pages: tuple[int, ...]

    @property
    def shares(self) -> tuple[float, ...]:
        return tuple(count / self.total for count in self.pages)


@dataclass(frozen=True, slots=True)
class Trend:
    """How many pages match each of several queries, period by period."""

    terms: tuple[str, ...]
    #: In order. A period in which no page was seen has no point.
    points: tuple[TrendPoint, ...]
    #: False when some count is estimated from a sample.
    exact: bool = True
