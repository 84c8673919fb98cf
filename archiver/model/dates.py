"""Timestamps (14 digits, UTC) and the periods and durations in user input."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from archiver.errors import UsageError

_WITH_SEPARATORS = re.compile(
    r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d))?)?Z?)?)?", re.ASCII
)
# Wayback's clients pad a short date to 14 digits with zeros, or with nines.
_PADDED = re.compile(r"(?=\d{14}$)(\d{4}(?:\d\d)*?)(?:(?:00){4,}|(?:99)+)", re.ASCII)
_AMOUNT = r"(\d++(?:\.\d++)?) *+([a-z]*+) *+"
_NAMED_DURATIONS = {"hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "30d"}
_UNITS = {
    name: seconds
    for seconds, names in {
        1: ",s,sec,second,seconds",
        60: "m,min,minute,minutes",
        3600: "h,hour,hours",
        86400: "d,day,days",
        604800: "w,week,weeks",
    }.items()
    for name in names.split(",")
}


@dataclass(frozen=True, slots=True)
class Period:
    """The seconds from `first` to `last`, both included."""

    first: str
    last: str


def to_timestamp(moment: datetime) -> str:
    t = moment.astimezone(UTC)
    return f"{t.year:04}{t.month:02}{t.day:02}{t.hour:02}{t.minute:02}{t.second:02}"


def to_datetime(timestamp: str) -> datetime:
    t = timestamp
    return datetime(
        int(t[:4]), int(t[4:6]), int(t[6:8]), int(t[8:10]), int(t[10:12]), int(t[12:14]), 0, UTC
    )


def now() -> str:
    return to_timestamp(datetime.now(UTC))


def readable(timestamp: str) -> str:
    """`20190305123000` as `2019-03-05 12:30:00`."""
    t = timestamp
    return f"{t[:4]}-{t[4:6]}-{t[6:8]} {t[8:10]}:{t[10:12]}:{t[12:14]}"


def parse_period(text: str) -> Period:
    """Read `2019`, `2019-03`, `2019-03-05`, an ISO time, or 4 to 14 digits."""
    digits = text.strip()
    if separated := _WITH_SEPARATORS.fullmatch(digits):
        digits = "".join(part.zfill(2) for part in separated.groups() if part)
    elif padded := _PADDED.fullmatch(digits):
        period = parse_period(padded[1])
        moment = period.first if digits.endswith("0") else period.last
        return Period(moment, moment)
    try:
        if not (digits.isascii() and digits.isdigit() and 4 <= len(digits) <= 14):
            raise ValueError(digits)
        period = Period(_first_second(digits), _last_second(digits))
        to_datetime(period.first)
    except ValueError:
        raise UsageError(
            f"{text!r} is not a date. Write 2019, 2019-03, 2019-03-05, or 4 to 14 digits."
        ) from None
    return period


def parse_range(since: str | None, until: str | None) -> tuple[str | None, str | None]:
    """The first and last timestamps of a user's range. It includes all of the period `until`."""
    first = parse_period(since).first if since else None
    last = parse_period(until).last if until else None
    if first and last and first > last:
        raise UsageError(f"The range ends ({until}) before it begins ({since}). Swap the dates.")
    return first, last


def _first_second(digits: str) -> str:
    t = digits.ljust(14, "0")
    month = max(t[4:6], "01") if len(digits) < 6 else t[4:6]
    day = max(t[6:8], "01") if len(digits) < 8 else t[6:8]
    return t[:4] + month + day + t[8:]


def _last_second(digits: str) -> str:
    t = digits.ljust(14, "9")
    month = min(t[4:6], "12")
    days = str(calendar.monthrange(int(t[:4]), int(month))[1])
    fields = zip((t[6:8], t[8:10], t[10:12], t[12:14]), (days, "23", "59", "59"), strict=True)
    return t[:4] + month + "".join(min(field, limit) for field, limit in fields)


def parse_duration(text: str) -> float:
    """The seconds in `90`, `30m`, `1h30m`, `2 days` or `weekly`."""
    cleaned = text.strip().lower()
    cleaned = _NAMED_DURATIONS.get(cleaned, cleaned)
    parts = re.findall(_AMOUNT, cleaned)
    if re.fullmatch(f"(?:{_AMOUNT})+", cleaned) and all(unit in _UNITS for _, unit in parts):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
        if 0 < seconds <= 100 * 365 * 86400:
            return seconds
    raise UsageError(f"{text!r} is not a length of time. Write 90s, 30m, 6h, 2 days or 1 week.")
