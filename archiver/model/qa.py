"""What QA found when it replayed a site's pages."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

#: A page that replays a smaller share of its words is flagged.
MIN_TEXT_MATCH = 0.9
#: The request header in which QA's browser sends its replay server's token.
TOKEN_HEADER = "X-Archiver-QA"


class MissingCause(StrEnum):
    """Why replay did not give a page a resource that it requested."""

    NOT_ARCHIVED = "not-archived"
    #: The archive holds only a temporary error, such as a 503.
    SERVER_ERROR = "server-error"
    #: It is in the catalog, but replay could not read its record.
    UNREADABLE = "unreadable"
    #: It is archived, but the page requested it from the live web, which replay forbids.
    NOT_REWRITTEN = "not-rewritten"
    #: The live site answered with an error such as 404, or its host did not exist.
    BROKEN_LIVE = "broken-live"
    ROBOTS = "robots"
    #: An exclusion, a media type setting or the address guard kept it out.
    EXCLUDED = "excluded"

    @property
    def is_loss(self) -> bool:
        """Whether the archive should have been able to show it."""
        return self.is_patchable or self is MissingCause.NOT_REWRITTEN

    @property
    def is_patchable(self) -> bool:
        return self in (
            MissingCause.NOT_ARCHIVED,
            MissingCause.SERVER_ERROR,
            MissingCause.UNREADABLE,
        )


@dataclass(frozen=True, slots=True)
class MissingResource:
    """A request that failed in replay."""

    url: str
    cause: MissingCause
    method: str = "GET"


@dataclass(frozen=True, slots=True, kw_only=True)
class PageCheck:
    """The result of replaying one capture."""

    url: str
    timestamp: str
    #: The share of the words seen at capture that replay shows.
    text_match: float
    #: Whether those words are from a browser's visit, and not from the archived HTML.
    rendered: bool = False
    #: How many distinct URLs loaded, with the page's own.
    loaded: int = 0
    missing: tuple[MissingResource, ...] = ()
    #: Why the page could not be read to its end, such as `timeout`.
    error: str | None = None

    @property
    def losses(self) -> list[MissingResource]:
        return [resource for resource in self.missing if resource.cause.is_loss]

    @property
    def score(self) -> float:
        """The text match, times the share of the needed resources that loaded."""
        return self.text_match * self.loaded / max(self.loaded + len(self.losses), 1)

    @property
    def is_flagged(self) -> bool:
        return bool(self.losses) or self.text_match < MIN_TEXT_MATCH


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteCheck:
    """The results for the sample of one site."""

    site: str
    #: The id of the run that made it.
    run: str
    checked: str
    pages: tuple[PageCheck, ...]

    @property
    def text_match(self) -> float:
        return fmean(page.text_match for page in self.pages)

    @property
    def score(self) -> float:
        return fmean(page.score for page in self.pages)

    @property
    def loaded(self) -> int:
        return sum(page.loaded for page in self.pages)

    @property
    def resources(self) -> list[MissingResource]:
        """Every request that failed, the losses first."""
        distinct = {resource for page in self.pages for resource in page.missing}
        return sorted(distinct, key=lambda each: (not each.cause.is_loss, each.url, each.method))

    @property
    def missing(self) -> list[str]:
        """The URLs that the archive should have been able to show."""
        return sorted({resource.url for page in self.pages for resource in page.losses})

    @property
    def example(self) -> str:
        """A missing URL, or else the worst page's."""
        return next(iter(self.missing), self.worst_page.url)

    @property
    def is_flagged(self) -> bool:
        return any(page.is_flagged for page in self.pages)

    @property
    def worst_page(self) -> PageCheck:
        return min(self.pages, key=lambda page: (not page.is_flagged, page.score))

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Sorts the worst sites first."""
        return not self.is_flagged, self.score, self.site

    def summary(self) -> dict[str, object]:
        """What `--json` writes."""
        return {
            "site": self.site,
            "flagged": self.is_flagged,
            "score": round(self.score, 3),
            "pages": len(self.pages),
            "text_match": round(self.text_match, 3),
            "missing": self.missing,
            "unavailable": {r.url: r.cause for r in self.resources if not r.cause.is_loss},
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class QaRun:
    """The latest run of QA over a whole crawl."""

    id: str
    sample: int
    sites: int
    is_finished: bool = False
