"""All that a crawl asked of one site, and when: the answer to a webmaster."""

import statistics
from itertools import pairwise
from typing import Any

from archiver import urls
from archiver.cli.output import counted
from archiver.tables import Connection
from reports.common.model import Exhibit, Figure, ReportTable, Unit
from reports.common.queries import alias, listed, records

_COLUMNS = {
    "time": ("Time, UTC", Unit.TEXT),
    "status": ("Status", Unit.TEXT),
    "size": ("Size", Unit.BYTES),
    "duration": ("Milliseconds", Unit.COUNT),
    "outcome": ("Outcome", Unit.TEXT),
    "reason": ("Reason", Unit.TEXT),
    "url": ("URL", Unit.ADDRESS),
}


def spellings(typed: str) -> tuple[str, str]:
    """A webmaster means a site with and without www. The name that was typed comes first."""
    host = urls.site(urls.typed_url(typed))
    return host, host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def narrow_log(db: Connection, hosts: tuple[str, str]) -> None:
    db.execute(f"CREATE TEMP TABLE site_log AS FROM log WHERE site IN {listed(hosts)}")
    alias(db, "log", "FROM site_log")


def requests(db: Connection) -> list[dict[str, Any]]:
    return records(
        db,
        """
        SELECT strftime(time, '%Y%m%d%H%M%S') AS timestamp,
            strftime(time, '%Y-%m-%d %H:%M:%S.%g') AS time, epoch_ms(log.time) AS milliseconds,
            url, status, size, duration, outcome, reason, via
        FROM log WHERE is_request ORDER BY log.time, url
        """,
    )


def pauses(asked: list[dict[str, Any]]) -> dict[str, float | None]:
    """Seconds from the end of one request to the start of the next."""
    gaps = [
        max(0, after["milliseconds"] - before["milliseconds"] - (before["duration"] or 0)) / 1000
        for before, after in pairwise(asked)
    ]
    return {
        "shortest_pause": min(gaps, default=None),
        "median_pause": statistics.median(gaps) if gaps else None,
    }


def exhibit(asked: list[dict[str, Any]], found: dict[str, float | None]) -> Exhibit:
    finding = "No request was made of this site."
    if asked:
        finding = f"The crawler made {counted(len(asked), 'request')}"
        if len(asked) > 1:
            shortest, usual = (Figure(seconds, Unit.NUMBER) for seconds in found.values())
            finding += f", pausing for at least {shortest} s and usually for {usual} s"
        finding += "."
    return Exhibit(
        name="requests",
        title="Every request",
        finding=finding,
        definition="Each request to the site, with or without www, at the time when it began. A "
        "pause runs from the end of one to the start of the next.",
        sheet=ReportTable(
            list(_COLUMNS.values()), [[one[name] for name in _COLUMNS] for one in asked]
        ),
        in_summary=True,
        summary_rows=None,
    )
