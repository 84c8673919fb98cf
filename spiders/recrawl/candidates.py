"""A refresh's plan, as the crawler takes it. Each URL carries the standing that it had before."""

from collections.abc import Sequence

from archiver.model.capture import ScopeReason
from archiver.model.crawl import CrawlKind
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.urls import site
from spiders.fetch.guard import names_private_address
from spiders.frontier.plan import CrawlPlan, SeedList, endpoint_of
from spiders.recrawl.history import KnownUrl
from spiders.recrawl.plan import RefreshPlan, folder_of
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState
from spiders.scope.rules import Scope, ScopeType, path_of
from spiders.seeds.lists import Seed


def crawl_plan(
    storage: Storage,
    settings: Settings,
    plan: RefreshPlan,
    sites: Sequence[Seed] | None,
    name: str | None,
    series: str | None,
) -> CrawlPlan:
    extent = _widest_extent(storage) if sites is None else _listed_extent(sites)
    scope = Scope(settings, extent)
    chosen = [visit.known for visit in plan.visits]
    seeds = SeedList(CandidateUrl(known.url, _standing(known, scope)) for known in chosen)
    # The guard is lifted only where the operator named the place, now or as an earlier seed.
    named = [known.url for known in chosen if known.reason is ScopeReason.SEED]
    named += [seed.url for seed in sites or ()]
    seeds.private = {endpoint_of(url) for url in named if names_private_address(url)}
    return CrawlPlan(seeds=seeds, name=name, series=series, kind=CrawlKind.REFRESH, extent=extent)


def _widest_extent(storage: Storage) -> ScopeType:
    """An archive of single sites must not turn into a national one by being refreshed."""
    crawls = [crawl for crawl in storage.crawls() if crawl.kind is not CrawlKind.REFRESH]
    used = {crawl.settings.get("extent", ScopeType.NATIONAL) for crawl in crawls}
    return next((extent for extent in ScopeType if extent in used), ScopeType.SITE)


def _listed_extent(sites: Sequence[Seed]) -> ScopeType:
    return (
        ScopeType.SITE
        if any(path_of(folder_of(seed)) == "/" for seed in sites)
        else ScopeType.FOLDER
    )


def _standing(known: KnownUrl, scope: Scope) -> ScopeState:
    is_judged = known.reason is ScopeReason.LINKED and scope.extent is ScopeType.NATIONAL
    if is_judged:
        return ScopeState(ScopeClaim.PLANNED | ScopeClaim.LINK | ScopeClaim.FROM_OWN_SITE, 0)
    is_inside = ScopeClaim.INSIDE in scope.zone(site(known.url))
    claims = ScopeClaim.PLANNED if is_inside else ScopeClaim.PLANNED | ScopeClaim.ROOT
    if known.reason is ScopeReason.SUPPORT:
        return ScopeState(claims | ScopeClaim.SITEMAP, 0, 1)
    return ScopeState(claims | ScopeClaim.LINK, 0)
