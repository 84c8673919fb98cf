"""The politeness delay between requests to one site."""

import time
from email.utils import mktime_tz, parsedate_tz

from archiver.http.challenges import challenge_vendor
from archiver.model.crawl_log import BUSY_STATUSES, FetchFailure
from archiver.settings.crawling import CrawlSettings, minutes_of
from spiders.fetch.result import Fetch, HttpExchange
from spiders.frontier.queues import SiteQueue

#: How often a challenge may double the delay. A longer wait is left for the crawl's end.
_CHALLENGE_STEPS = 3
_NOT_LISTENING = (FetchFailure.CONNECTION, FetchFailure.TUNNEL, FetchFailure.TLS)


def delay_after(
    settings: CrawlSettings, site: SiteQueue, fetch: Fetch, *, tries: int, is_kept: bool
) -> float:
    """Seconds from the end of a fetch to the next. `tries` is 0 unless that one is a retry."""
    adaptive = min(settings.delay_factor * fetch.duration, settings.max_delay)
    delay = max(adaptive, settings.min_delay, site.delay)
    if isinstance(fetch, HttpExchange) and challenge_vendor(fetch.head):
        site.backoff_steps = min(site.backoff_steps + 1, _CHALLENGE_STEPS)
        delay = max(delay, retry_after(fetch))
    elif isinstance(fetch, HttpExchange) and fetch.status in BUSY_STATUSES:
        site.backoff_steps += 1
        delay = max(delay, retry_after(fetch))
    elif site.backoff_steps:
        site.backoff_steps //= 2
    if steps := max(tries, site.backoff_steps):
        # A whole second after an error that is kept, so that the next capture has a later date.
        first = max(5 * settings.min_delay, 1 if is_kept else 0.25)
        if (
            not site.pages
            and not isinstance(fetch, HttpExchange)
            and fetch.failure in _NOT_LISTENING
        ):
            # Most likely it is served only by the other scheme, which waits for these tries.
            first = max(settings.min_delay, 0.25)
        delay = max(delay, min(first * 2 ** min(steps - 1, 20), max(first, settings.max_delay)))
    return delay


def retry_after(exchange: HttpExchange) -> float:
    """The seconds that its Retry-After header asks for; 0 if it has none."""
    value = (exchange.head.get("retry-after") or "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), 1e9)
    # Relative to the server's own clock, which may be wrong.
    until, now = _parse_date(value), _parse_date(exchange.head.get("date") or "")
    return until - (now or time.time()) if until else 0


def _parse_date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def is_quiet(hours: tuple[str, ...], now: float) -> bool:
    """Whether the local time lies in one of these periods, which may run past midnight."""
    local = time.localtime(now)
    minute = local.tm_hour * 60 + local.tm_min
    return any(
        first <= minute < last if first <= last else not last <= minute < first
        for first, last in map(minutes_of, hours)
    )
