"""Summaries of a crawl's log by file, for monitoring a crawl before it is indexed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.schema import fetches
from archiver.model.crawl_log import LAST_TRY, RETRIED, SITE_LIMITS, TRAPS, FetchOutcome, Refusal
from archiver.urls import registered_domain, site

_INTERVALS = 40
_f = fetches.c


@dataclass(frozen=True, slots=True)
class ActivityInterval:
    """The fetches with one outcome in a short interval."""

    #: The time of the last fetch, in milliseconds since 1970.
    time: int
    outcome: FetchOutcome
    fetches: int
    received: int


@dataclass(frozen=True, slots=True)
class CrawlActivity:
    """A summary of a crawl's log: fetches over time, failures and refusals."""

    slices: list[ActivityInterval]
    #: The URLs that were refused or failed, by outcome and reason.
    left_out: Counter[tuple[FetchOutcome, str]]
    #: The URLs that a limit or a trap rule refused, by site and reason, and the first of each. A
    #: domain with too many subdomains counts as one site.
    failures: Counter[tuple[str, str]]
    examples: dict[tuple[str, str], str]

    @classmethod
    def sum(cls, parts: Iterable["CrawlActivity"]) -> "CrawlActivity":
        total = cls([], Counter(), Counter(), {})
        for part in parts:
            total.slices.extend(part.slices)
            total.left_out.update(part.left_out)
            total.failures.update(part.failures)
            total.examples.update(part.examples)
        return total


def of_file(connection: sa.Connection, file_id: int) -> CrawlActivity:
    in_file = _f.file_id == file_id
    # A URL that fails again in the last retry round has been counted already.
    is_first = ~sa.func.coalesce(_f.notes, "").contains(LAST_TRY)
    reasons = (
        sa.select(_f.outcome, _f.reason, sa.func.count())
        .where(in_file, _f.outcome.in_([FetchOutcome.REFUSED, FetchOutcome.FAILED]))
        .where(~sa.func.coalesce(_f.notes, "").contains(RETRIED))
        .where(is_first)
        .group_by(_f.outcome, _f.reason)
    )
    left_out = Counter(
        {(FetchOutcome(o), reason): n for o, reason, n in connection.execute(reasons)}
    )
    activity = CrawlActivity(_intervals(connection, in_file), left_out, Counter(), {})
    refused = sa.select(_f.url, _f.reason).where(
        in_file, _f.outcome == FetchOutcome.REFUSED, _f.reason.in_(map(str, SITE_LIMITS | TRAPS))
    )
    refused = refused.where(is_first)
    for url, reason in connection.execute(refused, execution_options={"yield_per": 2000}):
        name = registered_domain(site(url)) if reason == Refusal.TOO_MANY_SITES else site(url)
        activity.failures[name, reason] += 1
        activity.examples.setdefault((name, reason), url)
    return activity


def _intervals(
    connection: sa.Connection, in_file: sa.ColumnElement[bool]
) -> list[ActivityInterval]:
    fetched = (in_file, _f.outcome != FetchOutcome.REFUSED)
    span = sa.select(sa.func.max(_f.time) - sa.func.min(_f.time)).where(*fetched)
    width = (connection.scalar(span) or 0) // _INTERVALS + 1
    query = (
        sa.select(sa.func.max(_f.time), _f.outcome, sa.func.count(), sa.func.sum(_f.size))
        .where(*fetched)
        .group_by(_f.time // width, _f.outcome)
    )
    rows = connection.execute(query)
    return [
        ActivityInterval(time, FetchOutcome(outcome), n, int(size or 0))
        for time, outcome, n, size in rows
    ]
