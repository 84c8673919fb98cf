"""What the models say of the next crawl: its storage, and what it will never see."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from archiver.tables import Connection
from reports.common.contents import rows_of
from reports.common.queries import row
from reports.persistence.models import DecayModel
from reports.persistence.series import SeriesCrawl

ASSUMPTIONS = (
    "The next crawl is as large as the latest, and its bodies compress as well as those stored.",
    "Its bytes change at the rate that the model gives for contents, although large files tend "
    "to change faster; an unchanged body is not stored again.",
    "Every fetch adds 1 kB of records, changed or not.",
    "URLs appear at a steady rate, and then last as the model gives for those that crawls saw. "
    "Crawls see the long-lived most, so the true share unseen is higher.",
)
_BYTES_A_FETCH = 1000
_USUAL_INTERVALS = (7, 30, 91, 182, 365)


@dataclass(frozen=True, slots=True, kw_only=True)
class IntervalForecast:
    """For crawls at one interval."""

    interval_days: float
    #: What one more crawl adds to the store.
    storage_bytes: int | None
    #: The share of new URLs that are gone before the next crawl.
    unseen_urls: float | None
    #: Whether the interval lies outside the days observed.
    extrapolated: bool


@dataclass(frozen=True, slots=True)
class CrawlForecast:
    chosen: IntervalForecast
    #: The usual intervals, and the chosen one.
    outlooks: list[IntervalForecast]


def plan(
    db: Connection,
    members: Sequence[SeriesCrawl],
    models: dict[str, DecayModel],
    observed: Sequence[float],
    interval: float | None,
) -> CrawlForecast | None:
    """The last of `members` is the latest crawl. The interval defaults to the series' median."""
    gaps = [days for one, other in pairwise(members) if (days := one.days_to(other))]
    if not gaps or all(models[things].share(1) is None for things in ("urls", "contents")):
        return None
    chosen = interval or statistics.median(gaps)
    fetches, body_bytes = _bulk(db, members[-1])

    def outlook(days: float) -> IntervalForecast:
        kept, seen = models["contents"].share(days), models["urls"].mean_share(days)
        records = fetches * _BYTES_A_FETCH
        return IntervalForecast(
            interval_days=days,
            storage_bytes=None if kept is None else round((1 - kept) * body_bytes + records),
            unseen_urls=None if seen is None else 1 - seen,
            extrapolated=not min(observed) <= days <= max(observed),
        )

    return CrawlForecast(
        outlook(chosen), [outlook(days) for days in sorted({chosen, *_USUAL_INTERVALS})]
    )


def _bulk(db: Connection, latest: SeriesCrawl) -> tuple[int, float]:
    """Its captures of every kind, and the bytes that their distinct bodies would take if new."""
    fetches, decoded = row(
        db,
        f"""
        SELECT sum(copies), coalesce(sum(size), 0) FROM (
            SELECT count(*) AS copies, max(content_size) AS size
            FROM {rows_of("captures", latest.crawl)} GROUP BY hash(content_sha256)
        )
        """,
    )
    stored, unpacked = row(
        db, "SELECT sum(warc_record_length), sum(content_size) FROM captures WHERE NOT revisit"
    )
    return fetches, decoded * (min(1, stored / unpacked) if unpacked else 1)
