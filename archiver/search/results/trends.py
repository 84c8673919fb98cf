"""How many of each period's pages match a query."""

from collections.abc import Sequence

from archiver.errors import UsageError
from archiver.search.query.request import TrendInterval
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.counting import PageSample, count_pages, periods
from archiver.search.results.types import Trend, TrendPoint

MAX_TERMS = 10
#: Each period takes a search for its total, and one for each term. A trend that need not be exact
#: takes at most `MAX_SEARCHES`, and samples a period that has more than `SAMPLE` versions.
MAX_SEARCHES = 2000
SAMPLE = 20_000


def trend(
    whole: QueryPlan,
    terms: Sequence[str],
    plans: Sequence[QueryPlan],
    interval: TrendInterval,
    *,
    exact: bool,
) -> Trend:
    """`whole` matches every page, and `plans` those of each term."""
    snapshot, scales = whole.snapshot, {1}
    found = periods(snapshot, whole.window, interval)
    most = MAX_SEARCHES // (1 + len(terms))
    if len(found) > most and not exact:
        raise UsageError(
            f"That trend has {len(found):,} {interval}s, and with these terms the limit is "
            f"{most:,}. Narrow its dates, or take longer periods."
        )

    def pages(plan: QueryPlan, period: str) -> int:
        clause = plan.during(plan.window.during(period))
        if exact:
            return count_pages(snapshot, clause)
        sample = PageSample.of(snapshot, clause, SAMPLE)
        scales.add(sample.scale)
        return sample.total

    points = [
        TrendPoint(period, total, tuple(min(pages(plan, period), total) for plan in plans))
        for period in found
        if (total := pages(whole, period))
    ]
    return Trend(tuple(terms), tuple(points), exact=scales == {1})
