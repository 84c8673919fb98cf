"""From the engine's matches to hits: the capture to open, its snippet, and its page's history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from archiver.search.backends import fields
from archiver.search.backends.clauses import OneOf, both, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch
from archiver.search.query import media
from archiver.search.query.request import SortOrder
from archiver.search.query.version import PageVersion, StoredText
from archiver.search.ranking.partial import PartialPlan
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.snippets import Snippet, Snippets
from archiver.search.results.texts import TextReader
from archiver.search.results.types import Hit
from archiver.urls import surt_key


def hits_of(
    plan: QueryPlan,
    matches: Sequence[EngineMatch],
    texts: TextReader | None,
    order: SortOrder = SortOrder.RELEVANCE,
    *,
    explain: bool = False,
) -> Iterator[Hit]:
    """Without `texts`, a snippet comes from what the index keeps of the text."""
    if not matches:
        return
    snapshot, access_filter = plan.snapshot, plan.visible.access_filter
    loaded = [
        (match, version, seen, StoredText.decode(text))
        for match, (record, text) in zip(matches, snapshot.load(matches), strict=True)
        # The engine has applied the access filter. A second check is cheap, and fails closed.
        if (
            seen := (version := PageVersion.decode(record)).visible_captures(
                access_filter, plan.window
            )
        )
    ]
    found = [version for _, version, _, _ in loaded]
    histories = _histories(plan, {version.urlkey for version in found})
    parts = _score_parts(plan, found) if explain else {}
    snippets = _snippets(plan, [(version, text) for _, version, _, text in loaded], texts)
    missing = plan.missing_words(found) if isinstance(plan, PartialPlan) and found else {}
    for (match, version, seen, _), (passage, highlights, _) in zip(loaded, snippets, strict=True):
        shown = seen[0] if order is SortOrder.OLDEST else seen[-1]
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
            places=version.places,
            missing_words=missing.get(version, ()),
            explanation=parts.get(version),
        )


def _snippets(
    plan: QueryPlan, stored: list[tuple[PageVersion, StoredText]], texts: TextReader | None
) -> list[Snippet]:
    """A whole text is read only where its opening lacks a passage with all the words."""
    snippets = Snippets(plan.highlighted)
    made = [snippets.of(_passages(plan, *each), each[0].stemming) for each in stored]
    wanting = [n for n, (_, text) in enumerate(stored) if not (text.is_whole or made[n].is_final)]
    if texts and wanting:
        for n, text in zip(wanting, texts.whole([stored[n] for n in wanting]), strict=True):
            made[n] = snippets.of(text.passages, stored[n][0].stemming)
    return made


def _passages(plan: QueryPlan, version: PageVersion, text: StoredText) -> tuple[str, ...]:
    """A recording also has its subtitles and the words around it, where no rule hides them."""
    if version.mime not in media.RECORDINGS:
        return text.passages
    shown = (each.text for each in version.anchors if each.is_shown(plan.visible.access_filter))
    pieces = (piece for each in shown for piece in each.split(" · "))
    return *text.passages, " · ".join(dict.fromkeys(pieces))


def mark_more_from_site(
    plan: QueryPlan,
    hits: list[Hit],
    ranked: list[EngineMatch],
    per_site: int,
    known: Sequence[EngineMatch],
) -> list[Hit]:
    """The hits, with the last of each full site marked if the site has further pages.

    `known` are any of the query's matches, which may answer that without a search.
    """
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
            is_known = any(each.site == site and each.page not in pages[site] for each in known)
            marked[index] = replace(hit, more_from_site=is_known or plan.snapshot.count(rest) > 0)
    return marked


def _histories(plan: QueryPlan, keys: set[str]) -> dict[str, tuple[int, str, str]]:
    """For each page, the number of its visible versions, and its first and last visible date."""
    pages = {fields.number(key): key for key in keys}
    snapshot, visible, shown = plan.snapshot, plan.visible, plan.visible.during()
    clause = both(one_of(IndexField.PAGE, pages), shown)
    histories = {}
    for page, (count, earliest, latest) in snapshot.histories(clause, len(pages) or 1).items():
        key, first, last = pages[page], f"{earliest:014}", f"{latest:014}"
        if visible.may_hide(key, first) or visible.may_hide(key, last):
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
        this = OneOf(
            IndexField.VERSION,
            [fields.version_label(version.urlkey, version.sha256, version.rendered)],
        )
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
