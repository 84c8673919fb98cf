"""SQL for a crawl's fetch attempts, from its log or else from its captures."""

from archiver.model import inconclusive
from archiver.model.crawl import Crawl, CrawlKind
from archiver.model.crawl_log import FetchFailure, FetchOutcome
from reports.common.contents import IS_CDN_REFUSAL, address, rows_of
from reports.common.queries import sql_list

#: With no status, these mean that no request was sent.
_NOT_REQUESTED = sql_list(
    [FetchFailure.SERVER_ERROR, *(kind for kind in FetchFailure if kind.is_refusal)]
)


def has_log(crawl: Crawl) -> bool:
    return crawl.kind is not CrawlKind.IMPORT


def attempts(crawl: Crawl) -> str:
    """SQL for each `url` tried, its `site`, `time`, `status` if it responded, and `reason`.

    `is_inconclusive` marks a challenge, a rate limit or a crawler-side outage.
    """
    captures, reasons = rows_of("captures", crawl), sql_list(inconclusive.REASONS)
    if has_log(crawl):
        tried = f"""
            SELECT url, url_host_name AS site, fetch_time AS time, fetch_status AS status, reason,
                fetch_status IN (403, 405)
                    AND url IN (SELECT url FROM {captures} WHERE {IS_CDN_REFUSAL}) AS is_from_cdn
            FROM {rows_of("fetches", crawl)}
            WHERE fetch_status NOT NULL OR reason IN {reasons}
                OR outcome = '{FetchOutcome.FAILED}' AND reason NOT IN {_NOT_REQUESTED}
        """
    else:
        tried = f"""
            SELECT url_normalized AS url, url_host_name AS site, fetch_time AS time,
                fetch_status AS status, coalesce(scope, '') AS reason,
                {IS_CDN_REFUSAL} AS is_from_cdn
            FROM {captures} WHERE fetch_status NOT NULL
        """
    return f"""
        SELECT url, site, time, status, reason, coalesce(
            is_from_cdn OR reason IN {reasons} OR status IN {tuple(sorted(inconclusive.STATUSES))},
            false
        ) AS is_inconclusive FROM ({tried})
    """


def best_attempts(crawl: Crawl, among: str | None = None) -> str:
    """SQL for each `address` tried (of those in the view `among`), with one attempt's columns.

    That is the last one that got the page or a client error. Failing that, an inconclusive one
    is preferred to redirects, server errors and no response, since it shows that the site exists.
    """
    join = f"SEMI JOIN {among} USING (address)" if among else ""
    # Of attempts at one moment, a redirect is assumed to precede its target.
    moment = "epoch_ms(time) * 2 + coalesce(status NOT BETWEEN 300 AND 399, true)::INT"
    rank = """CASE WHEN is_inconclusive THEN 1
        WHEN status // 100 IN (2, 4) AND status <> 408 THEN 2 ELSE 0 END"""
    # One number, so that the aggregate can spill to disk. Its last digits are the columns.
    order = f"""(({rank}) * 100_000_000_000_000 + {moment}) * 10_000
        + is_inconclusive::INT * 1000 + least(coalesce(status, 0), 999)"""
    return f"""
        SELECT address, nullif(best % 1000, 0) AS status, best % 10_000 >= 1000 AS is_inconclusive
        FROM (
            SELECT address, max({order}) AS best
            FROM (SELECT {address("url")} AS address, * FROM ({attempts(crawl)})) {join}
            GROUP BY address
        )
    """
