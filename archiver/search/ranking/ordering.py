"""Ordering matches by score or by date, and collapsing them to one for each page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from archiver.search.backends.clauses import EVERYTHING, Clause, both, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch, TopMatches
from archiver.search.query.capture_range import CaptureRange
from archiver.search.query.request import SortOrder
from archiver.search.query.version import PageVersion
from archiver.search.ranking.plan import QueryPlan

#: This many versions are read and sorted by date at a time.
_SORTED_AT_ONCE = 100
_LARGEST_ROUND = 10_000


def in_order(
    plan: QueryPlan, order: SortOrder, narrowing: Clause, batch: int
) -> Iterator[EngineMatch]:
    """Each version that matches both the plan and `narrowing`, once."""
    if order is SortOrder.RELEVANCE:
        return plan.snapshot.ranked(both(plan.clause, narrowing), batch)
    newest = order is SortOrder.NEWEST
    return _by_date(plan, narrowing, plan.window, newest=newest, by_last=newest)


def by_first_capture(plan: QueryPlan) -> Iterator[EngineMatch]:
    """Each matching version once, from the one that appeared last."""
    return _by_date(plan, EVERYTHING, plan.window, newest=True, by_last=False)


def _by_date(
    plan: QueryPlan, narrowing: Clause, window: CaptureRange, *, newest: bool, by_last: bool
) -> Iterator[EngineMatch]:
    """A version's date depends on the query and on the rules, so no engine can sort by it.

    This halves the time until few enough versions are left in a part, and sorts those here. A
    version's date is that of its last capture, or else of its first.
    """
    # A version with a capture there has its date in another part.
    passed = (
        replace(plan.window, first=window.last + 1)
        if by_last
        else replace(plan.window, last=window.first - 1)
    )
    clause = both(plan.during(window), narrowing, without(plan.visible.during(passed)))
    count = plan.snapshot.count(clause)
    if window.first == window.last:
        yield from plan.snapshot.ranked(clause, _SORTED_AT_ONCE)
    elif count > _SORTED_AT_ONCE:
        earlier, later = _halves(plan, window)
        for half in (later, earlier) if newest else (earlier, later):
            yield from _by_date(plan, narrowing, half, newest=newest, by_last=by_last)
    elif count:
        matches = list(plan.snapshot.ranked(clause, count + 1))
        dated = [
            (int(seen[-1 if by_last else 0].timestamp), match)
            for match, (record, _) in zip(matches, plan.snapshot.load(matches), strict=True)
            if (
                seen := PageVersion.decode(record).visible_captures(
                    plan.visible.access_filter, window
                )
            )
        ]
        yield from (match for _, match in sorted(dated, key=itemgetter(0), reverse=newest))


def _halves(plan: QueryPlan, window: CaptureRange) -> tuple[CaptureRange, CaptureRange]:
    """Split at the median of the days that have captures, or else within the day."""
    days = [day for day in plan.days if window.first < day * 10**6 <= window.last]
    midnight = window.first // 10**6 * 10**6 + 240000
    if days:
        cut = days[len(days) // 2] * 10**6
    elif window.first < midnight <= window.last:
        cut = midnight
    else:
        cut = (window.first + window.last) // 2 + 1
    return replace(window, last=cut - 1), replace(window, first=cut)


def each_page_once(matches: Iterator[EngineMatch]) -> Iterator[EngineMatch]:
    seen = set()
    for match in matches:
        if match.page not in seen:
            seen.add(match.page)
            yield match


def first_round(plan: QueryPlan, order: SortOrder, wanted: int) -> TopMatches | None:
    """Enough of the best versions to hold so many pages, as a rule. None in an order by date."""
    is_ranked = order is SortOrder.RELEVANCE
    return plan.snapshot.top(plan.clause, _round_size(wanted)) if is_ranked else None


def _round_size(wanted: int) -> int:
    return min(max(4 * wanted, 200), _LARGEST_ROUND)


def best_pages(
    plan: QueryPlan,
    order: SortOrder,
    wanted: int,
    per_site: int | None,
    first: TopMatches | None = None,
    *,
    before: Sequence[EngineMatch] = (),
) -> list[EngineMatch]:
    """The first version of each of the first pages, with at most `per_site` of any one site.

    Each further round leaves out the pages and sites already taken, so that a page with many
    versions or a site with many pages cannot displace the others. The list begins with `before`,
    which are fewer than `wanted`.
    """
    found = {match.page: match for match in before}
    taken = Counter(match.site for match in before)
    batch = _round_size(wanted)
    matches: Iterable[EngineMatch] = (
        first.matches if first else in_order(plan, order, EVERYTHING, batch)
    )
    while True:
        read = 0
        for match in islice(matches, batch):
            read += 1
            if match.page not in found and taken[match.site] != per_site:
                found[match.page] = match
                taken[match.site] += 1
                if len(found) == wanted:
                    return list(found.values())
        if read < batch:
            return list(found.values())
        batch = min(batch * 8, _LARGEST_ROUND)
        full = [site for site, count in taken.items() if count == per_site]
        done = without(one_of(IndexField.PAGE, list(found)), one_of(IndexField.SITE, full))
        matches = in_order(plan, order, done, batch)
