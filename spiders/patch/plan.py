"""Choosing the URLs of a patch, each with the scope state that it had in the crawl."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from archiver.extract.links import LinkKind
from archiver.model.capture import ScopeReason
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.crawl_log import LogEntry
from archiver.model.qa import SiteCheck
from archiver.urls import site
from spiders.frontier.plan import CrawlPlan, SeedList
from spiders.frontier.previous_captures import PreviousCapture
from spiders.patch.history import CrawlHistory
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState
from spiders.scope.rules import FetchRole, ScopeType, same_site

_MAX_REDIRECTS = 20
_EMBED_HOPS = {kind.hop for kind in LinkKind if kind.is_embed}


def from_qa(history: CrawlHistory, checks: Iterable[SiteCheck]) -> Iterator[CandidateUrl]:
    for page in (page for check in checks for page in check.pages):
        for resource in (each for each in page.missing if each.cause.is_patchable):
            if resource.method == "GET" and resource.url != page.url:
                state = _embed_state(resource.url, page.url)
                yield CandidateUrl(resource.url, state, page.url, LinkKind.EMBED.hop)
            else:
                # Only the live page's own scripts may POST, so the page is visited again.
                yield _page_again(history, page.url)


def from_failures(history: CrawlHistory) -> Iterator[CandidateUrl]:
    for entry in history.failures():
        yield CandidateUrl(entry.url, _state_of(history, entry), entry.via, entry.hop)


def patch_plan(
    history: CrawlHistory, candidates: Sequence[CandidateUrl], every: Iterable[Crawl]
) -> CrawlPlan:
    crawl, taken = history.crawl, {each.name for each in every}
    names = (f"{crawl.name[:180]}-patch-{number}" for number in count(1))
    seeds = SeedList(candidates)
    seeds.private = history.private_seeds(candidate.url for candidate in candidates)
    return CrawlPlan(
        seeds=seeds,
        name=next(name for name in names if name not in taken),
        kind=CrawlKind.PATCH,
        extent=_extent(crawl),
        patch_of=crawl.uid,
    )


class PatchState:
    """Decides which of the URLs that a patch discovers it fetches."""

    def __init__(self, history: CrawlHistory, failed: Iterable[CandidateUrl]) -> None:
        self._history = history
        # The pages that a bounded or interrupted crawl lacks are still in its own queue.
        is_complete = history.crawl.state is CrawlState.COMPLETE
        pages = (each for each in failed if not each.scope_state.has(ScopeClaim.EMBED))
        self._sites = {_bare_site(page.url) for page in pages} if is_complete else set()

    def earlier(self, url: str) -> PreviousCapture | None:
        """A patch makes no conditional request."""
        return None

    def wants(self, url: str, role: FetchRole) -> bool:
        if role is FetchRole.EMBED:
            return not self._history.has_capture(url)
        return _bare_site(url) in self._sites and not self._history.entries(url)


def _bare_site(url: str) -> str:
    return site(url).removeprefix("www.")


def _extent(crawl: Crawl) -> ScopeType:
    return ScopeType(crawl.settings.get("extent", ScopeType.SITE))


def _embed_state(url: str, page: str | None) -> ScopeState:
    own = ScopeClaim.OWN_EMBED if page and same_site(url, page) else ScopeClaim.NONE
    return ScopeState(ScopeClaim.PLANNED | ScopeClaim.EMBED | own, 0, 1)


def _page_again(history: CrawlHistory, url: str) -> CandidateUrl:
    if entry := _answer(history, url):
        return CandidateUrl(url, _state_of(history, entry), entry.via, entry.hop)
    return CandidateUrl(url, ScopeState(ScopeClaim.PLANNED | ScopeClaim.LINK | ScopeClaim.ROOT, 0))


def _state_of(history: CrawlHistory, entry: LogEntry) -> ScopeState:
    link, depth = _before_redirects(history, entry), entry.depth or 0
    if link.hop in _EMBED_HOPS:
        return _embed_state(entry.url, link.via)
    if link.hop == LinkKind.SITEMAP.hop:
        return ScopeState(ScopeClaim.PLANNED | ScopeClaim.SITEMAP, depth, 1)
    claims = ScopeClaim.PLANNED | ScopeClaim.LINK | history.wider_claim(entry.url)
    if entry.via is None and history.crawl.kind is CrawlKind.CRAWL:
        return ScopeState(claims | ScopeClaim.SEED, 0)
    if _extent(history.crawl) is not ScopeType.NATIONAL or _is_on_seed_site(history, entry):
        return ScopeState(claims | ScopeClaim.ROOT, depth)
    # Outside the national TLDs, the page's language decides again.
    is_own = entry.via is not None and same_site(entry.url, entry.via)
    return ScopeState(
        claims | (ScopeClaim.FROM_OWN_SITE if is_own else ScopeClaim.FROM_CORE), depth
    )


def _before_redirects(history: CrawlHistory, entry: LogEntry) -> LogEntry:
    """The entry of the URL that was linked to, and that led to this one."""
    for _ in range(_MAX_REDIRECTS):
        if entry.hop != LinkKind.REFRESH.hop or not (source := _answer(history, entry.via)):
            break
        entry = source
    return entry


def _is_on_seed_site(history: CrawlHistory, entry: LogEntry) -> bool:
    source = _answer(history, entry.via)
    if source is None or source.reason != ScopeReason.SEED:
        return False
    return entry.hop == LinkKind.REFRESH.hop or same_site(source.url, entry.url)


def _answer(history: CrawlHistory, url: str | None) -> LogEntry | None:
    logged = history.entries(url) if url else []
    return next((each for each in reversed(logged) if each.url == url and each.status), None)
