"""Parsing the portal's parameters, with error messages in the visitor's language."""

import re

from flask import request

from archiver.errors import UsageError
from archiver.model.dates import parse_period
from archiver.model.versions import split_variant
from archiver.urls import typed_url
from replay.portal.theme import _, language

_YEAR_LAST = re.compile(r"(?:(\d\d?)[-/.])?(\d\d?)[-/.](\d{4})", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class InputError(UsageError):
    """Invalid input from a visitor. The message is already translated."""


def text(name: str) -> str:
    return _CONTROL.sub(" ", request.args.get(name, "")).strip()


def url(name: str = "url") -> str:
    if not (typed := text(name)):
        raise InputError(_("Type a web address, such as example.org."))
    try:
        typed_url(typed)
    except UsageError:
        raise InputError(_("“%(text)s” is not a web address.") % {"text": typed}) from None
    return typed


def date(name: str) -> str | None:
    """A date as the archive takes it. People also write 25/04/2014, in their language's order."""
    typed = normalized = text(name)
    if found := _YEAR_LAST.fullmatch(typed):
        day, month, year = found.groups()
        if day and language().locale.date_formats["short"].pattern.startswith("M"):
            day, month = month, day
        normalized = "-".join(filter(None, (year, month, day)))
    try:
        return normalized if normalized and parse_period(normalized) else None
    except UsageError:
        message = _("“%(text)s” is not a date. Write it like 2019, 2019-03 or 2019-03-05.")
        raise InputError(message % {"text": typed}) from None


def capture_date(name: str) -> str | None:
    """A date, or the timestamp and variant of one capture."""
    return text(name) if split_variant(text(name))[1] else date(name)


def date_range() -> tuple[str | None, str | None]:
    since, until = date("from"), date("to")
    if since and until and parse_period(since).first > parse_period(until).last:
        raise InputError(_("The last date comes before the first. Swap them."))
    return since, until


def page(last: int, default: int = 1) -> int:
    """The page number of a list, clamped to the range from 1 to `last`."""
    return min(max(request.args.get("page", default, type=int), 1), last)
