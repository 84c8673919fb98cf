"""Which fetches are retried, and when a site is suspended."""

from archiver.http.challenges import challenge_vendor
from archiver.model.crawl_log import (
    BUSY_STATUSES,
    GATEWAY_STATUSES,
    PASSING_STATUSES,
    FetchFailure,
    Refusal,
)
from archiver.settings.crawling import CrawlSettings
from spiders.fetch.result import Fetch, HttpExchange, Truncation
from spiders.frontier.queues import FrontierUrl, SiteQueue
from spiders.scheduler.politeness import retry_after
from spiders.scope.claims import ScopeClaim

#: Challenges in a row after which a site is left until the crawl's end.
_CHALLENGES = 5


def is_cut_short(exchange: HttpExchange) -> bool:
    """Whether a truncated body could be complete on a retry. Our own limits would cut it again."""
    if not exchange.truncated or not 200 <= exchange.status < 300:
        return False
    if exchange.truncated is Truncation.TIME:
        has_an_end = exchange.head.content_length is not None or exchange.head.mime == "text/html"
        return has_an_end and "slow-drip" in exchange.notes
    return exchange.truncated is Truncation.DISCONNECT


def should_retry(settings: CrawlSettings, entry: FrontierUrl, fetch: Fetch) -> bool:
    """Whether to fetch the URL again when its site is next due."""
    if isinstance(fetch, HttpExchange):
        is_temporary = fetch.status in PASSING_STATUSES or is_cut_short(fetch)
    else:
        # Sites lock an account after many wrong passwords.
        is_temporary = fetch.failure.may_pass and fetch.failure is not FetchFailure.LOGIN
    return is_temporary and entry.tries < settings.retries and not entry.is_last_try


def count_failure(
    settings: CrawlSettings, site: SiteQueue, entry: FrontierUrl, fetch: Fetch
) -> None:
    """Count a finished URL, and suspend its site if too many in a row have failed."""
    if not isinstance(fetch, HttpExchange):
        site.failures += (
            not entry.scope_state.has(ScopeClaim.ROBOTS) and not fetch.failure.is_refusal
        )
    elif challenge_vendor(fetch.head):
        site.failures += 1
        # At the end a site gets longer, since only some of its paths may be challenged.
        is_early = site.failures >= _CHALLENGES and not entry.scope_state.has(ScopeClaim.LAST_TRY)
        if is_early or site.failures >= settings.max_failures:
            site.set_aside = FetchFailure.CHALLENGE
    elif fetch.status in BUSY_STATUSES or fetch.status in GATEWAY_STATUSES:
        site.failures += 1
        if site.failures >= settings.max_failures:
            site.set_aside = site.set_aside or FetchFailure.SERVER_ERROR
    else:
        site.failures = 0


def count_wait(
    settings: CrawlSettings, site: SiteQueue, entry: FrontierUrl, exchange: HttpExchange
) -> None:
    """Suspend a site if its waits since its last good response add up to `max_wait`."""
    if exchange.status in BUSY_STATUSES and (wait := retry_after(exchange)) > settings.max_delay:
        responses = site.failures * (settings.retries + 1) + entry.tries + 1
        if wait * responses >= settings.max_wait:
            site.set_aside = Refusal.LONG_WAIT
