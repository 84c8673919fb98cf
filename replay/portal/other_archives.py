"""What the archives that a visitor has chosen hold: of one URL, and for a search."""

from dataclasses import dataclass
from itertools import groupby

from flask import request

from archiver.access.other_archives import RemoteCapture
from archiver.model.dates import parse_range
from archiver.search.query.request import SearchQuery
from archiver.search.results.types import Hit
from archiver.urls import typed_url
from replay.common.context import context
from replay.federation import asking
from replay.federation.answers import AnswerProblem, ArchiveAnswer
from replay.federation.fusion import fuse
from replay.federation.hits import HITS_PER_ARCHIVE, ArchiveHit
from replay.portal import parameters
from replay.portal.theme import render

#: A history links to every capture of a year that has this many at most, else to one a month.
_LINKS_PER_YEAR = 12
#: It shows the latest years, since a wrong answer could name thousands.
_YEARS = 60


@dataclass(frozen=True, slots=True)
class HeldYear:
    """Another archive's captures of one year."""

    year: str
    count: int
    linked: list[RemoteCapture]


@dataclass(frozen=True, slots=True)
class HeldCaptures:
    """One other archive's part of a history."""

    archive: str
    problem: AnswerProblem | None
    captures: list[RemoteCapture]
    years: list[HeldYear]


@dataclass(frozen=True, slots=True)
class ArchiveChoice:
    """The archives that a form offers, and those of them that the visitor has chosen."""

    offered: list[str]
    chosen: list[str]


def history_choice() -> ArchiveChoice:
    # "Not archived" is also shown in replay, where the parameters are the archived URL's own.
    return _choice("timemap", is_choosing=request.path == "/history")


def search_choice(query: SearchQuery) -> ArchiveChoice:
    """None is offered for a search with a filter that only this archive could apply."""
    is_local = query.languages or query.crawls or query.categories or query.collections
    return ArchiveChoice([], []) if is_local or not query.text else _choice("textsearch")


def _choice(service: asking.ArchiveService, *, is_choosing: bool = True) -> ArchiveChoice:
    offered = list(asking.offered(service))
    named = request.args.getlist("archive") if is_choosing else []
    return ArchiveChoice(offered, [name for name in offered if name in named])


def held(url: str) -> list[HeldCaptures]:
    """Asks the chosen archives, if there are any."""
    if not (chosen := history_choice().chosen):
        return []
    answers = asking.mementos(chosen, typed_url(url))
    return [
        HeldCaptures(answer.archive, answer.problem, answer.captures, _years(answer.captures))
        for answer in asking.within(answers, *parse_range(*parameters.date_range()))
    ]


def _years(captures: list[RemoteCapture]) -> list[HeldYear]:
    years = []
    for year, of_year in groupby(captures, lambda capture: capture.timestamp[:4]):
        linked = list(of_year)
        if (count := len(linked)) > _LINKS_PER_YEAR:
            linked = [next(month) for _, month in groupby(linked, lambda c: c.timestamp[:6])]
        years.append(HeldYear(year, count, linked))
    return years[::-1][:_YEARS]


def fused_page(query: SearchQuery, filters: dict[str, str], size: int, per_site: int) -> str:
    """A page of our best hits and the chosen archives', as one ranking."""
    choice = search_choice(query)
    ours = context().view.search.search(query, limit=HITS_PER_ARCHIVE, per_site=per_site)
    answers = asking.search(choice.chosen, query, per_site)
    # No other archive can have an empty name.
    hits = fuse([ArchiveAnswer("", [_own_hit(hit) for hit in ours.hits]), *answers])
    page = parameters.page(max((len(hits) + size - 1) // size, 1))
    return render(
        "fused.html",
        query=query.text,
        filters=filters,
        choice=choice,
        answers=answers,
        total=len(hits),
        most=HITS_PER_ARCHIVE,
        hits=hits[(page - 1) * size : page * size],
        page=page,
        more=page * size < len(hits),
    )


def _own_hit(hit: Hit) -> ArchiveHit:
    return ArchiveHit(
        url=hit.url,
        timestamp=hit.timestamp,
        link=context().links.replay(hit.url, hit.timestamp),
        title=hit.title,
        snippet=tuple(hit.snippet_parts()),
        missing_words=hit.missing_words,
    )
