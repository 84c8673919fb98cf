"""A URL's history: its years, a calendar, and its versions."""

import math
from collections import Counter

from flask import Blueprint, redirect
from flask.typing import ResponseReturnValue

from archiver.errors import Unavailable
from archiver.model.capture import Capture, Selection
from archiver.model.dates import parse_range
from archiver.urls import key_ranges, surt_key
from replay.common.charts import year_bars
from replay.common.context import context
from replay.portal import other_archives, parameters
from replay.portal.error_pages import find_or_abort
from replay.portal.theme import here, language, link, render
from replay.portal.timeline import MAX_CAPTURES, Timeline

VERSIONS_PER_PAGE = 50

pages = Blueprint("history", __name__)


@pages.get("/history")
def history() -> ResponseReturnValue:
    if not parameters.text("url"):
        return redirect(link("/search"))
    url, (since, until) = parameters.url(), parse_range(*parameters.date_range())
    view = context().view
    timeline = Timeline.read(view, Selection(keys=key_ranges(url), since=since, until=until))
    if not timeline.versions:
        nearest = find_or_abort(url, since or until)
        if nearest.urlkey != surt_key(url):
            # It was found without its tracking parameters.
            return redirect(link("/history") + here(url=nearest.url))
        return _render(url, capture=nearest)
    latest = timeline.versions[-1].last
    years = Counter(capture.timestamp[:4] for capture in timeline.captures)
    requested_year = parameters.text("year")
    if (
        timeline.is_cut
        and len(requested_year) == 4
        and requested_year.isdigit()
        and requested_year < min(years)
    ):
        return redirect(link("/history", url=url, to=requested_year))
    year = requested_year if requested_year in years else latest.timestamp[:4]
    newest_first = timeline.versions[::-1]
    later = sum(version.first.timestamp[:4] > year for version in newest_first)
    last_page = math.ceil(len(newest_first) / VERSIONS_PER_PAGE)
    page = parameters.page(last_page, default=later // VERSIONS_PER_PAGE + 1)
    day = parameters.text("day")
    return _render(
        url,
        capture=latest,
        title=_title(latest),
        timeline=timeline,
        most=MAX_CAPTURES,
        total=years.total(),
        years=year_bars(years.items()),
        year=year,
        months=timeline.calendar(year, language().locale.first_week_day),
        of_day=[capture for capture in timeline.captures if capture.timestamp[:8] == day],
        versions=newest_first[(page - 1) * VERSIONS_PER_PAGE : page * VERSIONS_PER_PAGE],
        page=page,
        more=page < last_page,
    )


def _render(url: str, **values: object) -> str:
    choice, held = other_archives.history_choice(), other_archives.held(url)
    return render("history.html", choice=choice, held=held, **values)


def _title(capture: Capture) -> str | None:
    """None while search is down, since the rest of the page needs only the catalog."""
    try:
        described = context().view.search.describe(capture)
    except Unavailable:
        return None
    return described.title if described else None
