"""From the engine's matches to hits: the capture to open, its snippet, and its page's history."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from archiver.search.backends import fields
from archiver.search.backends.clauses import OneOf, both, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch
from archiver.search.query import media
from archiver.search.query.request import SortOrder
from archiver.search.query.version import PageVersion, passages
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.snippets import snippet
from archiver.search.results.types import Hit
from archiver.urls import surt_key


def hits_of(
    plan: QueryPlan,
    matches: Sequence[EngineMatch],
    order: SortOrder = SortOrder.RELEVANCE,
    *,
    explain: bool = False,
) -> Iterator[Hit]:
    if not matches:
        return
    snapshot, access_filter = plan.snapshot, plan.visible.access_filter
    loaded = [(PageVersion.decode(record), text) for record, text in snapshot.load(matches)]
    histories = _histories(plan, {version.urlkey for version, _ in loaded})
    parts = _score_parts(plan, [version for version, _ in loaded]) if explain else {}
    for match, (version, text) in zip(matches, loaded, strict=True):
        # The engine has applied the access filter. A second check is cheap, and fails closed.
        if not (seen := version.visible_captures(access_filter, plan.window)):
            continue
        shown = seen[0] if order is SortOrder.OLDEST else seen[-1]
        passage, highlights = snippet(passages(text), version.stemming, plan.highlighted)
        versions, first, last = histories.get(
            version.urlkey, (1, seen[0].timestamp, seen[-1].timestamp)
        )
        yield Hit(
            url=shown.url,
            timestamp=shown.timestamp,
            title=version.title,
            snippet=passage,
            highlights=highlights,
            score=match.score,
            versions=versions,
            first=first,
            last=last,
            dates=tuple(dict.fromkeys(each.timestamp for each in seen)),
            site=version.site,
            mime=version.mime,
            type=media.short_name(version.mime),
            language=version.language,
            size=version.size,
            digest=shown.digest,
            sha256=version.sha256,
            crawl=shown.crawl,
            explanation=parts.get(version),
        )


def mark_more_from_site(
    plan: QueryPlan, hits: list[Hit], ranked: list[EngineMatch], per_site: int
) -> list[Hit]:
    """The hits, with the last of each full site marked if the site has further pages."""
    pages = defaultdict(list)
    for match in ranked:
        pages[match.site].append(match.page)
    marked = list(hits)
    for index, hit in enumerate(hits):
        site = fields.number(hit.site)
        if len(pages[site]) == per_site and pages[site][-1] == fields.number(surt_key(hit.url)):
            rest = both(
                OneOf(IndexField.SITE, [site]),
                plan.clause,
                without(OneOf(IndexField.PAGE, pages[site])),
            )
            marked[index] = replace(hit, more_from_site=plan.snapshot.count(rest) > 0)
    return marked


def _histories(plan: QueryPlan, keys: set[str]) -> dict[str, tuple[int, str, str]]:
    """For each page, the number of its visible versions, and its first and last visible date."""
    pages = {fields.number(key): key for key in keys}
    snapshot, visible, shown = plan.snapshot, plan.visible, plan.visible.during()
    clause = both(one_of(IndexField.PAGE, pages), shown)
    version_pages, firsts, lasts = snapshot.columns(
        clause, [IndexField.PAGE, IndexField.FIRST, IndexField.LAST]
    )
    # Of the values given for one key, a dictionary keeps the last.
    earliest = dict(
        sorted(zip(version_pages, firsts, strict=True), key=itemgetter(1), reverse=True)
    )
    latest = dict(sorted(zip(version_pages, lasts, strict=True), key=itemgetter(1)))
    histories = {}
    for page, count in Counter(version_pages).items():
        key, first, last = pages[page], f"{earliest[page]:014}", f"{latest[page]:014}"
        if visible.rules.may_hide(key, first) or visible.rules.may_hide(key, last):
            matches = list(snapshot.ranked(both(OneOf(IndexField.PAGE, [page]), shown), count + 1))
            versions = (PageVersion.decode(record) for record, _ in snapshot.load(matches))
            dates = [
                each.timestamp
                for version in versions
                for each in version.visible_captures(visible.access_filter)
            ]
            first, last = min(dates, default=""), max(dates, default="")
        if first:
            histories[key] = count, first, last
    return histories


def _score_parts(
    plan: QueryPlan, versions: list[PageVersion]
) -> dict[PageVersion, dict[str, float]]:
    """A score is a sum times its priors, so a search with one weight alone gives that part."""
    explained = {}
    alone = {
        name: plan.weighted(dict.fromkeys(plan.weights, 0.0) | {name: weight})
        for name, weight in plan.weights.items()
        if weight
    }
    for version in versions:
        this = OneOf(IndexField.VERSION, [fields.version_label(version.urlkey, version.sha256)])
        factor = 1 + sum(version.priors.values())
        parts = {
            name: match.score / factor
            for name, clause in alone.items()
            for match in plan.snapshot.ranked(both(this, clause), 2)
        }
        words = sum(parts.values())
        parts |= {name: words * share for name, share in version.priors.items()}
        explained[version] = {name: part for name, part in parts.items() if part}
    return explained
