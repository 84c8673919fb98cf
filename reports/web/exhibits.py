"""The charts and tables of the web report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from babel import Locale

from archiver.cli.output import counted
from archiver.settings.crawling import CrawlSettings
from reports.common import contents, study
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, Figure, ReportTable, Unit
from reports.common.queries import shares
from reports.web import limits, measures
from reports.web.distributions import Distribution
from reports.web.measures import MEASURES, Measure
from reports.web.statistics import TOP, WebStatistics

_MOST_NAMES = 8
_THIN = 1000
_STUDY_SHARES = {
    **{name: study.WEB[name] for name in ("tlds", "servers", "languages")},
    "duplicates": shares(study.DUPLICATES),
}
_RANKINGS = {
    "pagerank": (
        "Top sites by PageRank",
        "a random surfer's time",
        "PageRank over the graph of sites, in which a site's links to another count once. The "
        "surfer follows a link 85 times in 100.",
    ),
    "authority": (
        "Authorities",
        "all authority",
        "By Kleinberg's HITS over the graph of sites: an authority is linked to from good hubs.",
    ),
    "hub": (
        "Hubs",
        "all hub weight",
        "By Kleinberg's HITS over the graph of sites: a hub links to good authorities.",
    ),
}


@dataclass(frozen=True, slots=True)
class StatisticsColumns:
    """The surveys that stand side by side, each under its heading. The first is the subject."""

    #: The crawl, and the one that it is compared with.
    crawls: dict[str, WebStatistics]
    #: Its texts alone, as the study counted; None if that is all of it.
    texts: WebStatistics | None

    @property
    def main(self) -> WebStatistics:
        return next(iter(self.crawls.values()))

    @property
    def beside_study(self) -> dict[str, WebStatistics]:
        name = next(iter(self.crawls))
        return self.crawls | ({f"{name}, texts only": self.texts} if self.texts else {})

    def shown(self) -> dict[str, str]:
        return {name: MEASURES[name].unit.show(value) for name, value in self.main.figures.items()}


def beside_the_study(surveys: StatisticsColumns) -> Exhibit:
    columns = {label: survey.values for label, survey in surveys.beside_study.items()}
    columns[study.WEB_LABEL], main = study.WEB, surveys.main.values
    rows: list[list[Any]] = [
        [m.label, *(Figure(values[m.name], m.unit) for values in columns.values())]
        for m in measures.OF_THE_STUDY
    ]
    for name, label in (
        ("tlds", "Sites in ."),
        ("servers", "Sites on "),
        ("languages", "Texts in "),
    ):
        for key in [key for key in main[name] if key != "unknown"][:2]:
            ours = [survey.values[name] for survey in surveys.beside_study.values()]
            found = [values.get(key, 0.0) if values else None for values in ours]
            rows.append([label + key, *found, study.WEB[name].get(key)])
    return Exhibit(
        name="figures",
        title="Beside the study",
        finding=f"The crawl has {counted(main['contents'], 'content')} on "
        f"{counted(main['sites'], 'site')}, with {surveys.shown()['duplicates']} duplicates.",
        definition=f"{contents.DEFINITION} The study crawled only types that hold text, so only "
        "texts can be compared with its figures. Sizes and counts for each thing are means.",
        sheet=ReportTable(
            [("Measure", Unit.TEXT), *((label, Unit.SHARE) for label in columns)], rows
        ),
        in_summary=True,
    )


def distribution(each: Distribution, surveys: StatisticsColumns) -> Exhibit:
    theirs = _STUDY_SHARES.get(each.name)
    counts = surveys.main.distributions[each.name]
    texts_differ = surveys.texts and surveys.texts.distributions[each.name] != counts
    compared = surveys.beside_study if theirs and texts_differ else surveys.crawls
    columns = {label: shares(one.distributions[each.name]) for label, one in compared.items()}
    labels = list(dict.fromkeys(label for column in columns.values() for label in column))
    if not each.classes and len(labels) > _MOST_NAMES + 1:
        labels = [*labels[:_MOST_NAMES], "all others"]
        counts = _with_rest(counts, labels)
        columns = {heading: _with_rest(column, labels) for heading, column in columns.items()}
    mark = ChartType.COLUMNS if each.classes else ChartType.BARS
    series = [
        ChartSeries(heading, labels, [column.get(k, 0.0) if column else None for k in labels], mark)
        for heading, column in columns.items()
    ]
    if theirs and any(label in theirs for label in labels):
        series.append(ChartSeries(study.WEB_LABEL, labels, [*map(theirs.get, labels)], mark, True))
    headings = [one.label for one in series] if len(series) > 1 else ["Share"]
    rows = zip(labels, (counts.get(k, 0) for k in labels), *(one.y for one in series), strict=True)
    return Exhibit(
        name=each.name,
        title=each.title,
        finding=_finding(each, surveys),
        definition=each.definition,
        sheet=ReportTable(
            [
                (each.by, Unit.TEXT),
                (each.things[0].upper() + each.things[1:], Unit.COUNT),
                *((heading, Unit.SHARE) for heading in headings),
            ],
            list(rows),
        ),
        chart=Chart(series, each.by, f"Share of {each.things}"),
    )


def _with_rest(column: dict[str, Any], labels: Sequence[str]) -> dict[str, Any]:
    rest = sum(value for label, value in column.items() if label not in labels)
    return column | {labels[-1]: rest} if column else {}


def _finding(each: Distribution, surveys: StatisticsColumns) -> str:
    found = shares(surveys.main.distributions[each.name])
    if not found:
        return f"The crawl has none of these {each.things}."
    known = {label: share for label, share in found.items() if label != "unknown"}
    if not known:
        return f"This is unknown for all of the crawl's {each.things}."
    top = max(known, key=known.__getitem__)
    language = Locale("en").languages.get(top, top)
    return each.finding.format(
        top=top, top_language=language, top_share=Unit.SHARE.show(found[top]), **surveys.shown()
    )


def faults(
    name: str, title: str, group: Sequence[Measure], about: str, of: StatisticsColumns
) -> Exhibit:
    labels = [measure.label for measure in group]
    series = [
        ChartSeries(
            heading, labels, [survey.figures[measure.name] for measure in group], ChartType.BARS
        )
        for heading, survey in of.crawls.items()
    ]
    found = {label: share for label, share in zip(labels, series[0].y, strict=True) if share}
    finding = "None of these faults was found."
    if all(share is None for share in series[0].y):
        finding = "The crawl has no pages to measure."
    if found:
        worst = max(found, key=found.__getitem__)
        finding = f"The commonest fault is {worst.lower()}, at {Unit.SHARE.show(found[worst])}."
    return Exhibit(
        name=name,
        title=title,
        finding=finding,
        definition=about,
        sheet=ReportTable(
            [("Fault", Unit.TEXT), *((one.label, Unit.SHARE) for one in series)],
            list(zip(labels, *(one.y for one in series), strict=True)),
        ),
        chart=Chart(series, "", "Share"),
    )


def media_types(surveys: StatisticsColumns) -> Exhibit:
    kinds = surveys.main.media_types[:15]
    labels = [kind["type"] for kind in kinds[:_MOST_NAMES]]
    series = []
    for heading, survey in surveys.crawls.items():
        by_type = {kind["type"]: kind["share"] for kind in survey.media_types}
        series.append(
            ChartSeries(heading, labels, [by_type.get(k, 0.0) for k in labels], ChartType.BARS)
        )
    top = kinds[0]
    text = f", of which {Unit.SHARE.show(top['text_ratio'])} is text" if top["text_ratio"] else ""
    return Exhibit(
        name="media_types",
        title="Media types",
        finding=f"The commonest type is {top['type']}, with {Unit.SHARE.show(top['share'])} of "
        f"contents and {Unit.BYTES.show(top['size'])} on average{text}.",
        definition="Contents by declared media type, or by their bytes where the label says "
        "nothing, with their mean decoded size and the mean size of their text in UTF-8.",
        sheet=ReportTable(
            [
                *(("Type", Unit.TEXT), ("Contents", Unit.COUNT), ("Share", Unit.SHARE)),
                *(("Size", Unit.BYTES), ("Text", Unit.BYTES), ("Text ÷ size", Unit.SHARE)),
                *(("Size in 2003", Unit.BYTES), ("Text in 2003", Unit.BYTES)),
            ],
            [[*kind.values(), *study.SIZES.get(kind["type"], (None, None))] for kind in kinds],
        ),
        chart=Chart(series, "", "Share of contents"),
    )


def ranking(score: str, survey: WebStatistics) -> Exhibit:
    title, whole, definition = _RANKINGS[score]
    sites = survey.top_sites[score] if survey.figures["sites_with_inlinks"] else []
    finding = "No site of the crawl links to another, so none ranks above the rest."
    if sites:
        finding = f"The first site has {Unit.SHARE.show(sites[0][score])} of {whole}"
        held = Unit.SHARE.show(min(1, sum(site[score] for site in sites)))
        finding += f", and the first {TOP} have {held}." if len(sites) == TOP else "."
    columns = {
        "site": ("Site", Unit.ADDRESS),
        score: ("Score", Unit.SHARE),
        "inlinks": ("Sites that link to it", Unit.COUNT),
        "outlinks": ("Sites that it links to", Unit.COUNT),
        "contents": ("Contents", Unit.COUNT),
    }
    rows = [[site[name] for name in columns] for site in sites]
    sheet = ReportTable(list(columns.values()), rows)
    return Exhibit(name=score, title=title, finding=finding, definition=definition, sheet=sheet)


def suggested_limits(found: limits.SuggestedLimits, present: CrawlSettings) -> Exhibit:
    def row(label: str, limit: limits.SuggestedLimit, now: int, unit: Unit) -> list[Any]:
        return [label, Figure(now, unit), Figure(limit.value, unit), limit.among, limit.cuts]

    rows = [row("Pages a site", found.pages, present.max_pages_per_site, Unit.COUNT)]
    rows += [row(k, limit, present.longest_body(k), Unit.BYTES) for k, limit in found.sizes.items()]
    finding = "These settings, for the [crawl] section of archive.toml, fit a web like this one"
    if sum(limit.among for limit in found.sizes.values()) < _THIN:
        finding += f", but a crawl of under {_THIN:,} contents is a poor guide"
    headings = ("Now", "Suggested", "Measured on", "Would have cut")
    return Exhibit(
        name="limits",
        title="Suggested limits",
        finding=finding + ".",
        definition=limits.DEFINITION,
        sheet=ReportTable([("Limit", Unit.TEXT), *((h, Unit.COUNT) for h in headings)], rows),
        listing=found.toml(present),
        in_summary=True,
    )
