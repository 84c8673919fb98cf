"""Builds the crawl report, for a whole crawl or for one of its sites."""

from collections.abc import Iterator
from typing import Any

from archiver.catalog import Catalog, files, runs, totals
from archiver.errors import NotArchived
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.dates import Period
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from archiver.tables import Connection, Tables
from archiver.translation import N_, _, current_language, ngettext
from reports.common import crawls, words
from reports.common.attempts import has_log
from reports.common.model import Exhibit, Figure, Report, Unit
from reports.crawl import activity, quality, sites, webmaster
from reports.crawl.log import materialize_results, open_log

_HEADLINES = {
    "requests": (N_("Requests"), Unit.COUNT),
    "captures": (N_("Captures"), Unit.COUNT),
    "sites": (N_("Sites requested"), Unit.COUNT),
    "received_bytes": (N_("Received"), Unit.BYTES),
    "saved_bytes": (N_("Saved on duplicates"), Unit.BYTES),
}
_ACTIVITY = {
    "progress": (activity.progress, activity.progress_exhibit),
    "outcomes": (activity.outcomes, activity.outcomes_exhibit),
    "statuses": (activity.statuses, activity.statuses_exhibit),
    "types": (activity.types, activity.types_exhibit),
}


def crawl_report(tables: Tables, crawl: Crawl) -> Report:
    with open_log(tables, crawl) as db:
        materialize_results(db)
        sums = activity.totals(db) | _from_catalog(tables.storage.catalog, crawl)
        if not sums["entries"]:
            raise crawls.nothing_indexed(tables.storage, [crawl], f"The crawl {crawl.name!r}")
        values = _measure(db)
        found = sites.find(db)
    site_lists = {f"sites_{name}": site_rows.rows for name, site_rows in found.items()}
    checks = QaResults(tables.storage.stores, crawl.uid).sites()

    def build() -> Report:
        replay = {_("Replay"): [quality.exhibit(tables.storage, crawl, checks)]} if checks else {}
        return _report(
            tables.storage,
            crawl,
            title=_("What the crawl did"),
            sections={
                _("Activity"): [*_exhibits(values, sums), activity.savings_exhibit(sums)],
                **replay,
                _("Sites"): [sites.exhibit(each, found[each.name]) for each in sites.LISTS],
            },
            values=sums | values | site_lists | {"qa": [check.summary() for check in checks]},
        )

    return Report.translatable(build)


def site_report(tables: Tables, site: str, crawl: Crawl | None = None) -> Report:
    """The report on one site, by default from the latest crawl that logged it."""
    hosts = webmaster.host_variants(site)
    host = hosts[0]
    saves_first = sorted(tables.storage.crawls(), key=lambda c: c.kind is not CrawlKind.SAVE)
    for candidate in [crawl] if crawl else reversed(saves_first):
        with open_log(tables, candidate) as db:
            webmaster.filter_log(db, hosts)
            if (sums := activity.totals(db))["entries"]:
                values = _measure(db)
                requests = webmaster.list_requests(db)
                break
    else:
        where = f"The crawl {crawl.name!r} has not" if crawl else "No crawl has"
        raise NotArchived(f"{where} asked anything of {host}, or refused any of its URLs.")
    pauses = webmaster.pauses(requests)

    def build() -> Report:
        return _report(
            tables.storage,
            candidate,
            title=_("What the crawl asked of %(site)s", site=host),
            sections={
                _("Activity"): _exhibits(values, sums),
                _("Requests"): [webmaster.exhibit(requests, pauses)],
            },
            values={"site": host, **sums, **values, **pauses, "log": requests},
        )

    return Report.translatable(build)


def _measure(db: Connection) -> dict[str, Any]:
    return {name: measure(db) for name, (measure, _exhibit) in _ACTIVITY.items()}


def _exhibits(values: dict[str, Any], sums: dict[str, Any]) -> list[Exhibit]:
    return [exhibit(values[name], sums) for name, (_query, exhibit) in _ACTIVITY.items()]


def _from_catalog(catalog: Catalog, crawl: Crawl) -> dict[str, int | None]:
    with catalog.read() as connection:
        crawl_files = files.find(connection, state=None, crawl_uid=crawl.uid)
        progress = runs.progress(connection, crawl.uid)
        saved = totals.saved_bytes(connection, crawl.uid)
    return {
        "saved_bytes": saved,
        "stored_bytes": sum(file.size for file in crawl_files if file.state not in files.GONE),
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
        crawls=[crawl.name],
        coverage=_(
            "A crawl of the %(series)s series (%(state)s), from %(first)s to %(last)s.",
            series=crawl.series,
            state=words.state(state),
            first=current_language().moment(period.first),
            last=current_language().moment(period.last),
        ),
        headlines={
            _(label): Figure(values[name], unit)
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
            _(
                "An imported crawl has no log, so its captures are used instead: refusals and "
                "failures are not known, and sizes are those of the decoded bodies."
            )
        )
        yield from crawls.index_notes(storage, [crawl])
    elif crawls.waiting_files(storage, [crawl]) or crawl.state is CrawlState.RUNNING:
        yield (
            _(
                "The crawl is not all indexed. Its log is up to date here, but the languages of "
                "its sites and the sites built by scripts are not."
            )
        )
    if queued:
        yield ngettext(
            "The crawl is %(state)s, with %(count)s URL still queued.",
            "The crawl is %(state)s, with %(count)s URLs still queued.",
            queued,
            state=words.state(crawl.state),
            count=Unit.COUNT.show(queued),
        )
