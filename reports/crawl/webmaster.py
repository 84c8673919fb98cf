"""Every request that a crawl sent to request site, for answering its webmaster."""

import statistics
from itertools import pairwise
from typing import Any

from archiver import urls
from archiver.cli.output import counted
from archiver.tables import Connection
from reports.common.model import Exhibit, Figure, ReportTable, Unit
from reports.common.queries import create_view, records, sql_list

_COLUMNS = {
    "time": ("Time, UTC", Unit.TEXT),
    "status": ("Status", Unit.TEXT),
    "size": ("Size", Unit.BYTES),
    "duration": ("Milliseconds", Unit.COUNT),
    "outcome": ("Outcome", Unit.TEXT),
    "reason": ("Reason", Unit.TEXT),
    "url": ("URL", Unit.ADDRESS),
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
    finding = "No request was made of this site."
    if requests:
        finding = f"The crawler made {counted(len(requests), 'request')}"
        if len(requests) > 1:
            shortest, median = (Figure(seconds, Unit.NUMBER) for seconds in found.values())
            finding += f", pausing for at least {shortest} s and usually for {median} s"
        finding += "."
    return Exhibit(
        name="requests",
        title="Every request",
        finding=finding,
        definition="Each request to the site, with or without www, at the time when it began. A "
        "pause runs from the end of one to the start of the next.",
        table=ReportTable(
            list(_COLUMNS.values()), [[request[name] for name in _COLUMNS] for request in requests]
        ),
        in_summary=True,
        summary_rows=None,
    )
