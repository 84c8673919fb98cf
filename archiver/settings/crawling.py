"""What belongs to the national web, and how it is crawled."""

from pydantic import Field

from archiver.settings.fetching import FetchSettings
from archiver.settings.section import Section, Words


class ScopeSettings(Section):
    """What belongs to the national web."""

    tlds: Words = Field((), description="The national top-level domains. All under them is kept.")
    languages: Words = Field((), description="The national languages, as ISO 639 codes.")
    generic_tlds: Words = Field(
        ("com", "net", "org", "tv"),
        description="Where a site in a national language is kept if a national page links to it. "
        '["*"] means any other TLD.',
    )


class CrawlSettings(FetchSettings):
    """How sites are crawled."""

    min_delay: float = Field(1, ge=0, description="The least seconds between requests to a site.")
    delay_factor: float = Field(
        5, ge=0, description="The delay is this times the last fetch's duration, within the bounds."
    )
    max_delay: float = Field(
        30, ge=0, description="The longest delay. A longer Crawl-delay or Retry-After wins."
    )
    max_pages_per_site: int = Field(10_000, ge=1, description="Embeds do not count.")
    max_depth: int = Field(20, ge=0, description="The most links between a seed and a page.")
    retries: int = Field(2, ge=0, description="Further tries after a passing failure.")
    lease_seconds: float = Field(
        60, gt=0, description="How long a silent worker keeps its sites and its unstored files."
    )
    simulated_date: str | None = Field(
        None,
        description="For demonstrations and tests: the crawl's clock starts at this date, and "
        "each file's warcinfo record says so.",
        examples=["2015-03-01"],
    )
