"""Builds the persistence report."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import starmap
from typing import Any

from archiver.errors import NotArchived, UsageError
from archiver.model.crawl import Crawl
from archiver.model.dates import Period
from archiver.tables import Connection, Table, Tables
from archiver.translation import N_, _
from reports.common import crawls as selection
from reports.common import study, words
from reports.common.attempts import has_log
from reports.common.contents import DEFINITION, ContentFilter
from reports.common.model import Exhibit, Figure, Report, Unit
from reports.common.queries import single_row
from reports.persistence import exhibits, forecast, loss_exhibits
from reports.persistence.cohorts import COHORT_ATTRIBUTES, Cohort, measure_cohorts
from reports.persistence.exhibits import NOUNS
from reports.persistence.models import DecayModel, fit
from reports.persistence.pairs import CrawlPair, compare
from reports.persistence.series import (
    MAX_CRAWLS,
    SeriesCrawl,
    materialize_presence,
    order_by_date,
    sample_evenly,
)

_FEW_CONTENTS, _FEW_PAIRS, _POOR_FIT = 100, 6, 0.5


@dataclass(frozen=True, slots=True)
class _Results:
    members: list[SeriesCrawl]
    crawls: list[dict[str, Any]]
    pairs: list[CrawlPair]
    models: dict[str, DecayModel]
    #: The pairs that end at the latest complete crawl, the shortest first.
    to_latest: list[CrawlPair] = field(default_factory=list)
    lasting: dict[str, list[Cohort]] = field(default_factory=dict)
    plan: forecast.CrawlForecast | None = None


def persistence_report(
    tables: Tables,
    *,
    series: str | None = None,
    names: Sequence[str] = (),
    content_filter: ContentFilter | None = None,
    interval: float | None = None,
) -> Report:
    """Report on a series, on the named crawls, or on one named crawl and those before it.

    A crawl that is named may be the later of a pair, however it ended.
    """
    content_filter = content_filter or ContentFilter()
    if interval is not None and not (math.isfinite(interval) and interval > 0):
        raise UsageError("--interval takes a number of days above 0, such as 90.")
    candidates = _named(tables, names, series) if names else selection.of_series(tables, series)
    series, crawls = candidates[0].series, sample_evenly(candidates, MAX_CRAWLS)
    complete = [crawl for crawl in crawls if crawl.name in names or selection.is_complete(crawl)]
    wanted = (Table.CAPTURES, Table.LINKS, Table.FETCHES)
    with tables.connect(crawls=crawls, tables=wanted) as db:
        if not (members := order_by_date(db, crawls, complete, content_filter)):
            raise NotArchived(f"No crawl of the series {series!r} has contents. {DEFINITION}")
        measured = _analyse(db, members, interval)
    periods = [member.dates.period for member in members]
    series_id = hashlib.sha256(series.encode()).hexdigest()[:8]

    def build() -> Report:
        # A model holds its reason in words, and takes no time to fit again.
        results = replace(measured, models=_fit(measured.pairs))
        notes = [
            *_choice_notes(len(candidates), crawls, members),
            *_sample_size_notes(results),
            *selection.index_notes(tables.storage, crawls),
        ]
        scope = _(
            "%(crawls)s and %(pairs)s of them",
            crawls=words.crawls(len(members)),
            pairs=words.pairs(len(results.pairs)),
        )
        return Report(
            kind="persistence",
            name=f"persistence-{series_id}{content_filter.suffix}",
            title=_("How fast the web disappears"),
            period=Period(min(p.first for p in periods), max(p.last for p in periods)),
            subject=_("%(name)s series", name=series),
            coverage="; ".join([scope, *content_filter.words]) + ".",
            headlines=dict(starmap(_headline, results.models.items())),
            notes=notes,
            sections=_sections(results),
            values={
                "series": series,
                **_values(results),
                "study": study.PERSISTENCE,
                "notes": notes,
            },
            credit=_(study.CREDIT),
            crawls=[member.name for member in members],
        )

    return Report.translatable(build)


def _headline(kind: str, model: DecayModel) -> tuple[str, Figure]:
    label = N_("Half-life of %(things)s")
    if model.extrapolated:
        label = N_("Half-life of %(things)s, extrapolated")
    time = exhibits.format_half_life(model.half_life_days)
    return _(label, things=_(NOUNS[kind])), Figure(time, Unit.TEXT)


def _named(tables: Tables, names: Sequence[str], series: str | None) -> list[Crawl]:
    crawls = [selection.named(tables.storage, name) for name in dict.fromkeys(names)]
    if patch := next((crawl for crawl in crawls if crawl.patch_of), None):
        raise UsageError(
            f"{patch.name!r} is a patch, which holds only what another crawl missed. "
            "Name that crawl instead."
        )
    if len(all_series := {crawl.series for crawl in crawls} | {series or crawls[0].series}) > 1:
        raise UsageError(
            f"Only crawls of one series can be compared, not of {' and '.join(sorted(all_series))}."
            "\nTo move one: archiver edit-crawl NAME --series SERIES"
        )
    if len(crawls) > 1:
        return selection.by_age(tables, crawls)
    every = selection.of_series(tables, crawls[0].series)
    return every[: every.index(crawls[0]) + 1]


def _analyse(db: Connection, members: list[SeriesCrawl], interval: float | None) -> _Results:
    materialize_presence(db, members)
    crawls = [_describe_crawl(db, member) for member in members]
    pairs = compare(db, members)
    models = _fit(pairs)
    if not pairs:
        return _Results(members, crawls, pairs, models)
    latest = max((pair.later for pair in pairs), key=lambda member: member.number)
    earlier, observed = members[: latest.number], [pair.days for pair in pairs]
    return _Results(
        *(members, crawls, pairs, models),
        to_latest=[pair for pair in reversed(pairs) if pair.later is latest],
        lasting=measure_cohorts(db, earlier, latest),
        plan=forecast.plan(db, [*earlier, latest], models, observed, interval),
    )


def _fit(pairs: Sequence[CrawlPair]) -> dict[str, DecayModel]:
    return {
        kind: fit((p.days, share) for p in pairs if (share := p.judged[kind]) is not None)
        for kind in NOUNS
    }


def _describe_crawl(db: Connection, member: SeriesCrawl) -> dict[str, Any]:
    contents, sites = single_row(
        db, f"SELECT count(*), count(DISTINCT site) FROM {member.contents}"
    )
    return {
        "name": member.name,
        "timestamp": member.dates.timestamp,
        "state": member.crawl.state if has_log(member.crawl) else "imported",
        "contents": contents,
        "sites": sites,
    }


def _values(results: _Results) -> dict[str, Any]:
    plan = results.plan and {
        **asdict(results.plan.chosen),
        "intervals": [*map(asdict, results.plan.intervals)],
        "assumptions": forecast.ASSUMPTIONS,
    }
    return {
        "crawls": results.crawls,
        "pairs": [pair.values for pair in results.pairs],
        "models": {kind: asdict(model) for kind, model in results.models.items()},
        "deaths": [
            {**pair.ends, "missing": sum(pair.missing.values()), **pair.causes}
            for pair in results.to_latest
        ],
        "lasting": {
            name: [asdict(cohort) | {"share": cohort.share} for cohort in cohorts]
            for name, cohorts in results.lasting.items()
        },
        "planning": plan,
    }


def _sections(results: _Results) -> dict[str, list[Exhibit]]:
    half_lives, crawls = exhibits.half_lives(results.models), exhibits.crawls(results.crawls)
    if not results.pairs:
        return {_("In brief"): [half_lives, crawls]}
    decay = [exhibits.decay(kind, model, results.pairs) for kind, model in results.models.items()]
    return {
        _("Decay"): [half_lives, *decay, exhibits.relation(results.pairs)],
        _("Causes"): [loss_exhibits.causes(results.to_latest)],
        _("What lasts"): [
            loss_exhibits.cohort_survival(attribute, results.lasting[attribute.name])
            for attribute in COHORT_ATTRIBUTES
        ],
        _("Planning"): [loss_exhibits.planning(results.plan)],
        _("The evidence"): [crawls, exhibits.all_pairs(results.pairs)],
    }


def _choice_notes(
    candidates: int, crawls: list[Crawl], members: list[SeriesCrawl]
) -> Iterator[str]:
    if candidates > len(crawls):
        yield _(
            "The series has %(count)s crawls, and was thinned evenly to %(kept)s.",
            count=Unit.COUNT.show(candidates),
            kept=len(crawls),
        )
    for crawl in crawls:
        if all(member.crawl is not crawl for member in members):
            yield _("The crawl %(name)s has no contents, and is left out.", name=crawl.name)
    for member in members[1:]:
        unfinished = {"name": member.name, "state": words.state(member.crawl.state)}
        if not member.is_complete:
            yield _(
                "The crawl %(name)s is %(state)s, not complete, so it is the later of no pair. "
                "Name it with --crawl to use it anyway.",
                **unfinished,
            )
        elif not selection.is_complete(member.crawl):
            yield _(
                "The crawl %(name)s is %(state)s, not complete, so much of what it lacks may be "
                "alive.",
                **unfinished,
            )
    if not all(has_log(member.crawl) for member in members[1:]):
        yield _("An imported crawl has no log, so a URL that it lacks is mostly unknown, not dead.")


def _sample_size_notes(results: _Results) -> Iterator[str]:
    if len(results.members) == 1:
        yield _("The data is too thin: with one crawl there is nothing to compare.")
        return
    if instant := sum(pair.days <= 0 for pair in results.pairs):
        yield _(
            "The models leave out %(pairs)s of crawls under a minute apart.",
            pairs=words.pairs(instant),
        )
    for reason in dict.fromkeys(model.reason for model in results.models.values() if model.reason):
        nouns = [_(NOUNS[name]) for name, model in results.models.items() if model.reason == reason]
        yield _(
            "There is no half-life for %(things)s: %(reason)s.",
            things=words.any_of(nouns),
            reason=reason,
        )
    fitted = results.models["urls"]
    if fitted.a is not None and fitted.pairs < _FEW_PAIRS:
        yield _(
            "The data is thin: the models rest on only %(pairs)s.", pairs=words.pairs(fitted.pairs)
        )
    if (least := min(crawl["contents"] for crawl in results.crawls)) < _FEW_CONTENTS:
        yield _(
            "The data is thin: the smallest crawl has only %(contents)s.",
            contents=words.contents(least),
        )
    poor = [k for k, m in results.models.items() if m.reason is None and (m.r2 or 0) < _POOR_FIT]
    if nouns := [_(NOUNS[kind]) for kind in poor]:
        yield _(
            "The model fits %(things)s poorly, so a half-life is a rough guess.",
            things=words.all_of(nouns),
        )
