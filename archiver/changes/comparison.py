"""Compares two captures of a page. A clock, a token or today's date is no change."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from babel import Locale, localedata
from babel.localedata import LocaleDataDict

from archiver.changes.diff import DiffKind, DiffSpan, Paragraph, TextDiff
from archiver.changes.page_text import ContentText
from archiver.extract.fingerprint import fingerprint
from archiver.model.capture import Capture
from archiver.model.dates import to_datetime
from archiver.model.versions import CaptureQuality, grade, shows_a_page

_MAX_PARAGRAPHS, _MAX_SPAN = 40, 600
_AMOUNT = r"\d{1,3} ?(?:s|secs?|seconds?|segundos?|m|mins?|minutes?|minutos?|h|hours?|horas?)\b"
_TIME_AGO = re.compile(rf"\b{_AMOUNT} (?:ago|atrás)\b|\b(?:há|hace|il y a) {_AMOUNT}", re.I)
_QUARTER_HOUR = re.compile(r"(?<![\d:])(\d\d?):(00|15|30|45)(?![\d:])")
_CLOCK_WORD = re.compile(
    r"\b(?:updated?|modified|generated|now|current|time|ac?tualiza\w+|gerad[ao]|agora|são)\b", re.I
)
#: Dates are read in these languages, and in the one that the page declares.
_LANGUAGES = ("en", "pt", "es", "fr", "de")


class CaptureText(NamedTuple):
    """A capture with its text."""

    capture: Capture
    text: ContentText


@dataclass(frozen=True, slots=True)
class PageChange:
    """How a page's text differs from one capture to a later one."""

    old: Capture
    new: Capture
    title: str
    removed_words: int
    added_words: int
    #: The first of the paragraphs that differ, each shortened.
    paragraphs: list[Paragraph]
    is_cut: bool

    def as_text(self) -> str:
        """As in a unified diff: `-` before an old paragraph, and `+` before a new one."""
        lines = []
        for paragraph in self.paragraphs:
            for sign, other in (("-", DiffKind.ADDED), ("+", DiffKind.REMOVED)):
                if words := " ".join(span.text for span in paragraph if span.change is not other):
                    lines.append(f"{sign} {words}")
        return "\n".join([*lines, "…"] if self.is_cut else lines)


def is_comparable(capture: Capture) -> bool:
    """False for an error, a redirect, and a body that was cut short."""
    is_whole = shows_a_page(capture) and grade(capture) is CaptureQuality.WHOLE
    return is_whole and (capture.status or 200) < 300


def compare(old: CaptureText, new: CaptureText) -> PageChange | None:
    """None if the text is really the same."""
    if old.text == new.text:
        return None
    # A capture made without a browser lacks what scripts write, and that is no change.
    is_rendered = old.text.rendered and new.text.rendered
    before, after = (
        (each.text.rendered if is_rendered else each.text.source).split("\n") for each in (old, new)
    )
    after, is_rescheduled = _with_old_clocks(before, old, after, new)
    if not is_rescheduled and fingerprint("\n".join(before)) == fingerprint("\n".join(after)):
        return None
    difference = TextDiff.between("\n".join(before), "\n".join(after))
    changed = [p for p in difference.paragraphs if any(s.change is not DiffKind.SAME for s in p)]
    return PageChange(
        old.capture,
        new.capture,
        new.text.title,
        difference.words(DiffKind.REMOVED),
        difference.words(DiffKind.ADDED),
        [_shortened(paragraph) for paragraph in changed[:_MAX_PARAGRAPHS]],
        difference.is_cut or len(changed) > _MAX_PARAGRAPHS,
    )


def _with_old_clocks(
    before: list[str], old: CaptureText, after: list[str], new: CaptureText
) -> tuple[list[str], bool]:
    """The new lines, with the old one in place of each that differs from it only by a clock.

    Also whether any differs only by an hour that is no clock, which a fingerprint would not show.
    """
    kept, known = set(after), set(before)
    gone: dict[str, list[str]] = {}
    for line in reversed(before):
        if line not in kept:
            gone.setdefault(_without_clocks(line, old), []).append(line)
    elapsed = to_datetime(new.capture.timestamp) - to_datetime(old.capture.timestamp)
    lines, is_rescheduled = list(after), False
    for index, line in enumerate(after):
        if line not in known and (same := gone.get(_without_clocks(line, new))):
            if _is_rescheduled(earlier := same.pop(), line, elapsed):
                is_rescheduled = True
            else:
                lines[index] = earlier
    return lines, is_rescheduled


def _is_rescheduled(old: str, new: str, elapsed: timedelta) -> bool:
    """Whether a round hour has moved, and not by the time that has passed, as a clock's would."""
    before, after = (
        [60 * int(hour) + int(minute) for hour, minute in _QUARTER_HOUR.findall(line)]
        for line in (old, new)
    )
    if len(before) != len(after) or _CLOCK_WORD.search(new):
        return False
    moves = (later - earlier for earlier, later in zip(before, after, strict=True))
    # Within five minutes, on a dial of twelve hours.
    return any(move and (move - elapsed.total_seconds() / 60 + 5) % 720 > 10 for move in moves)


def _without_clocks(line: str, page: CaptureText) -> str:
    timestamp = page.capture.timestamp
    # Few lines have the year, and the pattern is slow to make.
    if timestamp[:4] in line or timestamp[4:8] in ("0101", "1231"):
        line = _today(timestamp[:8], page.text.language).sub("", line)
    return fingerprint(_TIME_AGO.sub("", line))


@lru_cache(maxsize=256)
def _today(digits: str, language: str) -> re.Pattern[str]:
    """The ways to write a day, or the one before or after it, as it may be in another time zone."""
    locales = [Locale(code) for code in {*_LANGUAGES, language} if localedata.exists(code)]

    def names(tables: Iterable[LocaleDataDict], number: int) -> str:
        every = {t["format"][width][number] for t in tables for width in ("wide", "abbreviated")}
        return rf"(?:{'|'.join(re.escape(name.rstrip('.')) for name in every)})\.?"

    forms = []
    for offset in (-1, 0, 1):
        date = to_datetime(digits + "000000") + timedelta(days=offset)
        day, month, year = f"0?{date.day}", f"0?{date.month}", date.year
        named = names((each.months for each in locales), date.month)
        weekday = names((each.days for each in locales), date.weekday())
        forms.append(
            rf"(?:{weekday},? )?(?:{year}[-/.]{month}[-/.]{day}"
            rf"|(?:{day}[-/.]{month}|{month}[-/.]{day})[-/.]{year}"
            rf"|{day}(?:\.|st|nd|rd|th)? (?:de )?{named},? (?:de )?{year}"
            rf"|{named} {day}(?:st|nd|rd|th)?,? {year})"
        )
    return re.compile(rf"\b(?:{'|'.join(forms)})(?!\d)", re.I)


def _shortened(paragraph: Paragraph) -> Paragraph:
    """A long span keeps its two ends, which are next to the changes."""
    half = _MAX_SPAN // 2
    return [
        DiffSpan(span.change, f"{span.text[:half]} … {span.text[-half:]}")
        if len(span.text) > _MAX_SPAN
        else span
        for span in paragraph[:_MAX_PARAGRAPHS]
    ]
