"""Which fetches are worth another try, and when a site is asked no more."""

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


def is_cut_short(answer: HttpExchange) -> bool:
    """Whether a body broke off that could come whole. Our own limits would cut it again."""
    if not answer.truncated or not 200 <= answer.status < 300:
        return False
    if answer.truncated is Truncation.TIME:
        has_an_end = answer.head.content_length is not None or answer.head.mime == "text/html"
        return has_an_end and "slow-drip" in answer.notes
    return answer.truncated is Truncation.DISCONNECT


def should_retry(settings: CrawlSettings, entry: FrontierUrl, fetch: Fetch) -> bool:
    """Whether to ask again at this site's next turn."""
    if isinstance(fetch, HttpExchange):
        may_pass = fetch.status in PASSING_STATUSES or is_cut_short(fetch)
    else:
        may_pass = fetch.failure.may_pass
    return may_pass and entry.tries < settings.retries and not entry.is_last_try


def count_failure(
    settings: CrawlSettings, site: SiteQueue, entry: FrontierUrl, fetch: Fetch
) -> None:
    """A URL is done. Set its site aside if too many in a row have ended badly."""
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
    settings: CrawlSettings, site: SiteQueue, entry: FrontierUrl, answer: HttpExchange
) -> None:
    """Set a site aside if its waits since its last good answer add up to `max_wait`."""
    if answer.status in BUSY_STATUSES and (wait := retry_after(answer)) > settings.max_delay:
        answers = site.failures * (settings.retries + 1) + entry.tries + 1
        if wait * answers >= settings.max_wait:
            site.set_aside = Refusal.LONG_WAIT
