"""A URL's captures, grouped into versions and into the days of a calendar."""

import calendar
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby, islice

from archiver.model.capture import Capture, Selection
from archiver.model.versions import shows_a_page, with_variants
from archiver.view import View

#: A longer history is read back from its end, and the rest is reached by narrowing the dates.
MAX_CAPTURES = 20_000
_MAX_LOOKED_BACK = 200


@dataclass(frozen=True, slots=True)
class HistoryVersion:
    """Consecutive captures that have the same content."""

    captures: list[Capture]

    @property
    def first(self) -> Capture:
        return self.captures[0]

    @property
    def last(self) -> Capture:
        return self.captures[-1]


@dataclass(frozen=True, slots=True)
class CalendarDay:
    """A day of the calendar, with its captures."""

    number: int
    captures: list[Capture]
    #: Whether a version began on it.
    changed: bool


@dataclass(frozen=True, slots=True)
class Timeline:
    """A URL's versions, oldest first. `is_cut` if older captures were left out."""

    versions: list[HistoryVersion]
    is_cut: bool
    #: The oldest version began before the selected dates, so nothing changed at its first capture.
    continues: bool = False

    @classmethod
    def read(cls, view: View, selection: Selection) -> "Timeline":
        latest = list(islice(view.captures(selection, reverse=True), MAX_CAPTURES))
        is_cut = len(latest) == MAX_CAPTURES
        latest = list(view.without_challenges(with_variants(latest)))
        # A redirect from http to https in every crawl would look like two changes each time.
        shown = [capture for capture in latest if shows_a_page(capture)] or latest
        versions = [HistoryVersion(list(run)) for _, run in groupby(reversed(shown), _content)]
        is_partial = bool(shown and (is_cut or selection.since))
        return cls(versions, is_cut, is_partial and _is_unchanged(view, selection, shown[-1]))

    @property
    def captures(self) -> Iterable[Capture]:
        return (capture for version in self.versions for capture in version.captures)

    def calendar(self, year: str, first_weekday: int) -> list[list[list[CalendarDay | None]]]:
        """The weeks of each month. The days of other months are None."""
        in_year = (capture for capture in self.captures if capture.timestamp.startswith(year))
        by_day = {day: list(run) for day, run in groupby(in_year, lambda c: c.timestamp[:8])}
        changes = {version.first.timestamp[:8] for version in self.versions[self.continues :]}

        def day(month: int, number: int) -> CalendarDay | None:
            digits = f"{year}{month:02}{number:02}"
            return (
                CalendarDay(number, by_day.get(digits, []), digits in changes) if number else None
            )

        weeks = calendar.Calendar(first_weekday).monthdayscalendar
        return [
            [[day(month, number) for number in week] for week in weeks(int(year), month)]
            for month in range(1, 13)
        ]


def _content(capture: Capture) -> tuple[object, ...]:
    return capture.sha256, capture.status, capture.redirect


def _is_unchanged(view: View, selection: Selection, capture: Capture) -> bool:
    """Whether the capture before this one, at whatever date, had the same content."""
    until_then = replace(selection, since=None, until=capture.timestamp)
    recent = list(islice(view.captures(until_then, reverse=True), _MAX_LOOKED_BACK))
    earlier = (each for each in recent if each.timestamp < capture.timestamp)
    before = next(filter(shows_a_page, view.without_challenges(earlier)), None)
    return before is not None and _content(before) == _content(capture)
