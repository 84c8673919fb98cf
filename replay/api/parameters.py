"""Parsing API parameters. The error for an invalid one names it."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from flask import request

from archiver.errors import UsageError
from archiver.model.dates import parse_period, parse_range

_INTEGER = re.compile(r"[+-]?[0-9]{1,15}")
_PART_OF_A_YEAR = re.compile(r"[0-9]{1,3}")
#: A year or a month, partly filled out with zeros or nines.
_PADDED = re.compile(r"[0-9]{4}(?:[0-9]{2})??(00|99)\1{0,3}")
_BOOLEANS = {"true": True, "1": True, "yes": True, "on": True}
_BOOLEANS |= {"false": False, "0": False, "no": False, "off": False}


def invalid(name: str, reason: str) -> UsageError:
    return UsageError(f"Bad parameter {name}: {reason}")


@contextmanager
def errors_for(name: str) -> Iterator[None]:
    """Report a `UsageError` in the block as an error in this parameter."""
    try:
        yield
    except UsageError as error:
        raise invalid(name, str(error)) from None


def text(name: str) -> str | None:
    """None if it is absent or empty."""
    value = request.args.get(name, "").strip()
    if "\0" in value:
        raise invalid(name, "it holds a NUL character.")
    return value or None


def required(name: str) -> str:
    if (value := text(name)) is None:
        raise invalid(name, "it is required.")
    return value


def items(name: str) -> tuple[str, ...]:
    """A list, written with commas or by repeating the parameter."""
    values = ",".join(request.args.getlist(name)).replace("\0", "").split(",")
    return tuple(item.strip() for item in values if item.strip())


def number(name: str, minimum: int | None = 0) -> int | None:
    if (value := text(name)) is None:
        return None
    if not _INTEGER.fullmatch(value):
        raise invalid(name, f"{value!r} is not a whole number.")
    if minimum is not None and int(value) < minimum:
        raise invalid(name, f"it must be at least {minimum}.")
    return int(value)


def choice(name: str, choices: Collection[str]) -> str | None:
    value = text(name)
    if value is not None and value.lower() not in choices:
        raise invalid(name, f"{value!r} is not one of {', '.join(choices)}.")
    return value and value.lower()


def flag(name: str) -> bool:
    return _BOOLEANS[choice(name, _BOOLEANS) or "false"]


def date(name: str) -> str | None:
    """A date to find captures near, as `parse_period` reads it: `1` is first, and `2` last."""
    return _date(name, "0" if text(name) == "1" else "9")


def date_range() -> tuple[str | None, str | None]:
    """The timestamps that `from` and `to` stand for."""
    since, until = _date("from", "0") or _date("from_ts", "0"), _date("to", "9")
    with errors_for("to"):
        return parse_range(since, until)


def _date(name: str, filler: str) -> str | None:
    """The Internet Archive takes any start of a timestamp, such as `201` for a decade."""
    if (value := text(name)) is None:
        return None
    if _PART_OF_A_YEAR.fullmatch(value):
        value = max(value.ljust(4, filler), "1000")
    elif padded := _PADDED.fullmatch(value):
        value = value.ljust(14, padded[1][0])
    with errors_for(name):
        parse_period(value)
    return value
