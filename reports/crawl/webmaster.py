"""Every request that a crawl sent to one site, for answering its webmaster."""

import statistics
from itertools import pairwise
from typing import Any

from archiver import urls
from archiver.model.crawl_log import FetchOutcome
from archiver.tables import Connection
from archiver.translation import N_, _
from reports.common import words
from reports.common.model import Exhibit, ReportTable, Unit
from reports.common.queries import create_view, records, sql_list

_COLUMNS = {
    "time": (N_("Time, UTC"), Unit.TEXT),
    "status": (N_("Status"), Unit.TEXT),
    "size": (N_("Size"), Unit.BYTES),
    "duration": (N_("Milliseconds"), Unit.COUNT),
    "outcome": (N_("Outcome"), Unit.TEXT),
    "reason": (N_("Reason"), Unit.TEXT),
    "url": (N_("URL"), Unit.ADDRESS),
}


def host_variants(typed: str) -> tuple[str, str]:
    """The host as it was typed, and the same host with `www.` added or removed."""
    host = urls.site(urls.typed_url(typed))
    return host, host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def filter_log(db: Connection, hosts: tuple[str, str]) -> None:
    db.execute(f"CREATE TEMP TABLE site_log AS FROM log WHERE site IN {sql_list(hosts)}")
    create_view(db, "log", "FROM site_log")


def list_requests(db: Connection) -> list[dict[str, Any]]:
    return records(
        db,
        """
        SELECT strftime(time, '%Y%m%d%H%M%S') AS timestamp,
            strftime(time, '%Y-%m-%d %H:%M:%S.%g') AS time, epoch_ms(log.time) AS milliseconds,
            url, status, size, duration, outcome, reason, via
        FROM log WHERE is_request ORDER BY log.time, url
        """,
    )


def pauses(requests: list[dict[str, Any]]) -> dict[str, float | None]:
    """Seconds from the end of one request to the start of the next."""
    gaps = [
        max(0, after["milliseconds"] - before["milliseconds"] - (before["duration"] or 0)) / 1000
        for before, after in pairwise(requests)
    ]
    return {
        "shortest_pause": min(gaps, default=None),
        "median_pause": statistics.median(gaps) if gaps else None,
    }


def exhibit(requests: list[dict[str, Any]], found: dict[str, float | None]) -> Exhibit:
    finding = _("No request was made of this site.")
    if requests:
        finding = N_("The crawler made %(requests)s.")
        if len(requests) > 1:
            finding = N_(
                "The crawler made %(requests)s, pausing for at least %(shortest)s s and usually "
                "for %(median)s s."
            )
        shortest, median = map(Unit.NUMBER.show, found.values())
        finding = _(
            finding, requests=words.requests(len(requests)), shortest=shortest, median=median
        )
    states = {outcome: words.state(outcome) for outcome in FetchOutcome}
    shown = (request | {"outcome": states[request["outcome"]]} for request in requests)
    return Exhibit(
        name="requests",
        title=_("Every request"),
        finding=finding,
        definition=_(
            "Each request to the site, with or without www, at the time when it began. A "
            "pause runs from the end of one to the start of the next."
        ),
        table=ReportTable(
            words.headings(_COLUMNS.values()),
            [[request[name] for name in _COLUMNS] for request in shown],
        ),
        in_summary=True,
        summary_rows=None,
    )
