"""Making the persistence report."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from archiver.cli.output import counted
from archiver.errors import NotArchived, UsageError
from archiver.model.crawl import Crawl
from archiver.model.dates import Period
from archiver.tables import Connection, Table, Tables
from reports.common import crawls as choosing
from reports.common import study
from reports.common.attempts import has_log
from reports.common.contents import DEFINITION, ContentFilter
from reports.common.model import Exhibit, Figure, Report, Unit
from reports.common.queries import row
from reports.persistence import exhibits, forecast
from reports.persistence.cohorts import TRAITS, Cohort, what_lasts
from reports.persistence.exhibits import NOUNS
from reports.persistence.models import DecayModel, fit
from reports.persistence.pairs import CrawlPair, compare
from reports.persistence.series import MOST_CRAWLS, SeriesCrawl, keep_presence, line_up, thinned

_FEW_CONTENTS, _FEW_PAIRS, _POOR_FIT = 100, 6, 0.5


@dataclass(frozen=True, slots=True)
class _Findings:
    members: list[SeriesCrawl]
    crawls: list[dict[str, Any]]
    pairs: list[CrawlPair]
    models: dict[str, DecayModel]
    #: The pairs that end at the latest whole crawl, the shortest first.
    to_latest: list[CrawlPair] = field(default_factory=list)
    lasting: dict[str, list[Cohort]] = field(default_factory=dict)
    plan: forecast.CrawlForecast | None = None


def persistence_report(
    tables: Tables,
    *,
    series: str | None = None,
    names: Sequence[str] = (),
    narrowing: ContentFilter | None = None,
    interval: float | None = None,
) -> Report:
    """On a series; or on the crawls named; or, if only one is, on its series up to it.

    A crawl that is named may be the later of a pair, however it ended.
    """
    narrowing = narrowing or ContentFilter()
    if interval is not None and not (math.isfinite(interval) and interval > 0):
        raise UsageError("--interval takes a number of days above 0, such as 90.")
    offered = _named(tables, names, series) if names else choosing.of_series(tables, series)
    series, crawls = offered[0].series, thinned(offered, MOST_CRAWLS)
    whole = [crawl for crawl in crawls if crawl.name in names or choosing.is_whole(crawl)]
    wanted = (Table.CAPTURES, Table.LINKS, Table.FETCHES)
    with tables.connect(crawls=crawls, tables=wanted) as db:
        if not (members := line_up(db, crawls, whole, narrowing)):
            raise NotArchived(f"No crawl of the series {series!r} has contents. {DEFINITION}")
        found = _find(db, members, interval)
    notes = [
        *_choice_notes(len(offered), crawls, members),
        *_thinness_notes(found),
        *choosing.index_notes(tables.storage, crawls),
    ]
    periods = [member.dating.period for member in members]
    scope = f"{counted(len(members), 'crawl')} and {counted(len(found.pairs), 'pair')} of them"
    return Report(
        kind="persistence",
        name=f"persistence-{hashlib.sha256(series.encode()).hexdigest()[:8]}{narrowing.suffix}",
        title="How fast the web disappears",
        period=Period(min(p.first for p in periods), max(p.last for p in periods)),
        subject=f"{series} series",
        coverage="; ".join([scope, *narrowing.words]) + ".",
        headlines={
            f"Half-life of {NOUNS[things]}{', extrapolated' * model.extrapolated}": Figure(
                exhibits.span(model.half_life_days), Unit.TEXT
            )
            for things, model in found.models.items()
        },
        notes=notes,
        sections=_sections(found),
        values={"series": series, **_values(found), "study": study.PERSISTENCE, "notes": notes},
        credit=study.CREDIT,
    )


def _named(tables: Tables, names: Sequence[str], series: str | None) -> list[Crawl]:
    crawls = [choosing.named(tables.storage, name) for name in dict.fromkeys(names)]
    if len(found := {crawl.series for crawl in crawls} | {series or crawls[0].series}) > 1:
        raise UsageError(
            f"Only crawls of one series can be compared, not of {' and '.join(sorted(found))}."
            "\nTo move one: archiver edit-crawl NAME --series SERIES"
        )
    if len(crawls) > 1:
        return choosing.by_age(tables, crawls)
    every = choosing.of_series(tables, crawls[0].series)
    return every[: every.index(crawls[0]) + 1]


def _find(db: Connection, members: list[SeriesCrawl], interval: float | None) -> _Findings:
    keep_presence(db, members)
    crawls = [_described(db, member) for member in members]
    pairs = compare(db, members)
    models = {
        things: fit((p.days, share) for p in pairs if (share := p.judged[things]) is not None)
        for things in NOUNS
    }
    if not pairs:
        return _Findings(members, crawls, pairs, models)
    latest = max((pair.later for pair in pairs), key=lambda member: member.number)
    earlier, observed = members[: latest.number], [pair.days for pair in pairs]
    return _Findings(
        *(members, crawls, pairs, models),
        to_latest=[pair for pair in reversed(pairs) if pair.later is latest],
        lasting=what_lasts(db, earlier, latest),
        plan=forecast.plan(db, [*earlier, latest], models, observed, interval),
    )


def _described(db: Connection, member: SeriesCrawl) -> dict[str, Any]:
    contents, sites = row(db, f"SELECT count(*), count(DISTINCT site) FROM {member.contents}")
    return {
        "name": member.name,
        "timestamp": member.dating.timestamp,
        "state": member.crawl.state if has_log(member.crawl) else "imported",
        "contents": contents,
        "sites": sites,
    }


def _values(found: _Findings) -> dict[str, Any]:
    plan = found.plan and {
        **asdict(found.plan.chosen),
        "intervals": [*map(asdict, found.plan.outlooks)],
        "assumptions": forecast.ASSUMPTIONS,
    }
    return {
        "crawls": found.crawls,
        "pairs": [pair.values for pair in found.pairs],
        "models": {things: asdict(model) for things, model in found.models.items()},
        "deaths": [
            {**pair.ends, "missing": sum(pair.missing.values()), **pair.causes}
            for pair in found.to_latest
        ],
        "lasting": {
            name: [asdict(cohort) | {"share": cohort.share} for cohort in cohorts]
            for name, cohorts in found.lasting.items()
        },
        "planning": plan,
    }


def _sections(found: _Findings) -> dict[str, list[Exhibit]]:
    half_lives, crawls = exhibits.half_lives(found.models), exhibits.crawls(found.crawls)
    if not found.pairs:
        return {"In brief": [half_lives, crawls]}
    decay = [exhibits.decay(things, model, found.pairs) for things, model in found.models.items()]
    return {
        "Decay": [half_lives, *decay, exhibits.relation(found.pairs)],
        "Causes": [exhibits.causes(found.to_latest)],
        "What lasts": [exhibits.lasting(trait, found.lasting[trait.name]) for trait in TRAITS],
        "Planning": [exhibits.outlook(found.plan)],
        "The evidence": [crawls, exhibits.all_pairs(found.pairs)],
    }


def _choice_notes(offered: int, crawls: list[Crawl], members: list[SeriesCrawl]) -> Iterator[str]:
    if offered > len(crawls):
        yield f"The series has {offered:,} crawls, and was thinned evenly to {len(crawls)}."
    for crawl in crawls:
        if all(member.crawl is not crawl for member in members):
            yield f"The crawl {crawl.name} has no contents, and is left out."
    for member in members[1:]:
        unfinished = f"The crawl {member.name} is {member.crawl.state}, not complete, so"
        if not member.is_whole:
            yield f"{unfinished} it is the later of no pair. Name it with --crawl to use it anyway."
        elif not choosing.is_whole(member.crawl):
            yield f"{unfinished} much of what it lacks may be alive."
    if not all(has_log(member.crawl) for member in members[1:]):
        yield "An imported crawl has no log, so a URL that it lacks is mostly unknown, not dead."


def _thinness_notes(found: _Findings) -> Iterator[str]:
    if len(found.members) == 1:
        yield "The data is too thin: with one crawl there is nothing to compare."
        return
    if instant := sum(pair.days <= 0 for pair in found.pairs):
        yield f"The models leave out {counted(instant, 'pair')} of crawls under a minute apart."
    for reason in dict.fromkeys(model.reason for model in found.models.values() if model.reason):
        nouns = [NOUNS[name] for name, model in found.models.items() if model.reason == reason]
        yield f"There is no half-life for {' or '.join(nouns)}: {reason}."
    fitted = found.models["urls"]
    if fitted.a is not None and fitted.pairs < _FEW_PAIRS:
        yield f"The data is thin: the models rest on only {fitted.pairs} pairs."
    if (least := min(crawl["contents"] for crawl in found.crawls)) < _FEW_CONTENTS:
        yield f"The data is thin: the smallest crawl has only {counted(least, 'content')}."
    poor = [k for k, m in found.models.items() if m.reason is None and (m.r2 or 0) < _POOR_FIT]
    if nouns := [NOUNS[things] for things in poor]:
        yield f"The model fits {' and '.join(nouns)} poorly, so a half-life is a rough guess."
