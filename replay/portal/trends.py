"""How often words were used over time, as a chart and as CSV."""

import re
from contextlib import suppress
from datetime import date
from functools import partial

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from archiver.errors import ArchiverError, UsageError
from archiver.search.query.request import TrendInterval
from archiver.search.results.types import Trend
from replay.common.charts import line_chart
from replay.common.context import context
from replay.portal import parameters
from replay.portal.downloads import csv_file
from replay.portal.parameters import InputError
from replay.portal.searching import requested_filters, requested_query
from replay.portal.theme import _, render

MAX_TERMS = 5
_TERM = re.compile(r'(?:"[^"]*"|\bnear:[-+0-9.]+,[-+0-9.]+,[0-9.]+|[^,;])+')

pages = Blueprint("trends", __name__)


@pages.get("/trends")
def trends() -> ResponseReturnValue:
    page = partial(render, "trends.html", series=_series(), filters=requested_filters())
    try:
        trend = _requested_trend() if parameters.text("q") else None
    except InputError as error:
        return page(mistake=error), 400
    if not (trend and trend.points):
        return page(trend=trend)
    digits = len(trend.points[0].period)
    shares = list(zip(*(point.shares for point in trend.points), strict=True))
    return page(
        trend=trend,
        chart=line_chart([_ordinal(point.period) for point in trend.points], shares),
        period_at=lambda ordinal: _period(ordinal, digits),
    )


@pages.get("/trends.csv")
def trends_csv() -> Response:
    trend = _requested_trend()
    rows = (
        (_iso(point.period), term, count, point.total, round(share, 9))
        for point in trend.points
        for term, count, share in zip(trend.terms, point.pages, point.shares, strict=True)
    )
    return csv_file("trends.csv", ("period", "term", "pages", "total", "share"), rows)


def _requested_trend() -> Trend:
    typed = (term.strip() for term in _TERM.findall(parameters.text("q")))
    terms = list(dict.fromkeys(filter(None, typed)))
    if not 0 < len(terms) <= MAX_TERMS:
        raise InputError(_("Type 1 to %(most)s terms, with commas between.") % {"most": MAX_TERMS})
    since, until = parameters.date_range()
    view, series = context().view, parameters.text("series") or None
    if series and series not in view.series():
        raise InputError(_("There is no series named “%(text)s”.") % {"text": series})
    by = request.args.get("by", TrendInterval.YEAR, type=TrendInterval)
    try:
        among = requested_query()
        return view.search.trend(terms, by=by, series=series, since=since, until=until, among=among)
    except UsageError:
        # The dates are valid, so the error is the limit on periods.
        raise InputError(
            _("That is too many periods. Narrow the dates, or choose months or years.")
        ) from None


def _ordinal(period: str) -> int:
    """A number that rises by one from each year, month or day to the next."""
    year = int(period[:4])
    if len(period) == 8:
        return date(year, int(period[4:6]), int(period[6:])).toordinal()
    return year * 12 + int(period[4:]) - 1 if len(period) == 6 else year


def _period(ordinal: int, digits: int) -> str:
    if digits == 8:
        return date.fromordinal(ordinal).isoformat()
    return f"{ordinal // 12}-{ordinal % 12 + 1:02}" if digits == 6 else str(ordinal)


def _iso(period: str) -> str:
    return "-".join(filter(None, (period[:4], period[4:6], period[6:])))


def _series() -> list[tuple[str, str]]:
    """Each series and what to call it. A published collection gives its title."""
    view, titles = context().view, {}
    if len(names := view.series()) > 1:
        # Trends are served while the store is down.
        with suppress(ArchiverError):
            titles = {each.series: each.title for each in view.collections.every()}
    return [(name, titles.get(name, name)) for name in names]
