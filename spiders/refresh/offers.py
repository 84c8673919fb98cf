"""A refresh's plan, as the crawler takes it. Each URL carries the standing that it had before."""

from collections.abc import Sequence

from archiver.archive import Archive
from archiver.capture import Reason
from archiver.crawls import CrawlKind
from archiver.urls import site
from spiders.claims import Claim, Offer, Standing
from spiders.download.guard import names_private_address
from spiders.plan import Plan, SeedList, endpoint_of
from spiders.refresh.history import Known
from spiders.refresh.plan import RefreshPlan, folder_of
from spiders.scope import Extent, Scope, path_of
from spiders.seeds import Seed


def crawl_plan(
    archive: Archive,
    plan: RefreshPlan,
    sites: Sequence[Seed] | None,
    name: str | None,
    series: str | None,
) -> Plan:
    extent = _widest_extent(archive) if sites is None else _listed_extent(sites)
    scope = Scope(archive.settings, extent)
    chosen = [visit.known for visit in plan.visits]
    seeds = SeedList(Offer(known.url, _standing(known, scope)) for known in chosen)
    # The guard is lifted only where the operator named the place, now or as an earlier seed.
    named = [known.url for known in chosen if known.reason is Reason.SEED]
    named += [seed.url for seed in sites or ()]
    seeds.private = {endpoint_of(url) for url in named if names_private_address(url)}
    return Plan(seeds=seeds, name=name, series=series, kind=CrawlKind.REFRESH, extent=extent)


def _widest_extent(archive: Archive) -> Extent:
    """An archive of single sites must not turn into a national one by being refreshed."""
    crawls = [crawl for crawl in archive.crawls() if crawl.kind is not CrawlKind.REFRESH]
    used = {crawl.settings.get("extent", Extent.NATIONAL) for crawl in crawls}
    return next((extent for extent in Extent if extent in used), Extent.SITE)


def _listed_extent(sites: Sequence[Seed]) -> Extent:
    return Extent.SITE if any(path_of(folder_of(seed)) == "/" for seed in sites) else Extent.FOLDER


def _standing(known: Known, scope: Scope) -> Standing:
    is_judged = known.reason is Reason.LINKED and scope.extent is Extent.NATIONAL
    if is_judged:
        return Standing(Claim.PLANNED | Claim.LINK | Claim.FROM_OWN_SITE, 0)
    is_inside = Claim.INSIDE in scope.zone(site(known.url))
    claims = Claim.PLANNED if is_inside else Claim.PLANNED | Claim.ROOT
    if known.reason is Reason.SUPPORT:
        return Standing(claims | Claim.SITEMAP, 0, 1)
    return Standing(claims | Claim.LINK, 0)
