"""Builds the web report."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from archiver.errors import NotArchived, UsageError
from archiver.model.crawl import Crawl
from archiver.settings.crawling import CrawlSettings, ScopeSettings
from archiver.tables import Connection, Tables
from archiver.translation import N_, _, current_language
from reports.common import crawls as selection
from reports.common import study, words
from reports.common.contents import (
    DEFINITION,
    ContentFilter,
    CrawlDates,
    crawl_dates,
    materialize_contents,
)
from reports.common.model import Exhibit, Figure, Report
from reports.common.queries import single_value
from reports.web import distributions, exhibits, limits, measures
from reports.web.exhibits import StatisticsColumns
from reports.web.statistics import compute_statistics, prepare

_HEADLINES = ("contents", "sites", "contents_per_site", "duplicates", "sites_with_inlinks")


def web_report(
    tables: Tables,
    scope: ScopeSettings,
    current: CrawlSettings,
    crawl: Crawl,
    content_filter: ContentFilter | None = None,
    against: Crawl | None = None,
) -> Report:
    content_filter = content_filter or ContentFilter()
    if against == crawl:
        raise UsageError(f"The report is on {crawl.name!r} already. Give --against another crawl.")
    national = (
        [tld for tld in scope.tlds if tld in content_filter.tlds]
        or content_filter.tlds
        or scope.tlds
    )
    with _open_crawl(tables, crawl, content_filter) as (db, captured):
        compared = {crawl.name: compute_statistics(db, national, texts_only=False)}
        suggested = limits.suggest(db)
        is_mixed = single_value(db, "SELECT bool_or(NOT holds_text) FROM contents")
        texts = compute_statistics(db, national, texts_only=True) if is_mixed else None
    if against:
        with _open_crawl(tables, against, content_filter) as (db, _dates):
            compared[against.name] = compute_statistics(db, national, texts_only=False)
    columns = StatisticsColumns(compared, texts)
    crawls = [crawl, *filter(None, [against])]

    def build() -> Report:
        notes = [*_state_notes(crawls), *selection.index_notes(tables.storage, crawls)]
        values: dict[str, Any] = {
            **{"crawl": crawl.name, "series": crawl.series, "timestamp": captured.timestamp},
            **columns.main.values,
            "texts_only": (texts or columns.main).values,
            "study": study.WEB,
            "against": against and {"crawl": against.name, **compared[against.name].values},
            "limits": suggested.settings(current),
            "notes": notes,
        }
        figures = [measures.MEASURES[name] for name in _HEADLINES]
        return Report(
            kind="web",
            name=f"web-{crawl.uid}{content_filter.suffix}",
            title=_("A portrait of the web"),
            period=captured.period,
            subject=crawl.name,
            coverage=_coverage(crawl, captured, content_filter, against),
            headlines={_(m.label): Figure(values[m.name], m.unit) for m in figures},
            notes=notes,
            sections=_sections(columns)
            | {_("Limits"): [exhibits.suggested_limits(suggested, current)]},
            values=values,
            credit=_(study.CREDIT),
            crawls=[each.name for each in crawls],
        )

    return Report.translatable(build)


@contextmanager
def _open_crawl(
    tables: Tables, crawl: Crawl, content_filter: ContentFilter
) -> Iterator[tuple[Connection, CrawlDates]]:
    with tables.connect(crawls=[crawl]) as db:
        materialize_contents(db, "all_contents", crawl, content_filter)
        if not (captured := crawl_dates(db, "all_contents")):
            narrowed = f" ({', '.join(content_filter.words)})" if content_filter.words else ""
            raise NotArchived(
                f"The crawl {crawl.name!r} has no contents{narrowed}. {DEFINITION}\n"
                "To see what it did fetch, run: archiver report crawl"
            )
        prepare(db, crawl)
        yield db, captured


def _coverage(
    crawl: Crawl, captured: CrawlDates, content_filter: ContentFilter, against: Crawl | None
) -> str:
    first, last = map(current_language().day, (captured.period.first, captured.period.last))
    period = N_("A crawl of the %(series)s series, captured from %(first)s to %(last)s")
    if first == last:
        period = N_("A crawl of the %(series)s series, captured on %(first)s")
    beside = [_("beside %(crawl)s", crawl=against.name)] if against else []
    parts = [_(period, series=crawl.series, first=first, last=last), *content_filter.words, *beside]
    return "; ".join(parts) + "."


def _state_notes(crawls: list[Crawl]) -> list[str]:
    return [
        _(
            "The crawl %(name)s is %(state)s, not complete: its figures describe only the part of "
            "the web that it reached.",
            name=crawl.name,
            state=words.state(crawl.state),
        )
        for crawl in crawls
        if not selection.is_complete(crawl)
    ]


def _sections(columns: StatisticsColumns) -> dict[str, list[Exhibit]]:
    def charts_of(group: tuple[distributions.Distribution, ...]) -> list[Exhibit]:
        return [exhibits.distribution(each, columns) for each in group]

    accessibility = exhibits.defects(
        "accessibility",
        _("Accessibility"),
        measures.ACCESSIBILITY,
        _(
            "Shares of img elements with no alt attribute, and of HTML contents with no lang "
            "attribute or no title."
        ),
        columns,
    )
    formats = exhibits.defects(
        "formats",
        _("Respect for formats"),
        measures.FORMATS,
        _(
            "Shares of HTML contents that declare no doctype, no charset, or a charset that their "
            "bytes contradict; and of all contents whose bytes contradict their media type."
        ),
        columns,
    )
    rankings = [exhibits.ranking(s, columns.main) for s in ("pagerank", "authority", "hub")]
    return {
        _("In brief"): [exhibits.study_comparison(columns)],
        _("Sites"): charts_of(distributions.SITES),
        _("Contents"): [exhibits.media_types(columns), *charts_of(distributions.CONTENTS)],
        _("Links"): [*charts_of(distributions.LINKS), *rankings],
        _("Quality"): [accessibility, formats, *charts_of(distributions.QUALITY)],
    }
