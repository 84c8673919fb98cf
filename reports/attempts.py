"""What a crawl asked for and was answered, whether or not it kept a log."""

from archiver.crawls import Crawl, CrawlKind
from archiver.fetchlog import Failure, Outcome
from reports.contents import address, rows_of
from reports.queries import listed

#: These failures are ours, and say nothing of the site.
_OUR_OWN = listed(kind for kind in Failure if kind.is_refusal or kind.is_outage)


def has_log(crawl: Crawl) -> bool:
    return crawl.kind is not CrawlKind.IMPORT


def attempts(crawl: Crawl) -> str:
    """SQL for each `url` tried, its `site`, `time`, `status` if it answered, and `reason`."""
    if has_log(crawl):
        return f"""
            SELECT url, url_host_name AS site, fetch_time AS time, fetch_status AS status, reason
            FROM {rows_of("fetches", crawl)}
            WHERE fetch_status NOT NULL OR outcome = '{Outcome.FAILED}' AND reason NOT IN {_OUR_OWN}
        """
    return f"""
        SELECT url_normalized AS url, url_host_name AS site, fetch_time AS time,
            fetch_status AS status, coalesce(scope, '') AS reason
        FROM {rows_of("captures", crawl)} WHERE fetch_status NOT NULL
    """


def last_attempts(crawl: Crawl, among: str | None = None) -> str:
    """SQL for each `address` tried (of those in the view `among`), and its last `status`."""
    wanted = f"SEMI JOIN {among} USING (address)" if among else ""
    # Of attempts at one moment, a redirect is taken to have come before what it led to.
    order = "epoch_ms(time) * 2 + coalesce(status NOT BETWEEN 300 AND 399, true)::INT"
    return f"""
        SELECT address, arg_max_null(status, ({order}) * 1000 + coalesce(status, 0)) AS status
        FROM (SELECT {address("url")} AS address, time, status FROM ({attempts(crawl)})) {wanted}
        GROUP BY address
    """
