"""Forecasts the next crawl's storage, and the share of new URLs that it will miss."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from archiver.tables import Connection
from archiver.translation import N_
from reports.common.contents import rows_of
from reports.common.queries import single_row
from reports.persistence.models import DecayModel
from reports.persistence.series import SeriesCrawl

ASSUMPTIONS = (
    N_(
        "The next crawl is as large as the latest, and its bodies compress as well as those stored."
    ),
    N_(
        "Its bytes change at the rate that the model gives for contents, although large files tend "
        "to change faster; an unchanged body is not stored again."
    ),
    N_("Every fetch adds 1 kB of records, changed or not."),
    N_(
        "URLs appear at a steady rate, and then last as the model gives for those that crawls saw. "
        "Crawls see the long-lived most, so the true share unseen is higher."
    ),
)
_BYTES_PER_FETCH = 1000
_USUAL_INTERVALS = (7, 30, 91, 182, 365)


@dataclass(frozen=True, slots=True, kw_only=True)
class IntervalForecast:
    """The forecast for crawls at one interval."""

    interval_days: float
    #: What one more crawl adds to the store.
    storage_bytes: int | None
    #: The share of new URLs that are gone before the next crawl.
    unseen_urls: float | None
    #: Whether the interval lies outside the days observed.
    extrapolated: bool


@dataclass(frozen=True, slots=True)
class CrawlForecast:
    """The forecasts for the chosen interval and for the usual ones."""

    chosen: IntervalForecast
    #: The usual intervals, and the chosen one.
    intervals: list[IntervalForecast]


def plan(
    db: Connection,
    members: Sequence[SeriesCrawl],
    models: dict[str, DecayModel],
    observed: Sequence[float],
    interval: float | None,
) -> CrawlForecast | None:
    """Forecast the crawl after the last of `members`, by default at their median interval."""
    gaps = [days for earlier, later in pairwise(members) if (days := earlier.days_to(later))]
    if not gaps or all(models[kind].share(1) is None for kind in ("urls", "contents")):
        return None
    chosen = interval or statistics.median(gaps)
    fetches, body_bytes = _crawl_size(db, members[-1])

    def forecast_for(days: float) -> IntervalForecast:
        kept, seen = models["contents"].share(days), models["urls"].mean_share(days)
        records = fetches * _BYTES_PER_FETCH
        return IntervalForecast(
            interval_days=days,
            storage_bytes=None if kept is None else round((1 - kept) * body_bytes + records),
            unseen_urls=None if seen is None else 1 - seen,
            extrapolated=not min(observed) <= days <= max(observed),
        )

    return CrawlForecast(
        forecast_for(chosen), [forecast_for(days) for days in sorted({chosen, *_USUAL_INTERVALS})]
    )


def _crawl_size(db: Connection, latest: SeriesCrawl) -> tuple[int, float]:
    """The number of captures, and the bytes that their distinct bodies would take if new."""
    fetches, decoded = single_row(
        db,
        f"""
        SELECT sum(copies), coalesce(sum(size), 0) FROM (
            SELECT count(*) AS copies, max(content_size) AS size
            FROM {rows_of("captures", latest.crawl)} GROUP BY hash(content_sha256)
        )
        """,
    )
    stored, unpacked = single_row(
        db, "SELECT sum(warc_record_length), sum(content_size) FROM captures WHERE NOT revisit"
    )
    return fetches, decoded * (min(1, stored / unpacked) if unpacked else 1)
