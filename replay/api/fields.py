"""The fields of a CDX line, and the filters that test them."""

from collections.abc import Callable, Sequence

import re2

from archiver.model.capture import Capture
from replay.api.parameters import invalid

Field = Callable[[Capture], str]
Filter = Callable[[Capture], bool]

#: A revisit shows the status and type of its original response.
_FIELDS: dict[str, Field] = {
    "urlkey": lambda c: c.urlkey,
    "timestamp": lambda c: c.timestamp,
    "url": lambda c: c.url,
    "mime": lambda c: c.mime or "unk",
    "status": lambda c: str(c.status or "-"),
    "digest": lambda c: c.digest or "-",
    "length": lambda c: str(c.length),
    "offset": lambda c: str(c.offset),
    "filename": lambda c: c.file,
    "crawl": lambda c: c.crawl,
    "redirect": lambda c: c.redirect or "-",
    "method": lambda c: c.method,
    "sha256": lambda c: c.sha256 or "-",
    "size": lambda c: "-" if c.size is None else str(c.size),
    "revisit": lambda c: str(c.revisit).lower(),
}
#: The Internet Archive's names. Either dialect takes both.
_ALIASES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_MAX_PATTERN = 500


def field(name: str, parameter: str) -> Field:
    if found := _FIELDS.get(_ALIASES.get(name, name)):
        return found
    known = ", ".join([*_FIELDS, *_ALIASES])
    raise invalid(parameter, f"there is no field {name!r}. The fields are {known}.")


def pywb_filter(expression: str, line: Sequence[str]) -> Filter:
    """`[!][=|~]field:text`: a part of the field, `=` all of it, or `~` a pattern at its start."""
    is_negated = expression.startswith("!")
    expression = expression.removeprefix("!")
    sign = expression[:1] if expression.startswith(("=", "~")) else ""
    value, text = _parse_filter(expression.removeprefix(sign), line)
    if sign == "~":
        pattern = _pattern(text)
        return lambda capture: bool(pattern.match(value(capture))) != is_negated
    if sign == "=":
        return lambda capture: (value(capture) == text) != is_negated
    return lambda capture: (text in value(capture)) != is_negated


def wayback_filter(expression: str, line: Sequence[str]) -> Filter:
    """`[!][~]field:text`: a pattern for all of the field, or `~` a part of it."""
    signs = expression[: len(expression) - len(expression.lstrip("!~"))]
    value, text = _parse_filter(expression.removeprefix(signs), line)
    is_negated = "!" in signs
    if "~" in signs:
        return lambda capture: (text in value(capture)) != is_negated
    pattern = _pattern(text)
    return lambda capture: bool(pattern.fullmatch(value(capture))) != is_negated


def collapse_key(expression: str) -> Field:
    """`field`, or `field:N` for its first N characters."""
    name, colon, length = expression.partition(":")
    value = field(name, "collapse")
    if colon and not (length.isascii() and length.isdigit() and len(length) < 6):
        raise invalid("collapse", f"write a field, or a field and a length such as {name}:8.")
    end = int(length) if colon else None
    return lambda capture: value(capture)[:end]


def _parse_filter(expression: str, line: Sequence[str]) -> tuple[Field, str]:
    """A filter's field and text. A filter that names no field tests the whole line."""
    name, colon, text = expression.partition(":")
    if colon:
        return field(name, "filter"), text
    values = [field(name, "filter") for name in line]
    return lambda capture: " ".join(value(capture) for value in values), expression


def _pattern(text: str) -> "re2._Regexp":
    """RE2 takes linear time on any pattern, where Python's `re` could be made to run for ever."""
    if len(text) > _MAX_PATTERN:
        raise invalid("filter", f"a pattern has at most {_MAX_PATTERN} characters.")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise invalid("filter", f"{text!r} is not a pattern in RE2's syntax ({cause}).") from None
