"""The persistence report's charts and tables of why URLs are lost, what lasts, and planning."""

from collections.abc import Sequence
from dataclasses import astuple

from archiver.translation import N_, _
from reports.common import words
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, ReportTable, Unit
from reports.persistence import forecast, losses
from reports.persistence.cohorts import Cohort, CohortAttribute
from reports.persistence.exhibits import NOUNS
from reports.persistence.forecast import CrawlForecast
from reports.persistence.losses import LossCause
from reports.persistence.pairs import CrawlPair

_share, _days = Unit.SHARE.show, Unit.DAYS.show
_CAUSES = {
    LossCause.SITE_GONE: N_("site gone"),
    LossCause.REDIRECT: N_("redirect"),
    LossCause.HTTP_ERROR: N_("HTTP error"),
    LossCause.NETWORK_FAILURE: N_("network failure"),
    LossCause.REPLACED: N_("replaced"),
    LossCause.UNKNOWN: N_("unknown"),
}


def causes(to_latest: Sequence[CrawlPair]) -> Exhibit:
    pairs = [pair for pair in to_latest if any(pair.missing.values())]
    totals = {cause: sum(pair.missing[cause] for pair in pairs) for cause in LossCause}
    total, unknown = sum(totals.values()), totals.pop(LossCause.UNKNOWN)
    top = max(totals, key=totals.__getitem__)
    if not total:
        finding = _("No URL of an earlier crawl is missing from the latest.")
    elif unknown == total:
        finding = _(
            "The latest crawl does not show why any missing URL is missing: all may be alive."
        )
    else:
        finding = _(
            "The commonest cause is “%(cause)s”, for %(share)s of the missing URLs",
            cause=_(_CAUSES[top]),
            share=_share(totals[top] / total),
        )
        alive = _("%(share)s may be alive", share=_share(unknown / total))
        finding += f"; {alive}." if unknown else "."
    ages = [_days(pair.days) for pair in pairs]
    series = [
        ChartSeries(
            _(label),
            ages,
            [pair.causes[cause] for pair in pairs],
            ChartType.STACKS,
            cause is LossCause.UNKNOWN,
        )
        for cause, label in _CAUSES.items()
    ]
    return Exhibit(
        name="deaths",
        title=_("Why URLs are missing from the latest crawl"),
        finding=finding,
        definition=_(losses.DEFINITION)
        + " "
        + _("The study found 78%% replaced, 21%% site gone, at 54 days."),
        table=ReportTable(
            [
                *((_("From"), Unit.TEXT), (_("Days"), Unit.NUMBER), (_("Missing"), Unit.COUNT)),
                *((words.capital(_(label)), Unit.SHARE) for label in _CAUSES.values()),
            ],
            [[p.earlier.name, p.days, sum(p.missing.values()), *p.causes.values()] for p in pairs],
        ),
        chart=Chart(series, "", _("Share of the missing URLs")),
        in_summary=True,
    )


def cohort_survival(attribute: CohortAttribute, cohorts: Sequence[Cohort]) -> Exhibit:
    noun = _(NOUNS[attribute.kind])
    bins = {_(label): [c for c in cohorts if c.label == label] for label in attribute.bins.labels}
    overall = {
        label: sum(c.lasted for c in group) / count
        for label, group in bins.items()
        if (count := sum(c.count for c in group))
    }
    best, worst = max(overall, key=overall.__getitem__), min(overall, key=overall.__getitem__)
    if len(overall) == 1:
        finding = _(
            "All the earlier %(things)s are of one kind, so there is nothing to compare.",
            things=noun,
        )
    elif overall[best] - overall[worst] < 0.005:
        finding = _(
            "It made no difference: %(share)s of each kind lasted.", share=_share(overall[best])
        )
    else:
        finding = _(
            "Of %(things)s %(best)s, %(most)s lasted, against %(least)s of those %(worst)s.",
            things=noun,
            best=best,
            most=_share(overall[best]),
            least=_share(overall[worst]),
            worst=worst,
        )
    ages = bins[best]
    series = [
        ChartSeries(label, [c.days for c in ages], [c.share for c in bins[label]], ChartType.LINE)
        for label in overall
    ]
    definition = _("The share of each earlier crawl's contents whose URL is in the latest crawl.")
    if attribute.kind == "contents":
        definition = _(
            "The share of each earlier crawl's contents whose digest, at any URL, is in the latest "
            "crawl."
        )
    in_study = _(
        "In the study, %(things)s %(kind)s lasted longer.", things=noun, kind=next(iter(bins))
    )
    return Exhibit(
        name=f"lasting_{attribute.name}",
        title=_(attribute.title),
        finding=finding,
        definition=f"{definition} {in_study}",
        table=ReportTable(
            [(_("From"), Unit.TEXT), (_("Days"), Unit.NUMBER), *((k, Unit.SHARE) for k in overall)],
            [[c.crawl, c.days, *(item.y[n] for item in series)] for n, c in enumerate(ages)],
        ),
        chart=Chart(series, _("Days before the latest crawl"), _("Share that lasted")),
    )


def planning(plan: CrawlForecast | None) -> Exhibit:
    finding, chart, intervals = _("Planning needs a model of decay, and there is none."), None, []
    if plan:
        chosen, intervals = plan.chosen, plan.intervals
        clauses = []
        if chosen.storage_bytes is not None:
            clauses.append(
                _("will need about %(size)s", size=Unit.BYTES.show(chosen.storage_bytes))
            )
        if chosen.unseen_urls is not None:
            clauses.append(
                _(
                    "will miss %(share)s of the URLs created in between",
                    share=_share(chosen.unseen_urls),
                )
            )
            days, unseen = zip(*((o.interval_days, o.unseen_urls) for o in intervals), strict=True)
            series = [ChartSeries(_("Unseen"), days, unseen, ChartType.LINE)]
            chart = Chart(
                series, _("Days between crawls"), _("New URLs never seen"), logarithmic_x=True
            )
        finding = _(
            "A crawl %(time)s after the latest %(forecast)s.",
            time=_days(chosen.interval_days),
            forecast=words.all_of(clauses),
        )
    return Exhibit(
        name="planning",
        title=_("Planning the next crawl"),
        finding=finding,
        definition=" ".join([_("Assumptions:"), *map(_, forecast.ASSUMPTIONS)]),
        table=ReportTable(
            [
                *((_("Interval"), Unit.DAYS), (_("Storage"), Unit.BYTES)),
                *((_("URLs unseen"), Unit.SHARE), (_("Remark"), Unit.TEXT)),
            ],
            [[*astuple(o)[:3], _("extrapolated") if o.extrapolated else ""] for o in intervals],
        ),
        chart=chart,
        in_summary=True,
    )
