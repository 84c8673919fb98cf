"""The end of a crawl: a last try for each URL whose failure may have been temporary.

The tries go in rounds. After the first, a round takes the URLs that have had no last try, and those
of the sites that answered in the round before.
"""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from archiver.catalog import fetches, frontier, runs, workers
from archiver.catalog.runs import CrawlRun
from archiver.model.crawl_log import (
    BUSY_STATUSES,
    GATEWAY_STATUSES,
    LAST_TRY,
    FetchFailure,
    FetchOutcome,
    LogEntry,
    Refusal,
)
from archiver.settings.crawling import CrawlSettings
from archiver.urls import site
from spiders.frontier.url_batches import UrlBatches
from spiders.scope import claims
from spiders.scope.claims import CandidateUrl

_MAX_ROUNDS = 5
#: The pause before a round, in a site's shortest and longest delays: five minutes by default.
_MIN_DELAYS, _MAX_DELAYS = 300, 10
#: The least seconds for a site that has itself said to come back later.
_LEAST_PAUSE = 5
TEMPORARY_FAILURES = (
    *(failure for failure in FetchFailure if failure.may_pass),
    *(Refusal.ROBOTS_UNREACHABLE, Refusal.SITE_DOWN, Refusal.LONG_WAIT),
)


@dataclass(slots=True)
class RetryRound:
    """The URLs to try again, and when."""

    batches: UrlBatches = field(default_factory=UrlBatches)
    #: How each was logged when it was given up.
    outcomes: Counter[FetchOutcome] = field(default_factory=Counter)
    #: Seconds since 1970, by the crawl's clock.
    due: float = 0


def plan_round(connection: sa.Connection, run: CrawlRun, settings: CrawlSettings) -> RetryRound:
    planned, rounds = RetryRound(), run.config.retry_rounds
    since = rounds[-1] if rounds else 0
    waiting = frontier.hosts_set_aside(connection, run.id, Refusal.LONG_WAIT, time.time())
    answered = fetches.succeeded(connection, run.crawl_uid, since) if rounds else ()
    recovered = {site(url) for url in answered if not _is_robots(url)}
    pauses: dict[str, float] = {}
    for entry in fetches.given_up(connection, run.crawl_uid, TEMPORARY_FAILURES, since):
        host = site(entry.url)
        if host in waiting:
            continue
        if pause := _pause(settings, entry):
            pauses[host] = max(pauses.get(host, 0), entry.time / 1000 + pause)
        # A robots.txt is asked for again when a page needs it.
        if not _is_robots(entry.url) and (host in recovered or LAST_TRY not in (entry.notes or "")):
            planned.batches.add(CandidateUrl(entry.url, claims.LAST_TRY))
            planned.outcomes[entry.outcome] += 1
            planned.due = max(planned.due, pauses.get(host, 0))
    return planned


def start_round(connection: sa.Connection, run: CrawlRun, planned: RetryRound, now: float) -> bool:
    """Queue a round, or record that none is left. False if another worker came first."""
    if not workers.try_lock(connection, run.id) or runs.current(connection, run) is not run:
        return False
    rounds = (*run.config.retry_rounds, int(now * 1000))
    is_last = not planned.batches or len(rounds) >= _MAX_ROUNDS
    frontier.expire_robots_failures(connection, run.id)
    planned.batches.post(connection, run.id)
    config = replace(run.config, retry_rounds=rounds, tried_again=is_last)
    runs.edit_config(connection, run.crawl_uid, lambda _: config)
    return True


def _pause(settings: CrawlSettings, entry: LogEntry) -> float:
    """Seconds to wait after this failure. No crawl waits for a site that never answered."""
    pause = min(_MIN_DELAYS * settings.min_delay, _MAX_DELAYS * settings.max_delay)
    stopped_answering = (
        entry.status is None and entry.duration is not None and not _is_robots(entry.url)
    )
    if entry.status in BUSY_STATUSES or (entry.status and entry.reason == FetchFailure.CHALLENGE):
        pause = max(pause, _LEAST_PAUSE)
    elif entry.status not in GATEWAY_STATUSES and not stopped_answering:
        return 0
    return min(pause, settings.unreachable_seconds)


def _is_robots(url: str) -> bool:
    return url.endswith("/robots.txt")
