"""Hubs and authorities for a query: Kleinberg's HITS on its best pages and their neighbours."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from archiver.search.backends import fields
from archiver.search.backends.clauses import Clause, OneOf, both, either, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch
from archiver.search.query.request import SortOrder
from archiver.search.query.version import PageVersion
from archiver.search.ranking import ordering
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.texts import TextReader

#: The most results, pages that link to them, and pages that they link to. All are read from the
#: store, for their links.
PAGES_OF_EACH_KIND = 50
_PAGES_PER_SITE = 5
_LINK_TARGETS = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class RankedPage:
    """A page in a query's link graph, with its hub and authority scores."""

    url: str
    timestamp: str
    title: str
    #: It matches the query. Otherwise it links to such a page, or is linked from one.
    is_result: bool
    hub: float
    authority: float


@dataclass(frozen=True, slots=True)
class QueryGraph:
    """A query's pages and their neighbours, with the links between different sites."""

    pages: tuple[RankedPage, ...] = ()
    #: The URLs of each link's source and target.
    links: tuple[tuple[str, str], ...] = ()
    #: The pages whose links are left out, because the store did not give them in time.
    unread: int = 0

    @property
    def hubs(self) -> list[RankedPage]:
        return sorted((page for page in self.pages if page.hub), key=lambda page: -page.hub)

    @property
    def authorities(self) -> list[RankedPage]:
        scored = (page for page in self.pages if page.authority)
        return sorted(scored, key=lambda page: -page.authority)


def query_graph(plan: QueryPlan, reader: TextReader) -> QueryGraph:
    """Every page is visible, and is taken in a version within the query's dates."""
    per_site = None if plan.is_single_site else _PAGES_PER_SITE
    best = ordering.best_pages(plan, SortOrder.RELEVANCE, PAGES_OF_EACH_KIND, per_site)
    if not (results := _load(plan, best)):
        return QueryGraph()
    targets = reader.links(results)
    neighbours = _linked_from(plan, results, targets)
    neighbours += _linking_to(plan, results, known=[*results, *neighbours])
    versions, targets = [*results, *neighbours], [*targets, *reader.links(neighbours)]
    number = {version.urlkey: n for n, version in enumerate(versions)}
    # Links within a site are mostly its menus, and say nothing of a page's authority.
    links = [
        (source, number[key])
        for source, keys in enumerate(targets)
        for key in sorted(number.keys() & (keys or ()))
        if versions[number[key]].site != versions[source].site
    ]
    shown = [v.visible_captures(plan.visible.access_filter, plan.window)[-1] for v in versions]
    pages = (
        RankedPage(
            url=shown[n].url,
            timestamp=shown[n].timestamp,
            title=versions[n].title,
            is_result=n < len(results),
            hub=hub,
            authority=authority,
        )
        for n, (hub, authority) in enumerate(_scores(len(versions), links))
    )
    by_url = tuple((shown[source].url, shown[target].url) for source, target in links)
    return QueryGraph(tuple(pages), by_url, targets.count(None))


def _linked_from(
    plan: QueryPlan, results: list[PageVersion], targets: Sequence[Collection[str] | None]
) -> list[PageVersion]:
    """The pages that most results of other sites link to."""
    inlinks = Counter(
        fields.number(key)
        for version, keys in zip(results, targets, strict=True)
        for key in sorted(keys or ())
        if _host(key) != _host(version.urlkey)
    )
    wanted = [page for page, _ in inlinks.most_common(_LINK_TARGETS)]
    found = _visible(plan, one_of(IndexField.PAGE, wanted), results, len(wanted))
    found.sort(key=lambda match: -inlinks[match.page])
    return _load(plan, found[:PAGES_OF_EACH_KIND])


def _linking_to(
    plan: QueryPlan, results: list[PageVersion], known: list[PageVersion]
) -> list[PageVersion]:
    """Pages that link to a result on another site, those that link to most sites first."""
    by_site: dict[str, list[str]] = {}
    for version in results:
        by_site.setdefault(version.site, []).append(fields.label(version.urlkey))
    linking = (
        both(
            OneOf(IndexField.LINKS, labels, weight=1),
            without(OneOf(IndexField.SITE, [fields.number(site)])),
        )
        for site, labels in by_site.items()
    )
    return _load(plan, _visible(plan, either(*linking), known, PAGES_OF_EACH_KIND))


def _visible(
    plan: QueryPlan, clause: Clause, known: list[PageVersion], most: int
) -> list[EngineMatch]:
    others = without(one_of(IndexField.PAGE, [fields.number(v.urlkey) for v in known]))
    matches = plan.snapshot.ranked(both(clause, others, plan.visible.during(plan.window)), 1000)
    return list(islice(ordering.each_page_once(matches), most))


def _load(plan: QueryPlan, matches: Sequence[EngineMatch]) -> list[PageVersion]:
    loaded = plan.snapshot.load(matches) if matches else ()
    versions = (PageVersion.decode(record) for record, _ in loaded)
    return [v for v in versions if v.visible_captures(plan.visible.access_filter, plan.window)]


def _host(urlkey: str) -> str:
    return urlkey.partition(")")[0]


def _scores(count: int, links: list[tuple[int, int]]) -> list[tuple[float, float]]:
    # Imported here, since SciPy takes long to load and no other query needs it.
    from scipy import sparse

    from archiver.tables.graph import LinkGraph, hits

    matrix = sparse.lil_array((count, count), dtype=bool)
    for link in links:
        matrix[link] = True
    hubs, authorities = hits(LinkGraph(list(map(str, range(count))), matrix.tocsr()))
    return list(zip(hubs.round(6).tolist(), authorities.round(6).tolist(), strict=True))
