"""The fields of the index, and how the values of its filters are spelled."""

import hashlib
import re
from enum import Enum, StrEnum, auto
from functools import lru_cache
from itertools import accumulate

#: An index in another format is made again from the tables.
FORMAT = 3


class Kind(Enum):
    #: Terms with their frequencies.
    COUNTED = auto()
    #: Terms with their positions.
    PLACED = auto()
    #: Terms alone.
    LABELS = auto()
    NUMBER = auto()
    #: A number that is read but never searched for.
    COLUMN = auto()
    FACTOR = auto()
    STORED = auto()


class Field(StrEnum):
    kind: Kind

    def __new__(cls, name: str, kind: Kind) -> "Field":
        field = str.__new__(cls, name)
        field._value_, field.kind = name, kind
        return field

    # Stems. BODY has those of every other field too, but for the menus', so that two terms decide
    # whether a version matches a word.
    BODY = "body", Kind.COUNTED
    MENUS = "menus", Kind.COUNTED
    TITLE = "title", Kind.COUNTED
    HEADINGS = "headings", Kind.COUNTED
    META = "meta", Kind.COUNTED
    ANCHORS = "anchors", Kind.COUNTED
    HOST = "host", Kind.COUNTED
    PATH = "path", Kind.COUNTED

    # Folded words, for phrases.
    WORDS = "words", Kind.PLACED
    ANCHOR_WORDS = "anchor_words", Kind.PLACED
    TITLE_WORDS = "title_words", Kind.PLACED
    URL_WORDS = "url_words", Kind.PLACED

    #: Each spelling in the version's own text.
    FORMS = "forms", Kind.LABELS
    WHOLE_TITLE = "whole_title", Kind.LABELS
    STEMMER = "stemmer", Kind.LABELS
    #: Names one content at one URL.
    VERSION = "version", Kind.LABELS
    CONTENT = "content", Kind.LABELS
    #: The SURT key, in hex.
    KEY = "key", Kind.LABELS
    #: The `beginnings` of the key.
    UNDER = "under", Kind.LABELS
    SITE_NAME = "site_name", Kind.LABELS
    MIME = "mime", Kind.LABELS
    #: The `label` of each key that it links to.
    LINKS = "links", Kind.LABELS
    #: The stems in BODY that only the texts of links to it have.
    ANCHOR_ONLY = "anchor_only", Kind.LABELS
    #: For the sources of those texts: the key's `label` and `beginnings`, and the `content_label`.
    SOURCES = "sources", Kind.LABELS
    #: Each timestamp after the `label` of its crawl, and again after that of its series.
    SEEN = "seen", Kind.LABELS
    DAYS = "days", Kind.LABELS
    LOTS = "lots", Kind.LABELS

    #: Changes whenever anything else here would.
    STAMP = "stamp", Kind.NUMBER
    PAGE = "page", Kind.NUMBER
    SITE = "site", Kind.NUMBER
    TYPE = "type", Kind.COLUMN
    LANGUAGE = "language", Kind.NUMBER
    DATES = "dates", Kind.NUMBER
    SOURCE_DATES = "source_dates", Kind.NUMBER
    FIRST = "first", Kind.COLUMN
    LAST = "last", Kind.COLUMN
    #: A bit for each of the `YEARS` in which it was seen.
    YEARS = "years", Kind.COLUMN
    #: Multiplies the score.
    PRIOR = "prior", Kind.FACTOR

    RECORD = "record", Kind.STORED
    TEXT = "text", Kind.STORED


#: A version as an engine takes it. Terms are given with spaces between them. A list of texts is
#: several passages, and no phrase runs from one into the next.
Entry = dict[Field, str | int | float | list[str] | list[int]]

#: Pages fall by chance into four lots, each of those into four, and so on to this depth. A lot is
#: a fair sample, or a share of a large job, that holds all the versions of its pages.
LOT_DEPTH = 8
WHOLE_LOT = "l"

YEARS = range(1990, 2053)

_BOUNDARY = re.compile(r"[,):/?]")
_MOST_BEGINNINGS = 16


def label(text: str) -> str:
    """Sixteen hex digits that stand for a text. DuckDB makes the same with `md5`."""
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()[:16]


def number(text: str) -> int:
    return int(label(text), 16) >> 1


@lru_cache(maxsize=10_000)
def crawl_label(name: str) -> str:
    return label(f"crawl {name}")


@lru_cache(maxsize=100)
def series_label(name: str) -> str:
    return label(f"series {name}")


def version_label(urlkey: str, sha256: str) -> str:
    return label(urlkey) + sha256[:8]


def content_label(sha256: str) -> str:
    """Enough to tell contents apart, and far cheaper to index than the whole."""
    return sha256[:24]


def lots(page: int) -> list[str]:
    digits = (str(page >> 2 * level & 3) for level in range(LOT_DEPTH))
    return list(accumulate(digits, initial=WHOLE_LOT))


def beginnings(urlkey: str) -> list[str]:
    """The key up to each end of a label or folder, so that most ranges of keys are one term."""
    return [urlkey[: end.end()] for end in _BOUNDARY.finditer(urlkey)][:_MOST_BEGINNINGS]
