"""The result of parsing a fetch, which the item carries to the frontier."""

from typing import NamedTuple

from pipelines.items import FetchItem
from spiders.fetch.result import Fetch, HttpExchange
from spiders.parse.outlinks import Outlinks
from spiders.scheduler.robots_cache import RobotsResponse
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ScopeState, UrlKind


class VisitResult(NamedTuple):
    """What the frontier and the scheduler learn from the other exchanges of a page's visit."""

    #: Those that are stored.
    embeds: list["ParseResult"]
    #: Those whose servers asked the crawl to slow down.
    busy: list[HttpExchange]
    needs_browser: bool


class ParseResult(NamedTuple):
    """What the frontier and the scheduler learn from one fetch."""

    request: CrawlRequest
    fetch: Fetch
    #: The claims that decided its scope.
    scope_state: ScopeState
    found: UrlKind
    #: It is to be tried again.
    retry: bool
    target: str | None = None
    outlinks: Outlinks | None = None
    robots_response: RobotsResponse | None = None
    visit: VisitResult | None = None


ParsedItem = FetchItem[ParseResult]
