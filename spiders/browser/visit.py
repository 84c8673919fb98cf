"""The result of visiting one page. These are plain values, which need no Playwright."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field

from spiders.fetch.result import FailedFetch, HttpExchange

#: The most requests that one visit sends.
MAX_REQUESTS = 1000
#: In the rendered text, it ends the page's own lines. Those of its hash routes follow.
ROUTES_SEPARATOR = "\n\f\n"


class RenderedLink(BaseModel, frozen=True):
    """A link of the rendered page, or an address to which its scripts tried to go."""

    #: Absolute, with any fragment.
    url: str
    text: str
    nofollow: bool


class RenderedPage(BaseModel, frozen=True):
    """What a page showed. The page's scripts could change it, so it is validated."""

    title: str = Field(max_length=2_000)
    #: Each distinct line that was visible, before or after parts were opened.
    text: str = Field(max_length=2_000_000)
    #: The final DOM, in which to find embeds that this browser did not need, such as in `srcset`.
    html: str = Field(max_length=10_000_000)
    base_url: str
    links: tuple[RenderedLink, ...] = Field(max_length=10_000)


class RenderedRoute(BaseModel, frozen=True):
    """What a page showed after one of its links was followed without loading a new document."""

    url: str
    #: The lines that the page had not shown before.
    text: str = Field(max_length=2_000_000)
    #: Those that the page had not had before.
    links: tuple[RenderedLink, ...] = Field(max_length=10_000)


class VisitOutcome(StrEnum):
    """How a visit ended. Whatever it is, the exchanges until then are kept."""

    COMPLETE = "complete"
    #: The time limit came first. The page was still read, if it responded.
    TIMEOUT = "timeout"
    #: The tab or the browser crashed.
    CRASHED = "crashed"
    #: The URL gave no document to show, as a download does, or the page broke our scripts.
    FAILED = "failed"


@dataclass(frozen=True, slots=True, kw_only=True)
class PageVisit:
    """All that one visit fetched and saw. Its exchanges must be closed."""

    outcome: VisitOutcome
    #: The browser's error, for the log.
    detail: str
    #: Of GET and POST requests, in the order in which they ended. The page's own is not among them.
    exchanges: tuple[HttpExchange, ...]
    #: The page again, if it reloaded itself. It is among the exchanges.
    reloaded: HttpExchange | None
    #: A request failed because the crawler's own network or proxy was down.
    outage: FailedFetch | None
    #: The normalized URLs that the page asked for by GET or HEAD, whatever came of them.
    requested: tuple[str, ...]
    page: RenderedPage | None
    routes: tuple[RenderedRoute, ...]
    #: A JPEG of the top of the page, after its consent dialog.
    screenshot: bytes | None

    @property
    def links(self) -> list[RenderedLink]:
        """Those of the page and of its routes."""
        of_routes = [link for route in self.routes for link in route.links]
        return [*self.page.links, *of_routes] if self.page else []

    @property
    def text(self) -> str:
        """The text of the page and of its hash routes, which have no other URL in an archive."""
        if self.page is None:
            return ""
        routes = "\n".join(each.text for each in self.routes if each.text and "#" in each.url)
        return self.page.text + (routes and ROUTES_SEPARATOR + routes)
