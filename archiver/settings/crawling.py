"""What belongs to the national web, and how it is crawled."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from archiver.model import dates
from archiver.settings.fetching import FetchSettings
from archiver.settings.section import Section, Texts, Words

Strategy = Literal[
    "breadth-first", "depth-first", "backlinks", "opic", "pagerank", "random", "focused"
]

_TIME = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_HOURS = re.compile(rf"\s*{_TIME}\s*[-–]\s*{_TIME}\s*")


def minutes_of(hours: str) -> tuple[int, int]:
    """`09:00-17:30` as the minutes of the day at which it begins and ends."""
    if not (found := _HOURS.fullmatch(hours)):
        raise ValueError('write the hours like "09:00-17:30"')
    first_hour, first_minute, last_hour, last_minute = map(int, found.groups())
    return first_hour * 60 + first_minute, last_hour * 60 + last_minute


def _check_hours(periods: tuple[str, ...]) -> tuple[str, ...]:
    for period in periods:
        minutes_of(period)
    return periods


def _check_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return patterns


def _check_date(date: str) -> str:
    dates.parse_period(date)
    return date


def _to_punycode(tlds: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(tld.strip(".").lower().encode("idna").decode() for tld in tlds)


def _to_language_codes(languages: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.split("[-_]", language.lower())[0] for language in languages)


Patterns = Annotated[Texts, AfterValidator(_check_patterns)]
Tlds = Annotated[Words, AfterValidator(_to_punycode)]


class ScopeSettings(Section):
    """What belongs to the national web."""

    tlds: Tlds = Field(
        (), description="The national top-level domains. Every site under them is in scope."
    )
    languages: Annotated[Words, AfterValidator(_to_language_codes)] = Field(
        (), description="The national languages, as ISO 639 codes."
    )
    generic_tlds: Tlds = Field(
        ("com", "net", "org", "tv"),
        description="TLDs under which a site is in scope if it is in a national language and a "
        "national page links to it. "
        '["*"] means any other TLD.',
    )
    direct_links_only: bool = Field(
        False,
        description="Under a generic TLD, keep only the pages that a national page links to, and "
        "not the rest of their sites.",
    )
    include: Patterns = Field(
        (),
        description="Regular expressions. If there are any, a link is followed only if one is "
        "found in its URL. Seeds and embeds are exempt.",
    )
    exclude: Patterns = Field(
        (), description="Regular expressions. A URL in which one is found is not fetched."
    )
    media_types: Words = Field(
        (),
        description="If there are any, only these media types are stored. Other pages are still "
        "read for their links.",
        examples=[["text/*", "application/pdf"]],
    )
    exclude_media_types: Words = Field(
        (), description="Media types that are not stored.", examples=[["video/*"]]
    )


class CrawlSettings(FetchSettings):
    """How sites are crawled."""

    min_delay: float = Field(1, ge=0, description="The minimum seconds between requests to a site.")
    delay_factor: float = Field(
        5,
        ge=0,
        description="The delay is the last fetch's duration times this, kept between min_delay "
        "and max_delay.",
    )
    max_delay: float = Field(
        30,
        ge=0,
        description="The maximum delay, unless Crawl-delay or Retry-After asks for more.",
    )
    max_wait: float = Field(
        3600,
        ge=0,
        description="A site whose Crawl-delay or Retry-After asks for more seconds than this, at "
        "once or over consecutive responses, is suspended, so that the crawl can end.",
    )
    retries: int = Field(2, ge=0, description="Retries after a transient failure.")
    max_failures: int = Field(
        20, ge=1, description="A site is abandoned after this many consecutive URLs fail."
    )
    unreachable_seconds: float = Field(
        600,
        gt=0,
        description="How long a site is not crawled after its robots.txt was unreachable. It is "
        "also the longest pause before the final retries at the end of a crawl.",
    )
    quiet_hours: Annotated[Texts, AfterValidator(_check_hours)] = Field(
        (),
        description="Hours of each day, in this machine's time zone, when no request is sent.",
        examples=[["09:00-17:30"]],
    )
    robots: Literal["obey", "ignore-for-embeds", "ignore"] = Field(
        "obey",
        description="A library with a legal-deposit mandate may set ignore-for-embeds or ignore. "
        "Each file's warcinfo record names the policy used.",
    )
    obey_rel_nofollow: bool = Field(
        False, description='Whether to skip links that are marked rel="nofollow".'
    )
    path_ascent: bool = Field(
        False, description="Whether to request the folders above each page, linked or not."
    )
    browser: Literal["auto", "always", "never"] = Field(
        "auto",
        description="Which pages are also loaded in Chromium. With auto, one page of each site "
        "that has scripts, and more if that shows that the site needs a browser.",
    )
    browser_sandbox: bool = Field(
        True, description="Whether Chromium runs in its sandbox, which cannot start as root."
    )
    browser_tabs: int = Field(
        2, ge=1, le=64, description="The maximum pages that a worker has in the browser at a time."
    )
    browser_timeout: float = Field(
        90, gt=0, description="The time limit for a page in the browser, in seconds."
    )
    max_browser_pages_per_site: int = Field(
        200,
        ge=1,
        description="With auto, the maximum pages of one site that are loaded in the browser. "
        "The rest are fetched plainly.",
    )
    order: Strategy = Field(
        "breadth-first",
        description="What is fetched first: breadth-first, depth-first, backlinks, opic, "
        "pagerank, random or focused.",
    )
    focus_words: Words = Field((), description="The words that the focused order looks for.")
    max_pages_per_site: int = Field(
        10_000, ge=1, description="The maximum pages from one site. Embeds do not count."
    )
    max_pages_per_domain: int = Field(
        200_000, ge=1, description="The maximum pages from all the sites of a registered domain."
    )
    max_sites_per_domain: int = Field(
        2000,
        ge=1,
        description="The maximum sites of a registered domain. It limits wildcard DNS names.",
    )
    blog_hosts: Tlds = Field(
        (),
        description="Domains whose subdomains are different people's sites, each with a budget of "
        "its own. The large hosts, and any named blog or blogs, are known already.",
        examples=[["pages.example.pt"]],
    )
    max_embeds_per_site: int = Field(
        200_000, ge=1, description="The maximum embeds, sitemaps and redirects from one site."
    )
    max_depth: int = Field(
        20,
        ge=0,
        description="The maximum links followed within a site, from a seed or from a page that "
        "another site links to. 0 follows none.",
    )
    max_embed_depth: int = Field(
        4, ge=0, le=100, description="How deep embeds may nest. 0 fetches none."
    )
    max_redirects: int = Field(10, ge=0, description="The maximum redirects in a row.")
    active_sites: int = Field(
        4000,
        ge=1,
        description="The maximum sites that a worker crawls at a time. The others wait their turn.",
    )
    lease_seconds: float = Field(
        60,
        gt=0,
        description="How long a worker with no heartbeat keeps its sites and its unstored files.",
    )
    spool: str = Field(
        "spool", min_length=1, description="The folder where files wait until they are stored."
    )
    max_spool_bytes: int = Field(
        20_000_000_000,
        ge=1,
        description="While the store is down or slow, the crawl continues until the spool holds "
        "this many bytes.",
    )
    warc_bytes: int = Field(1_000_000_000, ge=1, description="A WARC file is sealed at this size.")
    warc_seconds: float = Field(
        300,
        gt=0,
        description="A WARC file is sealed at this age, and then becomes visible to readers.",
    )
    compression_level: int = Field(
        5, ge=1, le=9, description="The gzip level: 1 is fastest, 9 smallest."
    )
    simulated_date: Annotated[str, AfterValidator(_check_date)] | None = Field(
        None,
        description="For demonstrations and tests: the crawl's clock starts at this date, and "
        "each file's warcinfo record says so.",
        examples=["2015-03-01"],
    )
