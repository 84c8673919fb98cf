"""Making the web report."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.crawl import Crawl
from archiver.settings.crawling import CrawlSettings, ScopeSettings
from archiver.tables import Connection, Tables
from reports.common import crawls as choosing
from reports.common import study
from reports.common.contents import DEFINITION, ContentFilter, CrawlDates, dating, keep_contents
from reports.common.model import Exhibit, Figure, Report
from reports.common.queries import one
from reports.web import distributions, exhibits, limits, measures
from reports.web.exhibits import StatisticsColumns
from reports.web.statistics import prepare, survey

_HEADLINES = ("contents", "sites", "contents_per_site", "duplicates", "sites_with_inlinks")


def web_report(
    tables: Tables,
    scope: ScopeSettings,
    present: CrawlSettings,
    crawl: Crawl,
    narrowing: ContentFilter | None = None,
    against: Crawl | None = None,
) -> Report:
    narrowing = narrowing or ContentFilter()
    if against == crawl:
        raise UsageError(f"The report is on {crawl.name!r} already. Give --against another crawl.")
    national = [tld for tld in scope.tlds if tld in narrowing.tlds] or narrowing.tlds or scope.tlds
    with _opened(tables, crawl, narrowing) as (db, when):
        compared = {crawl.name: survey(db, national, texts_only=False)}
        suggested = limits.suggest(db)
        is_mixed = one(db, "SELECT bool_or(NOT holds_text) FROM contents")
        texts = survey(db, national, texts_only=True) if is_mixed else None
    if against:
        with _opened(tables, against, narrowing) as (db, _):
            compared[against.name] = survey(db, national, texts_only=False)
    surveys = StatisticsColumns(compared, texts)
    crawls = [crawl, *filter(None, [against])]
    notes = [*_state_notes(crawls), *choosing.index_notes(tables.storage, crawls)]
    values: dict[str, Any] = {
        **{"crawl": crawl.name, "series": crawl.series, "timestamp": when.timestamp},
        **surveys.main.values,
        "texts_only": (texts or surveys.main).values,
        "study": study.WEB,
        "against": against and {"crawl": against.name, **compared[against.name].values},
        "limits": suggested.settings(present),
        "notes": notes,
    }
    figures = [measures.MEASURES[name] for name in _HEADLINES]
    return Report(
        kind="web",
        name=f"web-{crawl.uid}{narrowing.suffix}",
        title="A portrait of the web",
        period=when.period,
        subject=crawl.name,
        coverage=_coverage(crawl, when, narrowing, against),
        headlines={m.label: Figure(values[m.name], m.unit) for m in figures},
        notes=notes,
        sections=_sections(surveys) | {"Limits": [exhibits.suggested_limits(suggested, present)]},
        values=values,
        credit=study.CREDIT,
    )


@contextmanager
def _opened(
    tables: Tables, crawl: Crawl, narrowing: ContentFilter
) -> Iterator[tuple[Connection, CrawlDates]]:
    with tables.connect(crawls=[crawl]) as db:
        keep_contents(db, "all_contents", crawl, narrowing)
        if not (when := dating(db, "all_contents")):
            narrowed = f" ({', '.join(narrowing.words)})" if narrowing.words else ""
            raise NotArchived(
                f"The crawl {crawl.name!r} has no contents{narrowed}. {DEFINITION}\n"
                "To see what it did fetch, run: archiver report crawl"
            )
        prepare(db, crawl)
        yield db, when


def _coverage(
    crawl: Crawl, when: CrawlDates, narrowing: ContentFilter, against: Crawl | None
) -> str:
    first, last = (dates.readable(t)[:10] for t in (when.period.first, when.period.last))
    period = f"on {first}" if first == last else f"from {first} to {last}"
    words = [f"A crawl of the {crawl.series} series, captured {period}", *narrowing.words]
    return "; ".join([*words, *([f"beside {against.name}"] if against else [])]) + "."


def _state_notes(crawls: list[Crawl]) -> list[str]:
    return [
        f"The crawl {crawl.name} is {crawl.state}, not complete: its figures describe only the "
        "part of the web that it reached."
        for crawl in crawls
        if not choosing.is_whole(crawl)
    ]


def _sections(surveys: StatisticsColumns) -> dict[str, list[Exhibit]]:
    def drawn(group: tuple[distributions.Distribution, ...]) -> list[Exhibit]:
        return [exhibits.distribution(each, surveys) for each in group]

    accessibility = exhibits.faults(
        "accessibility",
        "Accessibility",
        measures.ACCESSIBILITY,
        "Shares of img elements with no alt attribute, and of HTML contents with no lang "
        "attribute or no title.",
        surveys,
    )
    formats = exhibits.faults(
        "formats",
        "Respect for formats",
        measures.FORMATS,
        "Shares of HTML contents that declare no doctype, no charset, or a charset that their "
        "bytes contradict; and of all contents whose bytes contradict their media type.",
        surveys,
    )
    rankings = [exhibits.ranking(s, surveys.main) for s in ("pagerank", "authority", "hub")]
    return {
        "In brief": [exhibits.beside_the_study(surveys)],
        "Sites": drawn(distributions.SITES),
        "Contents": [exhibits.media_types(surveys), *drawn(distributions.CONTENTS)],
        "Links": [*drawn(distributions.LINKS), *rankings],
        "Quality": [accessibility, formats, *drawn(distributions.QUALITY)],
    }
