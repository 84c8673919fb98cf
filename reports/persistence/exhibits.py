"""The charts and tables of the persistence report."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from archiver.model import dates
from reports.common import study
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, ReportTable, Unit
from reports.persistence import forecast, losses
from reports.persistence.cohorts import Cohort, CohortAttribute
from reports.persistence.forecast import CrawlForecast
from reports.persistence.losses import LossCause
from reports.persistence.models import DecayModel
from reports.persistence.pairs import CrawlPair

NOUNS = {"urls": "URLs", "sites": "sites", "contents": "contents"}

_share, _days = Unit.SHARE.show, Unit.DAYS.show
_PAIR_COLUMNS = (("From", Unit.TEXT), ("To", Unit.TEXT), ("Days", Unit.NUMBER))
_BETWEEN = "Days between the crawls"
_UNKNOWN = " The line above a point reaches the share with the unknown counted as alive."
_DEFINITIONS = {
    "urls": "The share of the earlier crawl's URLs that are contents in the later one, changed or "
    "not, whatever their scheme." + _UNKNOWN,
    "sites": "The share of the earlier crawl's sites that are sites in the later one." + _UNKNOWN,
    "contents": "The share of the earlier crawl's digests that the later one has, at any URL.",
}
_CAUSES = {cause: cause.replace("_", " ").replace("http", "HTTP") for cause in LossCause}


def crawls(described: Sequence[dict[str, object]]) -> Exhibit:
    first, last = (dates.readable(str(described[end]["timestamp"]))[:10] for end in (0, -1))
    rows = [
        [c["name"], dates.readable(str(c["timestamp"]))[:10], c["state"], c["contents"], c["sites"]]
        for c in described
    ]
    texts = [(heading, Unit.TEXT) for heading in ("Crawl", "Date", "State")]
    return Exhibit(
        name="crawls",
        title="The crawls",
        finding=f"The series runs from {first} to {last}.",
        definition="A crawl's date is the median time of its contents.",
        table=ReportTable([*texts, ("Contents", Unit.COUNT), ("Sites", Unit.COUNT)], rows),
    )


def half_lives(models: dict[str, DecayModel]) -> Exhibit:
    found = [f"{_half_life(m)} for {NOUNS[k]}" for k, m in models.items() if m.reason is None]
    rows = [
        [
            *(NOUNS[kind], model.half_life_days, "extrapolated" if model.extrapolated else ""),
            *(model.a, model.b, model.r2),
            *(study.PERSISTENCE[kind][name] for name in ("half_life_days", "r2")),
        ]
        for kind, model in models.items()
    ]
    return Exhibit(
        name="models",
        title="Half-lives",
        finding=f"The half-life is {', '.join(found)}."
        if found
        else "These crawls give no half-life.",
        definition="The least-squares fit of share = a + b·ln(days) over all pairs of crawls, "
        "leaving out what a challenge or a rate limit kept the later crawl from. The "
        "half-life is when it reaches a half; it is extrapolated if no interval observed is as "
        "short, or as long.",
        table=ReportTable(
            [
                *(("Of", Unit.TEXT), ("Half-life", Unit.DAYS), ("Remark", Unit.TEXT)),
                *((heading, Unit.NUMBER) for heading in ("a", "b", "R²")),
                *((study.PERSISTENCE_LABEL, Unit.DAYS), ("Its R²", Unit.NUMBER)),
            ],
            rows,
        ),
        in_summary=True,
    )


def _half_life(model: DecayModel) -> str:
    return format_half_life(model.half_life_days) + (
        " (extrapolated)" if model.extrapolated else ""
    )


def format_half_life(days: float | None) -> str:
    """In years, where days would claim a precision that a fit does not have."""
    return f"{Unit.NUMBER.show(days / 365.25)} years" if days and days > 1500 else _days(days)


def decay(kind: str, model: DecayModel, pairs: Sequence[CrawlPair]) -> Exhibit:
    noun = NOUNS[kind]
    plotted = [pair for pair in _with_interval(pairs) if pair.judged[kind] is not None]
    names = [kind] if kind == "contents" else [kind, f"{kind}_upper"]
    days, found = [pair.days for pair in plotted], [pair.judged[kind] or 0 for pair in plotted]
    upper = [pair.values[names[-1]] for pair in plotted] if len(names) > 1 else []
    series = [ChartSeries("Pairs of crawls", days, found, ChartType.POINTS, upper=upper)]
    if plotted and model.share(1) is not None:
        ages = np.geomspace(min(days), max(days), 40).tolist()
        series.append(ChartSeries("Model", ages, [*map(model.share, ages)], ChartType.LINE))
    study_values = study.PERSISTENCE[kind]
    x, y = zip(
        *sorted([*study_values["shares"], (study_values["half_life_days"], 0.5)]), strict=True
    )
    series.append(ChartSeries(study.PERSISTENCE_LABEL, x, y, ChartType.POINTS, muted=True))
    finding = f"There is no half-life for {noun}: {model.reason}."
    if model.reason is None:
        finding = (
            f"Half of all {noun} are {'changed or ' * (kind == 'contents')}gone after "
            f"{_half_life(model)}, by a fit with R² {Unit.NUMBER.show(model.r2)}."
        )
    ordered = sorted(pairs, key=lambda pair: pair.days)
    return Exhibit(
        name=kind,
        title=f"How long {noun} last",
        finding=finding,
        definition=_DEFINITIONS[kind],
        table=ReportTable(
            [
                *_PAIR_COLUMNS,
                *((heading, Unit.SHARE) for heading in ("Left", "At most")[: len(names)]),
                ("Judged", Unit.SHARE),
            ],
            [
                [*pair.ends.values(), *(pair.values[name] for name in names), pair.judged[kind]]
                for pair in ordered
            ],
        ),
        chart=Chart(series, _BETWEEN, f"Share of {noun} left", logarithmic_x=True)
        if plotted
        else None,
    )


def _with_interval(pairs: Sequence[CrawlPair]) -> list[CrawlPair]:
    """The pairs with an interval above zero, which a logarithmic axis can show."""
    return [pair for pair in pairs if pair.days > 0]


def all_pairs(pairs: Sequence[CrawlPair]) -> Exhibit:
    longest = max(pairs, key=lambda pair: pair.days)
    headings = (
        "URLs",
        "URLs at most",
        "Sites",
        "Sites at most",
        "Contents",
        "Same URL",
        "Unchanged",
        *(f"{noun[0].upper()}{noun[1:]} judged" for noun in NOUNS.values()),
    )
    return Exhibit(
        name="pairs",
        title="Every pair of crawls",
        finding=f"After {_days(longest.days)}, {_share(longest.urls)} of URLs, "
        f"{_share(longest.sites)} of sites and {_share(longest.contents)} of contents were left.",
        definition="Shares of the earlier crawl that the later one has. A crawl cannot find what "
        "it does not ask for, so the shares of URLs and sites are lower bounds; “at most” counts "
        "those whose state is unknown as alive. “Judged” leaves out what a challenge or a "
        "rate limit hid from the later crawl; the charts and models use it.",
        table=ReportTable(
            [*_PAIR_COLUMNS, *((heading, Unit.SHARE) for heading in headings)],
            [list(pair.values.values()) for pair in pairs],
        ),
        in_summary=True,
    )


def causes(to_latest: Sequence[CrawlPair]) -> Exhibit:
    pairs = [pair for pair in to_latest if any(pair.missing.values())]
    totals = {cause: sum(pair.missing[cause] for pair in pairs) for cause in LossCause}
    total, unknown = sum(totals.values()), totals.pop(LossCause.UNKNOWN)
    top = max(totals, key=totals.__getitem__)
    if not total:
        finding = "No URL of an earlier crawl is missing from the latest."
    elif unknown == total:
        finding = "The latest crawl does not show why any missing URL is missing: all may be alive."
    else:
        finding = (
            f"The commonest cause is “{_CAUSES[top]}”, for {_share(totals[top] / total)} of the "
            f"missing URLs{f'; {_share(unknown / total)} may be alive' * bool(unknown)}."
        )
    ages = [_days(pair.days) for pair in pairs]
    series = [
        ChartSeries(
            label,
            ages,
            [pair.causes[cause] for pair in pairs],
            ChartType.STACKS,
            label == "unknown",
        )
        for cause, label in _CAUSES.items()
    ]
    return Exhibit(
        name="deaths",
        title="Why URLs are missing from the latest crawl",
        finding=finding,
        definition=f"{losses.DEFINITION} The study found 78% replaced, 21% site gone, at 54 days.",
        table=ReportTable(
            [
                *(("From", Unit.TEXT), ("Days", Unit.NUMBER), ("Missing", Unit.COUNT)),
                *((label[0].upper() + label[1:], Unit.SHARE) for label in _CAUSES.values()),
            ],
            [[p.earlier.name, p.days, sum(p.missing.values()), *p.causes.values()] for p in pairs],
        ),
        chart=Chart(series, "", "Share of the missing URLs"),
        in_summary=True,
    )


def cohort_survival(attribute: CohortAttribute, cohorts: Sequence[Cohort]) -> Exhibit:
    noun = NOUNS[attribute.kind]
    bins = {label: [c for c in cohorts if c.label == label] for label in attribute.bins.labels}
    overall = {
        label: sum(c.lasted for c in group) / count
        for label, group in bins.items()
        if (count := sum(c.count for c in group))
    }
    best, worst = max(overall, key=overall.__getitem__), min(overall, key=overall.__getitem__)
    if len(overall) == 1:
        finding = f"All the earlier {noun} are of one kind, so there is nothing to compare."
    elif overall[best] - overall[worst] < 0.005:
        finding = f"It made no difference: {_share(overall[best])} of each kind lasted."
    else:
        finding = (
            f"Of {noun} {best}, {_share(overall[best])} lasted, against "
            f"{_share(overall[worst])} of those {worst}."
        )
    ages = bins[best]
    series = [
        ChartSeries(label, [c.days for c in ages], [c.share for c in bins[label]], ChartType.LINE)
        for label in overall
    ]
    what = "URL" if attribute.kind == "urls" else "digest, at any URL,"
    return Exhibit(
        name=f"lasting_{attribute.name}",
        title=attribute.title,
        finding=finding,
        definition=f"The share of each earlier crawl's contents whose {what} is in the latest "
        f"crawl. In the study, {noun} {attribute.bins.labels[0]} lasted longer.",
        table=ReportTable(
            [("From", Unit.TEXT), ("Days", Unit.NUMBER), *((k, Unit.SHARE) for k in overall)],
            [[c.crawl, c.days, *(item.y[n] for item in series)] for n, c in enumerate(ages)],
        ),
        chart=Chart(series, "Days before the latest crawl", "Share that lasted"),
    )


def relation(pairs: Sequence[CrawlPair]) -> Exhibit:
    ordered = sorted(pairs, key=lambda pair: pair.days)
    plotted, longest = _with_interval(ordered), ordered[-1]
    days = [pair.days for pair in plotted]
    series = [
        ChartSeries(
            "Contents at the same URL", days, [pair.same_url for pair in plotted], ChartType.POINTS
        ),
        ChartSeries("URLs unchanged", days, [pair.unchanged for pair in plotted], ChartType.POINTS),
    ]
    parts = (
        (longest.same_url, "of the contents that lasted were still at their URL"),
        (longest.unchanged, "of the URLs that lasted had never changed"),
    )
    clauses = [f"{_share(share)} {text}" for share, text in parts if share is not None]
    return Exhibit(
        name="relation",
        title="URLs and their contents",
        finding=f"After {_days(longest.days)}, {', and '.join(clauses) or 'nothing had lasted'}.",
        definition="Same URL: the share of persisting digests that are still at one of their URLs "
        "(about 60% at 700 days in the study). Unchanged: the share of persisting URLs with the "
        "same digest in both crawls and all between (about half in the study).",
        table=ReportTable(
            [*_PAIR_COLUMNS, ("Same URL", Unit.SHARE), ("Unchanged", Unit.SHARE)],
            [[*pair.ends.values(), pair.same_url, pair.unchanged] for pair in ordered],
        ),
        chart=Chart(series, _BETWEEN, "Share", logarithmic_x=True) if plotted else None,
    )


def planning(plan: CrawlForecast | None) -> Exhibit:
    finding, chart, intervals = "Planning needs a model of decay, and there is none.", None, []
    if plan:
        chosen, intervals = plan.chosen, plan.intervals
        clauses = []
        if chosen.storage_bytes is not None:
            clauses.append(f"will need about {Unit.BYTES.show(chosen.storage_bytes)}")
        if chosen.unseen_urls is not None:
            clauses.append(f"will miss {_share(chosen.unseen_urls)} of the URLs created in between")
            days, unseen = zip(*((o.interval_days, o.unseen_urls) for o in intervals), strict=True)
            series = [ChartSeries("Unseen", days, unseen, ChartType.LINE)]
            chart = Chart(series, "Days between crawls", "New URLs never seen", logarithmic_x=True)
        finding = f"A crawl {_days(chosen.interval_days)} after the latest {' and '.join(clauses)}."
    return Exhibit(
        name="planning",
        title="Planning the next crawl",
        finding=finding,
        definition="Assumptions: " + " ".join(forecast.ASSUMPTIONS),
        table=ReportTable(
            [
                *(("Interval", Unit.DAYS), ("Storage", Unit.BYTES)),
                *(("URLs unseen", Unit.SHARE), ("Remark", Unit.TEXT)),
            ],
            [[*astuple(o)[:3], "extrapolated" if o.extrapolated else ""] for o in intervals],
        ),
        chart=chart,
        in_summary=True,
    )
