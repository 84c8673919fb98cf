"""Search statistics: the commonest queries, and those with no results."""

from datetime import date

from babel.dates import format_date
from flask import Blueprint, render_template, request

from archiver.catalog import searches
from archiver.translation import current_language
from replay.common.charts import line_chart
from replay.common.search_log import day
from replay.console.context import console

_MAX_LISTED = 50
_SPANS = (7, 30, 90, 365)

pages = Blueprint("search_statistics", __name__)


@pages.get("/searches")
def statistics() -> str:
    kept = console().settings.portal.search_log_days
    spans = sorted({min(span, kept) for span in _SPANS})
    span = max(min(request.args.get("days", 30, type=int), spans[-1]), 1)
    days = [day(ago) for ago in reversed(range(span))]
    with console().storage.catalog.read() as connection:
        daily = searches.daily(connection, days[0])
        commonest = searches.commonest(connection, days[0], _MAX_LISTED)
        fruitless = searches.commonest(connection, days[0], _MAX_LISTED, only_fruitless=True)
    empty = [daily.get((each, False), 0) for each in days]
    every = [daily.get((each, True), 0) + daily.get((each, False), 0) for each in days]
    return render_template(
        "searches.html",
        kept=kept,
        spans=spans,
        span=span,
        total=sum(every),
        empty=sum(empty),
        commonest=commonest,
        fruitless=fruitless,
        chart=line_chart([date.fromisoformat(each).toordinal() for each in days], [every, empty]),
        label=lambda ordinal: format_date(
            date.fromordinal(ordinal), "dd MMM", current_language().locale
        ),
    )
