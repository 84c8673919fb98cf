"""Reports kept in the store, for the portal to show."""

import dataclasses
import html
import json
import re
from dataclasses import dataclass

from archiver.errors import Missing, NotArchived, UsageError
from archiver.model.rules import AccessFilter, RuleCondition
from archiver.store.layout import REPORTS
from archiver.store.replicated import Stores
from archiver.urls import Match, key_ranges
from reports.common.model import Report

WITHHELD = "(withheld)"

_NAME = re.compile(r"[a-z0-9-]{1,150}")
_MARK = re.compile(r"<span data-address>([^<]*)</span>")


@dataclass(frozen=True, slots=True, kw_only=True)
class PublishedReport:
    """The metadata of a published report."""

    name: str
    kind: str
    title: str
    #: The crawl or series that it is about.
    crawl: str
    #: The timestamps of the first and the last capture that it covers.
    since: str
    date: str


def publish(stores: Stores, report: Report, page: str) -> None:
    entry = PublishedReport(
        name=report.name,
        kind=report.kind,
        title=f"{report.title}: {report.subject}",
        crawl=report.subject,
        since=report.period.first,
        date=report.period.last,
    )
    stores.put(f"{REPORTS}{entry.name}.html", page.encode())
    # Written last, so that what is listed can be read.
    stores.put(f"{REPORTS}{entry.name}.json", json.dumps(dataclasses.asdict(entry)).encode())


def withdraw(stores: Stores, name: str) -> None:
    _entry(stores, name)
    for store in stores.all:
        for suffix in (".json", ".html"):
            store.delete(f"{REPORTS}{name}{suffix}")


def published(stores: Stores) -> list[PublishedReport]:
    """The published reports, those about the latest captures first."""
    keys = stores.first(lambda store: [entry.key for entry in store.list(REPORTS)])
    names = (key.removeprefix(REPORTS).removesuffix(".json") for key in keys)
    entries = [_entry(stores, name) for name in names if _NAME.fullmatch(name)]
    return sorted(entries, key=lambda entry: (entry.date, entry.name), reverse=True)


def read_published(stores: Stores, name: str, access_filter: AccessFilter) -> bytes:
    """The page, without the addresses on any site of which the filter hides something."""
    entry = _entry(stores, name)
    page = stores.get(f"{REPORTS}{name}.html")
    conditions = [
        condition
        for condition in access_filter.conditions
        if condition.keys or _hides_period(condition, entry)
    ]
    if not conditions:
        return page
    hiding = AccessFilter(tuple(conditions))
    return _MARK.sub(
        lambda mark: WITHHELD if _is_hidden(html.unescape(mark[1]), hiding) else mark[0],
        page.decode(),
    ).encode()


def address_mark(address: str) -> str:
    """A host name or URL as HTML, in the form that `read_published` can withhold."""
    return f"<span data-address>{html.escape(address)}</span>"


def _entry(stores: Stores, name: str) -> PublishedReport:
    try:
        if _NAME.fullmatch(name):
            return PublishedReport(**json.loads(stores.get(f"{REPORTS}{name}.json")))
    except Missing:
        pass
    raise NotArchived(f"No report is published as {name!r}.")


def _hides_period(condition: RuleCondition, entry: PublishedReport) -> bool:
    """Whether a rule on dates alone, such as an embargo, covers any of what a report shows."""
    since, until = condition.since or "", condition.until or entry.since
    overlaps = since <= entry.date and until >= entry.since
    return overlaps and not (condition.sha256 or condition.crawls)


def _is_hidden(address: str, access_filter: AccessFilter) -> bool:
    try:
        ranges = key_ranges(address, Match.HOST)
    except UsageError:
        return True
    return any(access_filter.conditions_within(keys) for keys in ranges)
