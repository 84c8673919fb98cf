"""Why the URLs and sites of earlier crawls are missing from a later one."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from archiver.model.capture import ScopeReason
from archiver.model.crawl import CrawlState
from archiver.model.crawl_log import SITE_LIMITS, FetchFailure, FetchOutcome, Refusal
from archiver.tables import Connection
from archiver.tables.query import hashed
from archiver.translation import N_
from reports.common.attempts import attempts, best_attempts, has_log
from reports.common.contents import address, rows_of
from reports.common.queries import materialize, sql_list
from reports.persistence.series import SeriesCrawl, crawl_sets

DEFINITION = N_(
    "The first cause that fits. Site gone: its site was tried and has no content. Redirect, HTTP "
    "error, network failure: the URL was tried. Replaced: its site was crawled to the end and "
    "nothing linked to it. Unknown: it was refused, met a challenge or a rate limit, its site "
    "hit a limit or was never tried, or the crawl has no log."
)


class LossCause(StrEnum):
    """Why a URL of an earlier crawl is missing from a later one."""

    SITE_GONE = "site_gone"
    REDIRECT = "redirect"
    HTTP_ERROR = "http_error"
    NETWORK_FAILURE = "network_failure"
    REPLACED = "replaced"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class MissingCounts:
    """What earlier crawls have and a later one lacks, counted by the set of crawls that has it."""

    urls: dict[LossCause, Counter[int]]
    sites: dict[LossCause, Counter[int]]
    #: The urls, sites and contents that a challenge or a rate limit hid from the later crawl.
    withheld: dict[str, Counter[int]]


def missing_from(db: Connection, later: SeriesCrawl) -> MissingCounts:
    _materialize_site_states(db, later)
    absent = f"crawls & {later.bit} = 0 AND crawls & {later.bit - 1} <> 0"
    urls = f"""
        WITH absent AS (FROM urls WHERE {absent})
        SELECT address, crawls, is_withheld, CASE
            WHEN is_gone THEN '{LossCause.SITE_GONE}'
            WHEN is_inconclusive THEN '{LossCause.UNKNOWN}'
            WHEN status BETWEEN 300 AND 399 AND status <> 304 THEN '{LossCause.REDIRECT}'
            WHEN status >= 400 THEN '{LossCause.HTTP_ERROR}'
            WHEN tried.address NOT NULL AND status IS NULL THEN '{LossCause.NETWORK_FAILURE}'
            WHEN is_exhausted AND known.address IS NULL THEN '{LossCause.REPLACED}'
            ELSE '{LossCause.UNKNOWN}' END AS cause
        FROM absent LEFT JOIN site_states USING (site)
        LEFT JOIN ({best_attempts(later.crawl, among="absent")}) AS tried USING (address)
        LEFT JOIN ({_known(later, among="absent")}) AS known USING (address)
    """
    materialize(db, "url_causes", urls)
    sites = f"""
        SELECT crawls, is_withheld,
            if(is_gone, '{LossCause.SITE_GONE}', '{LossCause.UNKNOWN}') AS cause
        FROM sites LEFT JOIN site_states USING (site) WHERE {absent}
    """
    withheld_urls = f"FROM url_causes WHERE is_withheld AND cause = '{LossCause.UNKNOWN}'"
    withheld = {
        "urls": withheld_urls,
        "sites": f"FROM ({sites}) WHERE is_withheld",
        "contents": f"""
            FROM digests SEMI JOIN (FROM versions SEMI JOIN ({withheld_urls}) USING (address))
            USING (digest) WHERE {absent}
        """,
    }
    return MissingCounts(
        _count_by_cause(db, "FROM url_causes"),
        _count_by_cause(db, sites),
        {kind: crawl_sets(db, f"({query})") for kind, query in withheld.items()},
    )


def _materialize_site_states(db: Connection, later: SeriesCrawl) -> None:
    """A site is not gone if it responded, even if it was out of scope or refused the crawler."""
    is_robots = "ends_with(url, '/robots.txt')"
    alive = sql_list((Refusal.ROBOTS, Refusal.LANGUAGE, Refusal.MEDIA_TYPE))
    limits = sql_list(SITE_LIMITS | {FetchFailure.SERVER_ERROR})
    has_ended = has_log(later.crawl) and later.crawl.state is CrawlState.COMPLETE
    withheld = f"SELECT address FROM ({best_attempts(later.crawl)}) WHERE is_inconclusive"
    materialize(db, "inconclusive", withheld)
    materialize(
        db,
        "site_states",
        f"""
        SELECT site, is_withheld,
            is_tried AND NOT (has_content OR is_alive OR is_withheld OR coalesce(is_refused, false))
                AS is_gone,
            {has_ended} AND has_content AND NOT (is_withheld OR coalesce(hit_limit, false))
                AS is_exhausted
        FROM (
            SELECT {hashed("site")} AS site,
                bool_or(CASE WHEN {is_robots} THEN coalesce(status >= 500, true)
                    ELSE reason <> '{ScopeReason.EMBED}' END) AS is_tried,
                bool_or(coalesce(status = 200, false) AND NOT {is_robots}) AS is_alive,
                bool_or({address("url")} IN (FROM inconclusive)) AS is_withheld
            FROM ({attempts(later.crawl)}) GROUP BY 1
        ) JOIN (SELECT site, crawls & {later.bit} <> 0 AS has_content FROM sites) USING (site)
        LEFT JOIN (
            SELECT {hashed("url_host_name")} AS site, bool_or(reason IN {alive}) AS is_refused,
                bool_or(reason IN {limits}) AS hit_limit
            FROM {rows_of("fetches", later.crawl)}
            WHERE outcome IN {sql_list((FetchOutcome.REFUSED, FetchOutcome.FAILED))} GROUP BY 1
        ) USING (site)
        """,
    )


def _known(later: SeriesCrawl, among: str) -> str:
    """The addresses that the crawl discovered: in its log, or as the target of any link."""
    return f"""
        SELECT DISTINCT address FROM (
            SELECT {address("url")} AS address FROM {rows_of("fetches", later.crawl)}
            UNION ALL
            SELECT {address("target_url")} FROM {rows_of("links", later.crawl)}
            WHERE {has_log(later.crawl)}
        ) SEMI JOIN {among} USING (address)
    """


def _count_by_cause(db: Connection, causes: str) -> dict[LossCause, Counter[int]]:
    found: dict[LossCause, Counter[int]] = {cause: Counter() for cause in LossCause}
    query = f"SELECT cause, crawls, count(*) FROM ({causes}) GROUP BY ALL"
    for cause, crawls, count in db.execute(query).fetchall():
        found[LossCause(cause)][crawls] = count
    return found
