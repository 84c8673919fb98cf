"""The charts and tables of the persistence report."""

from collections.abc import Sequence

import numpy as np

from archiver.model import dates
from archiver.translation import N_, _, current_language
from reports.common import study, words
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, ReportTable, Unit
from reports.persistence.models import DecayModel
from reports.persistence.pairs import CrawlPair

NOUNS = {"urls": N_("URLs"), "sites": N_("sites"), "contents": N_("contents")}

_share, _days = Unit.SHARE.show, Unit.DAYS.show
_PAIR_COLUMNS = ((N_("From"), Unit.TEXT), (N_("To"), Unit.TEXT), (N_("Days"), Unit.NUMBER))
_BETWEEN = N_("Days between the crawls")
_UNKNOWN = N_("The line above a point reaches the share with the unknown counted as alive.")
_DEFINITIONS = {
    "urls": N_(
        "The share of the earlier crawl's URLs that are contents in the later one, changed or "
        "not, whatever their scheme."
    ),
    "sites": N_("The share of the earlier crawl's sites that are sites in the later one."),
    "contents": N_("The share of the earlier crawl's digests that the later one has, at any URL."),
}


def crawls(described: Sequence[dict[str, object]]) -> Exhibit:
    first, last = (current_language().day(str(described[end]["timestamp"])) for end in (0, -1))
    rows = [
        [
            c["name"],
            dates.readable(str(c["timestamp"]))[:10],
            words.state(str(c["state"])),
            c["contents"],
            c["sites"],
        ]
        for c in described
    ]
    texts = [(heading, Unit.TEXT) for heading in (_("Crawl"), _("Date"), _("State"))]
    return Exhibit(
        name="crawls",
        title=_("The crawls"),
        finding=_("The series runs from %(first)s to %(last)s.", first=first, last=last),
        definition=_("A crawl's date is the median time of its contents."),
        table=ReportTable([*texts, (_("Contents"), Unit.COUNT), (_("Sites"), Unit.COUNT)], rows),
    )


def half_lives(models: dict[str, DecayModel]) -> Exhibit:
    found = [
        _("%(time)s for %(things)s", time=_half_life(m), things=_(NOUNS[k]))
        for k, m in models.items()
        if m.reason is None
    ]
    rows = [
        [
            *(
                _(NOUNS[kind]),
                model.half_life_days,
                _("extrapolated") if model.extrapolated else "",
            ),
            *(model.a, model.b, model.r2),
            *(study.PERSISTENCE[kind][name] for name in ("half_life_days", "r2")),
        ]
        for kind, model in models.items()
    ]
    return Exhibit(
        name="models",
        title=_("Half-lives"),
        finding=_("The half-life is %(times)s.", times=", ".join(found))
        if found
        else _("These crawls give no half-life."),
        definition=_(
            "The least-squares fit of share = a + b·ln(days) over all pairs of crawls, "
            "leaving out what a challenge or a rate limit kept the later crawl from. The "
            "half-life is when it reaches a half; it is extrapolated if no interval observed is as "
            "short, or as long."
        ),
        table=ReportTable(
            [
                *((_("Of"), Unit.TEXT), (_("Half-life"), Unit.DAYS), (_("Remark"), Unit.TEXT)),
                *((heading, Unit.NUMBER) for heading in ("a", "b", "R²")),
                *((study.PERSISTENCE_LABEL, Unit.DAYS), (_("Its R²"), Unit.NUMBER)),
            ],
            rows,
        ),
        in_summary=True,
    )


def _half_life(model: DecayModel) -> str:
    time = format_half_life(model.half_life_days)
    return _("%(time)s (extrapolated)", time=time) if model.extrapolated else time


def format_half_life(days: float | None) -> str:
    """In years, where days would claim a precision that a fit does not have."""
    if days and days > 1500:
        return _("%(count)s years", count=Unit.NUMBER.show(days / 365.25))
    return _days(days)


def decay(kind: str, model: DecayModel, pairs: Sequence[CrawlPair]) -> Exhibit:
    noun = _(NOUNS[kind])
    plotted = [pair for pair in _with_interval(pairs) if pair.judged[kind] is not None]
    names = [kind] if kind == "contents" else [kind, f"{kind}_upper"]
    days, found = [pair.days for pair in plotted], [pair.judged[kind] or 0 for pair in plotted]
    upper = [pair.values[names[-1]] for pair in plotted] if len(names) > 1 else []
    series = [ChartSeries(_("Pairs of crawls"), days, found, ChartType.POINTS, upper=upper)]
    if plotted and model.share(1) is not None:
        ages = np.geomspace(min(days), max(days), 40).tolist()
        series.append(ChartSeries(_("Model"), ages, [*map(model.share, ages)], ChartType.LINE))
    study_values = study.PERSISTENCE[kind]
    x, y = zip(
        *sorted([*study_values["shares"], (study_values["half_life_days"], 0.5)]), strict=True
    )
    series.append(ChartSeries(study.PERSISTENCE_LABEL, x, y, ChartType.POINTS, muted=True))
    finding = _(
        "There is no half-life for %(things)s: %(reason)s.", things=noun, reason=model.reason
    )
    if model.reason is None:
        finding = N_("Half of all %(things)s are gone after %(time)s, by a fit with R² %(fit)s.")
        if kind == "contents":
            finding = N_(
                "Half of all %(things)s are changed or gone after %(time)s, by a fit with R² "
                "%(fit)s."
            )
        finding = _(finding, things=noun, time=_half_life(model), fit=Unit.NUMBER.show(model.r2))
    ordered = sorted(pairs, key=lambda pair: pair.days)
    return Exhibit(
        name=kind,
        title=_("How long %(things)s last", things=noun),
        finding=finding,
        definition=_(_DEFINITIONS[kind]) + f" {_(_UNKNOWN)}" * (kind != "contents"),
        table=ReportTable(
            [
                *words.headings(_PAIR_COLUMNS),
                *((heading, Unit.SHARE) for heading in (_("Left"), _("At most"))[: len(names)]),
                (_("Judged"), Unit.SHARE),
            ],
            [
                [*pair.ends.values(), *(pair.values[name] for name in names), pair.judged[kind]]
                for pair in ordered
            ],
        ),
        chart=Chart(
            series, _(_BETWEEN), _("Share of %(things)s left", things=noun), logarithmic_x=True
        )
        if plotted
        else None,
    )


def _with_interval(pairs: Sequence[CrawlPair]) -> list[CrawlPair]:
    """The pairs with an interval above zero, which a logarithmic axis can show."""
    return [pair for pair in pairs if pair.days > 0]


def all_pairs(pairs: Sequence[CrawlPair]) -> Exhibit:
    longest = max(pairs, key=lambda pair: pair.days)
    headings = (
        _("URLs"),
        _("URLs at most"),
        _("Sites"),
        _("Sites at most"),
        _("Contents"),
        _("Same URL"),
        _("Unchanged"),
        *(_("URLs judged"), _("Sites judged"), _("Contents judged")),
    )
    return Exhibit(
        name="pairs",
        title=_("Every pair of crawls"),
        finding=_(
            "After %(time)s, %(urls)s of URLs, %(sites)s of sites and %(contents)s of contents "
            "were left.",
            time=_days(longest.days),
            urls=_share(longest.urls),
            sites=_share(longest.sites),
            contents=_share(longest.contents),
        ),
        definition=_(
            "Shares of the earlier crawl that the later one has. A crawl cannot find what it does "
            "not ask for, so the shares of URLs and sites are lower bounds; “at most” counts those "
            "whose state is unknown as alive. “Judged” leaves out what a challenge or a rate limit "
            "hid from the later crawl; the charts and models use it."
        ),
        table=ReportTable(
            [*words.headings(_PAIR_COLUMNS), *((heading, Unit.SHARE) for heading in headings)],
            [list(pair.values.values()) for pair in pairs],
        ),
        in_summary=True,
    )


def relation(pairs: Sequence[CrawlPair]) -> Exhibit:
    ordered = sorted(pairs, key=lambda pair: pair.days)
    plotted, longest = _with_interval(ordered), ordered[-1]
    days = [pair.days for pair in plotted]
    series = [
        ChartSeries(
            _("Contents at the same URL"),
            days,
            [pair.same_url for pair in plotted],
            ChartType.POINTS,
        ),
        ChartSeries(
            _("URLs unchanged"), days, [pair.unchanged for pair in plotted], ChartType.POINTS
        ),
    ]
    parts = (
        (longest.same_url, N_("%(share)s of the contents that lasted were still at their URL")),
        (longest.unchanged, N_("%(share)s of the URLs that lasted had never changed")),
    )
    clauses = [_(text, share=_share(share)) for share, text in parts if share is not None]
    outcome = words.all_of(clauses) or _("nothing had lasted")
    return Exhibit(
        name="relation",
        title=_("URLs and their contents"),
        finding=_("After %(time)s, %(outcome)s.", time=_days(longest.days), outcome=outcome),
        definition=_(
            "Same URL: the share of persisting digests that are still at one of their URLs (about "
            "60%% at 700 days in the study). Unchanged: the share of persisting URLs with the same "
            "digest in both crawls and all between (about half in the study)."
        ),
        table=ReportTable(
            [
                *words.headings(_PAIR_COLUMNS),
                (_("Same URL"), Unit.SHARE),
                (_("Unchanged"), Unit.SHARE),
            ],
            [[*pair.ends.values(), pair.same_url, pair.unchanged] for pair in ordered],
        ),
        chart=Chart(series, _(_BETWEEN), _("Share"), logarithmic_x=True) if plotted else None,
    )
