"""A search query and its options."""

import re
from dataclasses import dataclass
from enum import StrEnum

from archiver.errors import UsageError
from archiver.urls import site, typed_url

_DECLARED = re.compile(r"https?://|www\d*\.", re.I)
_BARE = re.compile(r"(?:[\w-]+\.)+[^\W\d_][\w-]+(?::\d+)?(?:[/?#].*)?")


class SortOrder(StrEnum):
    """The order of results."""

    RELEVANCE = "relevance"
    NEWEST = "newest"
    OLDEST = "oldest"


class TrendInterval(StrEnum):
    """The periods of a trend."""

    DAY = "day"
    MONTH = "month"
    YEAR = "year"


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """Typed text, with the filters of a form. A page must have one value of each filter given."""

    text: str = ""
    #: Dates as typed: `2019`, `2019-03`, or 4 to 14 digits. All of `until` is included.
    since: str | None = None
    until: str | None = None
    sites: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    crawls: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    #: URLs that the page links to.
    links: tuple[str, ...] = ()
    collections: tuple[str, ...] = ()


def is_url(text: str) -> bool:
    """Whether the text is certainly a URL: it starts with a scheme or with `www.`."""
    return bool(_DECLARED.match(text.strip())) and could_be_url(text)


def could_be_url(text: str) -> bool:
    """Whether it has the form of a URL, as `publico.pt` has, but `node.js` too."""
    text = text.strip()
    if len(text.split()) != 1 or not (_DECLARED.match(text) or _BARE.fullmatch(text)):
        return False
    try:
        return bool(site(typed_url(text)))
    except UsageError:
        return False
