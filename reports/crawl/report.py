"""Builds the crawl report, for a whole crawl or for one of its sites."""

from collections.abc import Iterator
from typing import Any

from archiver.catalog import Catalog, files, runs, totals
from archiver.cli.output import counted
from archiver.errors import NotArchived
from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlState
from archiver.model.dates import Period
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from archiver.tables import Connection, Tables
from reports.common import crawls
from reports.common.attempts import has_log
from reports.common.model import Exhibit, Figure, Report, Unit
from reports.crawl import activity, quality, sites, webmaster
from reports.crawl.log import materialize_results, open_log

_HEADLINES = {
    "requests": ("Requests", Unit.COUNT),
    "captures": ("Captures", Unit.COUNT),
    "sites": ("Sites requested", Unit.COUNT),
    "received_bytes": ("Received", Unit.BYTES),
    "saved_bytes": ("Saved on duplicates", Unit.BYTES),
}


def crawl_report(tables: Tables, crawl: Crawl) -> Report:
    with open_log(tables, crawl) as db:
        materialize_results(db)
        sums = activity.totals(db) | _from_catalog(tables.storage.catalog, crawl)
        if not sums["entries"]:
            raise crawls.nothing_indexed(tables.storage, [crawl], f"The crawl {crawl.name!r}")
        values, exhibits = _activity(db, sums)
        found = sites.find(db)
    site_lists = {f"sites_{name}": site_rows.rows for name, site_rows in found.items()}
    checks = QaResults(tables.storage.stores, crawl.uid).sites()
    replay = {"Replay": [quality.exhibit(tables.storage, crawl, checks)]} if checks else {}
    return _report(
        tables.storage,
        crawl,
        title="What the crawl did",
        sections={
            "Activity": [*exhibits, activity.savings_exhibit(sums)],
            **replay,
            "Sites": [sites.exhibit(each, found[each.name]) for each in sites.LISTS],
        },
        values=sums | values | site_lists | {"qa": [check.summary() for check in checks]},
    )


def site_report(tables: Tables, site: str, crawl: Crawl | None = None) -> Report:
    """The report on one site, by default from the latest crawl that logged it."""
    hosts = webmaster.host_variants(site)
    host = hosts[0]
    for candidate in [crawl] if crawl else reversed(tables.storage.crawls()):
        with open_log(tables, candidate) as db:
            webmaster.filter_log(db, hosts)
            if (sums := activity.totals(db))["entries"]:
                values, exhibits = _activity(db, sums)
                requests = webmaster.list_requests(db)
                break
    else:
        where = f"The crawl {crawl.name!r} has not" if crawl else "No crawl has"
        raise NotArchived(f"{where} asked anything of {host}, or refused any of its URLs.")
    pauses = webmaster.pauses(requests)
    return _report(
        tables.storage,
        candidate,
        title=f"What the crawl asked of {host}",
        sections={"Activity": exhibits, "Requests": [webmaster.exhibit(requests, pauses)]},
        values={"site": host, **sums, **values, **pauses, "log": requests},
    )


def _activity(db: Connection, sums: dict[str, Any]) -> tuple[dict[str, Any], list[Exhibit]]:
    builders = {
        "progress": (activity.progress, activity.progress_exhibit),
        "outcomes": (activity.outcomes, activity.outcomes_exhibit),
        "statuses": (activity.statuses, activity.statuses_exhibit),
        "types": (activity.types, activity.types_exhibit),
    }
    values = {name: measure(db) for name, (measure, _) in builders.items()}
    return values, [exhibit(values[name], sums) for name, (_, exhibit) in builders.items()]


def _from_catalog(catalog: Catalog, crawl: Crawl) -> dict[str, int | None]:
    with catalog.read() as connection:
        crawl_files = files.find(connection, state=None, crawl_uid=crawl.uid)
        progress = runs.progress(connection, crawl.uid)
        saved = totals.saved_bytes(connection, crawl.uid)
    return {
        "saved_bytes": saved,
        "stored_bytes": sum(
            file.size for file in crawl_files if file.state is not files.FileState.LOST
        ),
        "queued": progress.counts.queued if progress else None,
    }


def _report(
    storage: Storage,
    crawl: Crawl,
    *,
    title: str,
    sections: dict[str, list[Exhibit]],
    values: dict[str, Any],
) -> Report:
    period = Period(values["first"], values["last"])
    state = crawl.state if has_log(crawl) else "imported"
    notes = list(_notes(storage, crawl, values.get("queued")))
    return Report(
        kind="crawl",
        name=f"crawl-{crawl.uid}",
        title=title,
        period=period,
        subject=crawl.name,
        coverage=f"A crawl of the {crawl.series} series ({state}), from "
        f"{dates.readable(period.first)} to {dates.readable(period.last)}.",
        headlines={
            label: Figure(values[name], unit)
            for name, (label, unit) in _HEADLINES.items()
            if name in values
        },
        notes=notes,
        sections=sections,
        values={"crawl": crawl.name, "series": crawl.series, "state": crawl.state}
        | values
        | {"notes": notes},
    )


def _notes(storage: Storage, crawl: Crawl, queued: int | None) -> Iterator[str]:
    if not has_log(crawl):
        yield (
            "An imported crawl has no log, so its captures are used instead: refusals and failures "
            "are not known, and sizes are those of the decoded bodies."
        )
        yield from crawls.index_notes(storage, [crawl])
    elif crawls.waiting_files(storage, [crawl]) or crawl.state is CrawlState.RUNNING:
        yield (
            "The crawl is not all indexed. Its log is up to date here, but the languages of its "
            "sites and the sites built by scripts are not."
        )
    if queued:
        yield f"The crawl is {crawl.state}, with {counted(queued, 'URL')} still queued."
