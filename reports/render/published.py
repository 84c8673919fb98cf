"""Reports kept in the store, for the portal to show."""

import dataclasses
import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import Missing, NotArchived, UsageError
from archiver.model.rules import AccessFilter, RuleCondition
from archiver.store.layout import REPORTS
from archiver.store.replicated import Stores
from archiver.translation import _, current_language
from archiver.translation.language import SOURCE
from archiver.urls import Match, key_ranges
from reports.common.model import Report

STYLE = Path(__file__).with_name("templates") / "report.css"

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


def publish(stores: Stores, report: Report, pages: Mapping[str, str]) -> None:
    """`report` is in English. `pages` are by language, and one of them is English."""
    entry = PublishedReport(
        name=report.name,
        kind=report.kind,
        title=f"{report.title}: {report.subject}",
        crawl=report.subject,
        since=report.period.first,
        date=report.period.last,
    )
    for code, page in pages.items():
        stores.put(_page_key(entry.name, code), page.encode())
    # A page left in a language that is no longer offered would keep the earlier figures.
    _delete(
        stores,
        entry.name,
        {_page_key(entry.name, code) for code in pages} | {f"{REPORTS}{entry.name}.json"},
    )
    # Written last, so that what is listed can be read.
    stores.put(f"{REPORTS}{entry.name}.json", json.dumps(dataclasses.asdict(entry)).encode())


def withdraw(stores: Stores, name: str) -> None:
    find(stores, name)
    _delete(stores, name, set())


def published(stores: Stores) -> list[PublishedReport]:
    """The published reports, those about the latest captures first."""
    keys = stores.first(lambda store: [entry.key for entry in store.list(REPORTS)])
    names = (key.removeprefix(REPORTS).removesuffix(".json") for key in keys)
    entries = [find(stores, name) for name in names if _NAME.fullmatch(name)]
    return sorted(entries, key=lambda entry: (entry.date, entry.name), reverse=True)


def read_published(stores: Stores, name: str, access_filter: AccessFilter) -> bytes:
    """The page, without the addresses on any site of which the filter hides something.

    It is in the current language if it was published in that, and else in English.
    """
    entry = find(stores, name)
    page = _page(stores, name)
    conditions = [
        condition
        for condition in access_filter.conditions
        if condition.keys or _hides_period(condition, entry)
    ]
    if not conditions:
        return page
    hiding, withheld = AccessFilter(tuple(conditions)), html.escape(_("(withheld)"))
    return _MARK.sub(
        lambda mark: withheld if _is_hidden(html.unescape(mark[1]), hiding) else mark[0],
        page.decode(),
    ).encode()


def page_body(page: str) -> tuple[str, str]:
    """A page's language, and its content for the `main` element of another page."""
    language, body = re.search(r'<html lang="([^"]+)"', page), page.partition("<body")[2]
    body = body.partition(">")[2].rpartition("</body>")[0]
    return language[1] if language else SOURCE, re.sub(r"<(/?)main>", r"<\1div>", body)


def address_mark(address: str) -> str:
    """A host name or URL as HTML, in the form that `read_published` can withhold."""
    return f"<span data-address>{html.escape(address)}</span>"


def _page_key(name: str, code: str) -> str:
    return f"{REPORTS}{name}.html" if code == SOURCE else f"{REPORTS}{name}.{code}.html"


def _page(stores: Stores, name: str) -> bytes:
    with suppress(Missing):
        return stores.get(_page_key(name, current_language().code))
    return stores.get(_page_key(name, SOURCE))


def _delete(stores: Stores, name: str, kept: set[str]) -> None:
    for store in stores.all:
        keys = {
            item.key for item in store.list(REPORTS) if item.key.startswith(f"{REPORTS}{name}.")
        }
        # The entry goes first, so that what is listed can be read.
        for key in sorted(keys - kept, key=lambda key: not key.endswith(".json")):
            store.delete(key)


def find(stores: Stores, name: str) -> PublishedReport:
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
