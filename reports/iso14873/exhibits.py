"""The charts and tables of the ISO/TR 14873 report."""

from collections.abc import Sequence
from typing import Any

from archiver.translation import _, current_language
from reports.common import words
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, Figure, ReportTable, Unit
from reports.iso14873 import statistics
from reports.iso14873.measuring import MAX_CLASSES, Rows
from reports.iso14873.statistics import IsoStatistic

#: Each period's figures, by its heading. The first is the one reported on.
Periods = dict[str, dict[str, Any]]

_MAX_BARS, _PAGE_ROWS = 10, 15
_count, _share, _bytes = Unit.COUNT.show, Unit.SHARE.show, Unit.BYTES.show


def collection(periods: Periods) -> Exhibit:
    main = next(iter(periods.values()))
    return _figures(
        "collection",
        _("Size of the collection"),
        _(
            "URLs collected: %(urls)s. Domains: %(domains)s. Stored: %(size)s.",
            urls=_count(main["urls"]),
            domains=_count(main["domains"]),
            size=_bytes(main["bytes_compressed"]),
        ),
        _(
            "A URL is counted each time that it is captured. Captures that an "
            "access rule hides are counted, and erased ones are not."
        ),
        statistics.COLLECTION,
        periods,
    )


def usage(periods: Periods) -> Exhibit:
    searches = next(iter(periods.values()))["searches"]
    finding = _("No count of searches is kept for this period.")
    if searches:
        finding = _("Searches counted: %(count)s.", count=_count(searches))
    definition = _("The archive keeps nothing about visitors, so it cannot count visits.")
    return _figures("usage", _("Searches"), finding, definition, statistics.USAGE, periods)


def preservation(periods: Periods) -> Exhibit:
    main = next(iter(periods.values()))
    finding = _("No fixity check has read these files, so nothing is known of their copies.")
    if main["bytes_replicated"] is not None:
        finding = _(
            "Of %(size)s, %(replicated)s is known to have a replica, and %(lost)s to be lost or "
            "damaged.",
            size=_bytes(main["bytes_compressed"]),
            replicated=_bytes(main["bytes_replicated"]),
            lost=_bytes(main["bytes_lost"]),
        )
    definition = _("By the latest fixity check of each file, whatever the year of the report.")
    return _figures(
        "preservation", _("Copies"), finding, definition, statistics.PRESERVATION, periods
    )


def indicators(periods: Periods) -> Exhibit:
    main = next(iter(periods.values()))
    finding = _("Nothing was captured.")
    if main["urls"]:
        finding = _(
            "%(online)s of the URLs can be read online, and %(indexed)s can be searched by their "
            "text.",
            online=_share(main["accessible_online"]),
            indexed=_share(main["full_text_indexed"]),
        )
    definition = _(
        "By the access rules, the search index and the fixity checks as they stand today."
    )
    return _figures(
        "indicators", _("Quality indicators"), finding, definition, statistics.INDICATORS, periods
    )


def not_known() -> Exhibit:
    rows = [[_(each.label), None, _(each.method)] for each in statistics.NOT_KNOWN]
    columns = [(_("Statistic"), Unit.TEXT), (_("Value"), Unit.NUMBER), (_("Source"), Unit.TEXT)]
    return Exhibit(
        name="not_known",
        title=_("For the library to fill in"),
        finding=_("The standard also asks for these, which the archive cannot know."),
        definition=_("The spreadsheet has an empty cell for each."),
        table=ReportTable(columns, rows),
        in_summary=True,
    )


def _figures(
    name: str,
    title: str,
    finding: str,
    definition: str,
    group: Sequence[IsoStatistic],
    periods: Periods,
) -> Exhibit:
    columns = [
        (_("Statistic"), Unit.TEXT),
        *((heading, Unit.COUNT) for heading in periods),
        (_("What is counted"), Unit.TEXT),
    ]
    rows = [
        [_(s.label), *(Figure(found[s.name], s.unit) for found in periods.values()), _(s.method)]
        for s in group
    ]
    table = ReportTable(columns, rows)
    return Exhibit(
        name=name, title=title, finding=finding, definition=definition, table=table, in_summary=True
    )


def distributions(found: dict[str, Rows]) -> list[Exhibit]:
    every = _("All URLs, with their uncompressed size.")
    successful = _(
        "URLs with status 200, by the media type that their bytes show, or else the declared one."
    )
    name_of = current_language().language_name
    languages = [
        row | {"name": name_of(row["name"])} if row["name"] != "all others" else row
        for row in found["languages"]
    ]
    return [
        _classes("statuses", _("Status codes"), _("Status"), every, found["statuses"]),
        _classes("tlds", _("Top-level domains"), _("Domain"), every, found["tlds"]),
        _domain_sizes(found["domain_sizes"]),
        _classes(
            "format_types", _("Types of format"), _("Type"), successful, found["format_types"]
        ),
        _classes("formats", _("Formats"), _("Type"), successful, found["formats"]),
        _classes(
            "languages",
            _("Languages"),
            _("Language"),
            _("URLs with status 200 and a text whose language was recognized."),
            languages,
        ),
    ]


def years(rows: Rows) -> Exhibit:
    names = [words.class_name(row["name"]) for row in rows]
    series = ChartSeries(_("URLs"), names, [row["urls"] for row in rows], ChartType.BARS)
    return Exhibit(
        name="years",
        title=_("Chronological coverage"),
        finding=_(
            "The first captures are from %(first)s, and the latest from %(last)s.",
            first=names[0],
            last=names[-1],
        ),
        definition=_("URLs by the year of their capture, with their uncompressed size."),
        table=_table(_("Year"), rows),
        chart=Chart([series], "", _("URLs"), Unit.COUNT),
    )


def _classes(name: str, title: str, heading: str, definition: str, rows: Rows) -> Exhibit:
    table, finding = _table(heading, rows), _("Nothing was captured.")
    if rows:
        top, _urls, share, _size = table.rows[0]
        finding = _("The commonest is “%(name)s”, with %(share)s.", name=top, share=_share(share))
    if len(rows) > MAX_CLASSES:
        definition += " " + _("Only the first %(count)s are named.", count=MAX_CLASSES)
    drawn = table.rows[:_MAX_BARS]
    series = ChartSeries("", [row[0] for row in drawn], [row[2] for row in drawn], ChartType.BARS)
    return Exhibit(
        name=name,
        title=title,
        finding=finding,
        definition=definition,
        table=table,
        chart=Chart([series], "", _("Share")),
        page_rows=_PAGE_ROWS,
    )


def _table(heading: str, rows: Rows) -> ReportTable:
    total = sum(row["urls"] for row in rows)
    return ReportTable(
        [
            (heading, Unit.TEXT),
            (_("URLs"), Unit.COUNT),
            (_("Share"), Unit.SHARE),
            (_("Size"), Unit.BYTES),
        ],
        [[words.class_name(r["name"]), r["urls"], r["urls"] / total, r["bytes"]] for r in rows],
    )


def _domain_sizes(rows: Rows) -> Exhibit:
    names, counts = [words.class_name(r["name"]) for r in rows], [r["domains"] for r in rows]
    finding = _("Nothing was captured.")
    if rows:
        commonest = names[counts.index(max(counts))]
        finding = _(
            "The commonest is “%(name)s”, with %(share)s.",
            name=commonest,
            share=_share(max(counts) / sum(counts)),
        )
    return Exhibit(
        name="domain_sizes",
        title=_("URLs a domain"),
        finding=finding,
        definition=_("Domains, by their number of URLs."),
        table=ReportTable(
            [(_("URLs a domain"), Unit.TEXT), (_("Domains"), Unit.COUNT), (_("URLs"), Unit.COUNT)],
            list(zip(names, counts, (row["urls"] for row in rows), strict=True)),
        ),
        chart=Chart([ChartSeries("", names, counts, ChartType.BARS)], "", _("Domains"), Unit.COUNT),
    )
