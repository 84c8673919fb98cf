"""The charts and tables of the web report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from archiver.settings.crawling import CrawlSettings
from archiver.translation import N_, _, current_language
from reports.common import contents, study, words
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, Figure, ReportTable, Unit
from reports.common.queries import shares
from reports.web import limits, measures
from reports.web.distributions import Distribution
from reports.web.measures import MEASURES, Measure
from reports.web.statistics import TOP, WebStatistics

_MAX_CATEGORIES = 8
_MIN_CONTENTS = 1000
_STUDY_SHARES = {
    **{name: study.WEB[name] for name in ("tlds", "servers", "languages")},
    "duplicates": shares(study.DUPLICATES),
}
_RANKINGS = {
    "pagerank": (
        N_("Top sites by PageRank"),
        N_("a random surfer's time"),
        N_(
            "PageRank over the graph of sites, in which a site's links to another count once. The "
            "surfer follows a link 85 times in 100."
        ),
    ),
    "authority": (
        N_("Authorities"),
        N_("all authority"),
        N_(
            "By Kleinberg's HITS over the graph of sites: an authority is linked to from good hubs."
        ),
    ),
    "hub": (
        N_("Hubs"),
        N_("all hub weight"),
        N_("By Kleinberg's HITS over the graph of sites: a hub links to good authorities."),
    ),
}


@dataclass(frozen=True, slots=True)
class StatisticsColumns:
    """The statistics that are shown side by side, by heading. The first is the main crawl."""

    #: The crawl, and the one that it is compared with.
    crawls: dict[str, WebStatistics]
    #: Its texts alone, as the study counted; None if that is all of it.
    texts: WebStatistics | None

    @property
    def main(self) -> WebStatistics:
        return next(iter(self.crawls.values()))

    @property
    def with_texts_only(self) -> dict[str, WebStatistics]:
        name = next(iter(self.crawls))
        return self.crawls | (
            {_("%(crawl)s, texts only", crawl=name): self.texts} if self.texts else {}
        )

    def shown(self) -> dict[str, str]:
        return {name: MEASURES[name].unit.show(value) for name, value in self.main.figures.items()}


def study_comparison(crawl_stats: StatisticsColumns) -> Exhibit:
    columns = {label: stats.values for label, stats in crawl_stats.with_texts_only.items()}
    columns[study.WEB_LABEL], main = study.WEB, crawl_stats.main.values
    rows: list[list[Any]] = [
        [_(m.label), *(Figure(values[m.name], m.unit) for values in columns.values())]
        for m in measures.OF_THE_STUDY
    ]
    for name, label in (
        ("tlds", N_("Sites in .%(name)s")),
        ("servers", N_("Sites on %(name)s")),
        ("languages", N_("Texts in %(name)s")),
    ):
        for key in [key for key in main[name] if key != "unknown"][:2]:
            own = [stats.values[name] for stats in crawl_stats.with_texts_only.values()]
            found = [values.get(key, 0.0) if values else None for values in own]
            rows.append([_(label, name=key), *found, study.WEB[name].get(key)])
    return Exhibit(
        name="figures",
        title=_("Beside the study"),
        finding=_(
            "The crawl has %(contents)s on %(sites)s, with %(share)s duplicates.",
            contents=words.contents(main["contents"]),
            sites=words.sites(main["sites"]),
            share=crawl_stats.shown()["duplicates"],
        ),
        definition=_(contents.DEFINITION)
        + " "
        + _(
            "The study crawled only types that hold text, so only texts can be compared with its "
            "figures. Sizes and counts for each thing are means."
        ),
        table=ReportTable(
            [(_("Measure"), Unit.TEXT), *((label, Unit.SHARE) for label in columns)], rows
        ),
        in_summary=True,
    )


def distribution(spec: Distribution, crawl_stats: StatisticsColumns) -> Exhibit:
    study_shares = _STUDY_SHARES.get(spec.name)
    counts = crawl_stats.main.distributions[spec.name]
    texts_differ = crawl_stats.texts and crawl_stats.texts.distributions[spec.name] != counts
    compared = crawl_stats.with_texts_only if study_shares and texts_differ else crawl_stats.crawls
    columns = {label: shares(item.distributions[spec.name]) for label, item in compared.items()}
    labels = list(dict.fromkeys(label for column in columns.values() for label in column))
    if not spec.bins and len(labels) > _MAX_CATEGORIES + 1:
        labels = [*labels[:_MAX_CATEGORIES], "all others"]
        counts = _with_rest(counts, labels)
        columns = {heading: _with_rest(column, labels) for heading, column in columns.items()}
    names = [words.class_name(label) for label in labels]
    mark = ChartType.COLUMNS if spec.bins else ChartType.BARS
    series = [
        ChartSeries(heading, names, [column.get(k, 0.0) if column else None for k in labels], mark)
        for heading, column in columns.items()
    ]
    if study_shares and any(label in study_shares for label in labels):
        series.append(
            ChartSeries(study.WEB_LABEL, names, [*map(study_shares.get, labels)], mark, True)
        )
    headings = [item.label for item in series] if len(series) > 1 else [_("Share")]
    rows = zip(names, (counts.get(k, 0) for k in labels), *(item.y for item in series), strict=True)
    return Exhibit(
        name=spec.name,
        title=_(spec.title),
        finding=_finding(spec, crawl_stats),
        definition=_(spec.definition),
        table=ReportTable(
            [
                (_(spec.by), Unit.TEXT),
                (words.capital(_(spec.noun)), Unit.COUNT),
                *((heading, Unit.SHARE) for heading in headings),
            ],
            list(rows),
        ),
        chart=Chart(series, _(spec.by), _("Share of %(things)s", things=_(spec.noun))),
    )


def _with_rest(column: dict[str, Any], labels: Sequence[str]) -> dict[str, Any]:
    rest = sum(value for label, value in column.items() if label not in labels)
    return column | {labels[-1]: rest} if column else {}


def _finding(spec: Distribution, crawl_stats: StatisticsColumns) -> str:
    found = shares(crawl_stats.main.distributions[spec.name])
    if not found:
        return _("The crawl has none of these %(things)s.", things=_(spec.noun))
    known = {label: share for label, share in found.items() if label != "unknown"}
    if not known:
        return _("This is unknown for all of the crawl's %(things)s.", things=_(spec.noun))
    top = max(known, key=known.__getitem__)
    language = current_language().locale.languages.get(top, top)
    return _(
        spec.finding,
        top=words.class_name(top),
        top_language=language,
        top_share=Unit.SHARE.show(found[top]),
        **crawl_stats.shown(),
    )


def defects(
    name: str,
    title: str,
    group: Sequence[Measure],
    definition: str,
    crawl_stats: StatisticsColumns,
) -> Exhibit:
    labels = [_(measure.label) for measure in group]
    series = [
        ChartSeries(
            heading, labels, [stats.figures[measure.name] for measure in group], ChartType.BARS
        )
        for heading, stats in crawl_stats.crawls.items()
    ]
    found = {label: share for label, share in zip(labels, series[0].y, strict=True) if share}
    finding = _("None of these faults was found.")
    if all(share is None for share in series[0].y):
        finding = _("The crawl has no pages to measure.")
    if found:
        worst = max(found, key=found.__getitem__)
        finding = _(
            "The commonest fault is %(fault)s, at %(share)s.",
            fault=worst.lower(),
            share=Unit.SHARE.show(found[worst]),
        )
    return Exhibit(
        name=name,
        title=title,
        finding=finding,
        definition=definition,
        table=ReportTable(
            [(_("Fault"), Unit.TEXT), *((item.label, Unit.SHARE) for item in series)],
            list(zip(labels, *(item.y for item in series), strict=True)),
        ),
        chart=Chart(series, "", _("Share")),
    )


def media_types(crawl_stats: StatisticsColumns) -> Exhibit:
    kinds = crawl_stats.main.media_types[:15]
    labels = [kind["type"] for kind in kinds[:_MAX_CATEGORIES]]
    series = []
    for heading, stats in crawl_stats.crawls.items():
        by_type = {kind["type"]: kind["share"] for kind in stats.media_types}
        series.append(
            ChartSeries(heading, labels, [by_type.get(k, 0.0) for k in labels], ChartType.BARS)
        )
    top = kinds[0]
    finding = N_(
        "The commonest type is %(type)s, with %(share)s of contents and %(size)s on average."
    )
    if top["text_ratio"]:
        finding = N_(
            "The commonest type is %(type)s, with %(share)s of contents and %(size)s on average, "
            "of which %(text)s is text."
        )
    return Exhibit(
        name="media_types",
        title=_("Media types"),
        finding=_(
            finding,
            type=top["type"],
            share=Unit.SHARE.show(top["share"]),
            size=Unit.BYTES.show(top["size"]),
            text=Unit.SHARE.show(top["text_ratio"]),
        ),
        definition=_(
            "Contents by declared media type, or by their bytes where the label says "
            "nothing, with their mean decoded size and the mean size of their text in UTF-8."
        ),
        table=ReportTable(
            [
                *((_("Type"), Unit.TEXT), (_("Contents"), Unit.COUNT), (_("Share"), Unit.SHARE)),
                *((_("Size"), Unit.BYTES), (_("Text"), Unit.BYTES), (_("Text ÷ size"), Unit.SHARE)),
                *((_("Size in 2003"), Unit.BYTES), (_("Text in 2003"), Unit.BYTES)),
            ],
            [[*kind.values(), *study.SIZES.get(kind["type"], (None, None))] for kind in kinds],
        ),
        chart=Chart(series, "", _("Share of contents")),
    )


def ranking(score: str, stats: WebStatistics) -> Exhibit:
    title, whole, definition = map(_, _RANKINGS[score])
    sites = stats.top_sites[score] if stats.figures["sites_with_inlinks"] else []
    finding = _("No site of the crawl links to another, so none ranks above the rest.")
    if sites:
        first = Unit.SHARE.show(sites[0][score])
        finding = _("The first site has %(share)s of %(whole)s.", share=first, whole=whole)
        if len(sites) == TOP:
            held = Unit.SHARE.show(min(1, sum(site[score] for site in sites)))
            finding = _(
                "The first site has %(share)s of %(whole)s, and the first %(count)s have %(held)s.",
                share=first,
                whole=whole,
                count=TOP,
                held=held,
            )
    columns = {
        "site": (_("Site"), Unit.ADDRESS),
        score: (_("Score"), Unit.SHARE),
        "inlinks": (_("Sites that link to it"), Unit.COUNT),
        "outlinks": (_("Sites that it links to"), Unit.COUNT),
        "contents": (_("Contents"), Unit.COUNT),
    }
    rows = [[site[name] for name in columns] for site in sites]
    table = ReportTable(list(columns.values()), rows)
    return Exhibit(name=score, title=title, finding=finding, definition=definition, table=table)


def suggested_limits(found: limits.SuggestedLimits, current: CrawlSettings) -> Exhibit:
    def row(label: str, limit: limits.SuggestedLimit, now: int, unit: Unit) -> list[Any]:
        return [
            label,
            Figure(now, unit),
            Figure(limit.value, unit),
            limit.measured,
            limit.exceeding,
        ]

    rows = [row(_("Pages a site"), found.pages, current.max_pages_per_site, Unit.COUNT)]
    rows += [row(k, limit, current.longest_body(k), Unit.BYTES) for k, limit in found.sizes.items()]
    finding = _("These settings, for the [crawl] section of archive.toml, fit a web like this one.")
    if sum(limit.measured for limit in found.sizes.values()) < _MIN_CONTENTS:
        finding = _(
            "These settings, for the [crawl] section of archive.toml, fit a web like this one, but "
            "a crawl of under %(count)s contents is a poor guide.",
            count=Unit.COUNT.show(_MIN_CONTENTS),
        )
    headings = (_("Now"), _("Suggested"), _("Measured on"), _("Would have cut"))
    return Exhibit(
        name="limits",
        title=_("Suggested limits"),
        finding=finding,
        definition=_(limits.DEFINITION),
        table=ReportTable([(_("Limit"), Unit.TEXT), *((h, Unit.COUNT) for h in headings)], rows),
        listing=found.toml(current),
        in_summary=True,
    )
