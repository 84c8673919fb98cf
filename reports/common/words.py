"""Counts and fixed terms that several reports use, in the current language."""

import re
from collections.abc import Iterable, Sequence

from babel.lists import format_list

from archiver.translation import N_, _, current_language, ngettext, pgettext
from reports.common.model import Unit

#: Names of classes that are keys in JSON, and so are translated only when they are shown.
_CLASSES = frozenset(
    {
        *(N_("unknown"), N_("all others"), N_("no answer"), N_("works"), N_("none"), N_("other")),
        *(N_("not found"), N_("server error"), N_("other client error"), N_("HTML 2 or 3")),
        *(N_("both"), N_("https only"), N_("http only")),
        *(N_("outside the crawl"), N_("a home page"), N_("a deeper page")),
        *(N_("≤1 day"), N_("≤1 week"), N_("≤1 month"), N_("≤1 year"), N_("≤5 years")),
        *(N_("older"), N_("no date")),
    }
)
_RANGE = re.compile(r"[≤>]?[\d,]+(–[\d,]+)?")


def class_name(name: str) -> str:
    """A class of a distribution. Any other name comes from the web, and is shown as it is."""
    if _RANGE.fullmatch(name):
        return current_language().numerals(name)
    return _(name) if name in _CLASSES else name


def state(word: str) -> str:
    """A crawl's state, or a fetch's outcome."""
    return {
        "running": pgettext("state", "running"),
        "interrupted": pgettext("state", "interrupted"),
        "bounded": pgettext("state", "bounded"),
        "complete": pgettext("state", "complete"),
        "imported": pgettext("state", "imported"),
        "captured": pgettext("state", "captured"),
        "duplicate": pgettext("state", "duplicate"),
        "refused": pgettext("state", "refused"),
        "failed": pgettext("state", "failed"),
    }.get(word, word)


def headings(columns: Iterable[tuple[str, Unit]]) -> list[tuple[str, Unit]]:
    """Columns whose headings were marked with `N_`."""
    return [(_(heading), unit) for heading, unit in columns]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def all_of(parts: Sequence[str]) -> str:
    """`a, b and c`."""
    return format_list(parts, "standard", current_language().locale)


def any_of(parts: Sequence[str]) -> str:
    return format_list(parts, "or", current_language().locale)


def sites(count: int) -> str:
    return ngettext("%(count)s site", "%(count)s sites", count, count=Unit.COUNT.show(count))


def contents(count: int) -> str:
    return ngettext("%(count)s content", "%(count)s contents", count, count=Unit.COUNT.show(count))


def requests(count: int) -> str:
    return ngettext("%(count)s request", "%(count)s requests", count, count=Unit.COUNT.show(count))


def pairs(count: int) -> str:
    return ngettext("%(count)s pair", "%(count)s pairs", count, count=Unit.COUNT.show(count))


def crawls(count: int) -> str:
    return ngettext("%(count)s crawl", "%(count)s crawls", count, count=Unit.COUNT.show(count))
