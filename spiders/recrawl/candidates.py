"""Turns a refresh plan into a crawl plan. Each URL keeps the scope reason that it had before."""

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
    extent = _widest_scope_type(storage) if sites is None else _listed_scope_type(sites)
    scope = Scope(settings, extent)
    chosen = [fetch.known for fetch in plan.visits]
    seeds = SeedList(CandidateUrl(known.url, _scope_state_for(known, scope)) for known in chosen)
    # The address guard is off only for hosts that the operator named, now or as an earlier seed.
    named = [known.url for known in chosen if known.reason is ScopeReason.SEED]
    named += [seed.url for seed in sites or ()]
    seeds.private = {endpoint_of(url) for url in named if names_private_address(url)}
    return CrawlPlan(seeds=seeds, name=name, series=series, kind=CrawlKind.REFRESH, extent=extent)


def _widest_scope_type(storage: Storage) -> ScopeType:
    """The widest scope of any crawl, so that a refresh never widens the archive's scope."""
    crawls = [crawl for crawl in storage.crawls() if not crawl.kind.is_partial]
    used = {crawl.settings.get("extent", ScopeType.NATIONAL) for crawl in crawls}
    return next((extent for extent in ScopeType if extent in used), ScopeType.SITE)


def _listed_scope_type(sites: Sequence[Seed]) -> ScopeType:
    return (
        ScopeType.SITE
        if any(path_of(folder_of(seed)) == "/" for seed in sites)
        else ScopeType.FOLDER
    )


def _scope_state_for(known: KnownUrl, scope: Scope) -> ScopeState:
    needs_language_check = known.reason is ScopeReason.LINKED and scope.extent is ScopeType.NATIONAL
    if needs_language_check:
        return ScopeState(ScopeClaim.PLANNED | ScopeClaim.LINK | ScopeClaim.FROM_OWN_SITE, 0)
    is_inside = ScopeClaim.INSIDE in scope.zone(site(known.url))
    claims = ScopeClaim.PLANNED if is_inside else ScopeClaim.PLANNED | ScopeClaim.ROOT
    if known.reason is ScopeReason.SUPPORT:
        return ScopeState(claims | ScopeClaim.SITEMAP, 0, 1)
    return ScopeState(claims | ScopeClaim.LINK, 0)
