"""The fields of the index, and how the values of its filters are encoded."""

import hashlib
import re
from enum import Enum, StrEnum, auto
from functools import lru_cache
from itertools import accumulate

#: An index in another format is rebuilt from the tables.
FORMAT = 7


class FieldKind(Enum):
    """How an engine indexes a field."""

    #: Terms with their frequencies.
    FREQUENCIES = auto()
    #: Terms with their positions.
    POSITIONS = auto()
    #: Terms alone.
    LABELS = auto()
    NUMBER = auto()
    #: A number that is read but never searched for.
    COLUMN = auto()
    #: A number that multiplies the score.
    FACTOR = auto()
    STORED = auto()


class IndexField(StrEnum):
    """A field of the index, with its stored name and its kind."""

    kind: FieldKind

    def __new__(cls, name: str, kind: FieldKind) -> "IndexField":
        field = str.__new__(cls, name)
        field._value_, field.kind = name, kind
        return field

    # Stems. BODY has those of every other field too, except MENUS, so that two terms decide
    # whether a version matches a word.
    BODY = "body", FieldKind.FREQUENCIES
    MENUS = "menus", FieldKind.FREQUENCIES
    TITLE = "title", FieldKind.FREQUENCIES
    HEADINGS = "headings", FieldKind.FREQUENCIES
    META = "meta", FieldKind.FREQUENCIES
    ANCHORS = "anchors", FieldKind.FREQUENCIES
    HOST = "host", FieldKind.FREQUENCIES
    PATH = "path", FieldKind.FREQUENCIES

    # Folded words, for phrases.
    WORDS = "words", FieldKind.POSITIONS
    ANCHOR_WORDS = "anchor_words", FieldKind.POSITIONS
    TITLE_WORDS = "title_words", FieldKind.POSITIONS
    URL_WORDS = "url_words", FieldKind.POSITIONS

    #: The `spelling_term` of each word in WORDS that has an accent, and of its plain spelling if
    #: the version has that too. So a word in WORDS that has no term here is spelled plainly.
    #: Also the `accident_term` of each word that WORDS has only by accident.
    SPELLINGS = "spellings", FieldKind.LABELS
    WHOLE_TITLE = "whole_title", FieldKind.LABELS
    STEMMER = "stemmer", FieldKind.LABELS
    #: Identifies one content at one URL.
    VERSION = "version", FieldKind.LABELS
    CONTENT = "content", FieldKind.LABELS
    #: The SURT key, in hex.
    KEY = "key", FieldKind.LABELS
    #: The `key_prefixes` of the key.
    UNDER = "under", FieldKind.LABELS
    SITE_NAME = "site_name", FieldKind.LABELS
    MIME = "mime", FieldKind.LABELS
    #: The `label` of each key that it links to.
    LINKS = "links", FieldKind.LABELS
    #: The stems in BODY that only the texts of links to it have.
    ANCHOR_ONLY = "anchor_only", FieldKind.LABELS
    #: For each source of those texts: its `label`, `key_prefixes`, `content_label` and
    #: `crawl_label`.
    SOURCES = "sources", FieldKind.LABELS
    #: Each timestamp after the `label` of its crawl, and again after that of its series.
    SEEN = "seen", FieldKind.LABELS
    #: The `crawl_label` of each crawl that saw it.
    CRAWLS = "crawls", FieldKind.LABELS
    #: Towns, countries and cells of the map. See `archiver.search.places.terms`.
    PLACES = "places", FieldKind.LABELS
    DAYS = "days", FieldKind.LABELS
    PARTITIONS = "lots", FieldKind.LABELS

    #: Changes whenever anything else here would.
    STAMP = "stamp", FieldKind.NUMBER
    PAGE = "page", FieldKind.NUMBER
    SITE = "site", FieldKind.NUMBER
    TYPE = "type", FieldKind.COLUMN
    LANGUAGE = "language", FieldKind.NUMBER
    DATES = "dates", FieldKind.NUMBER
    SOURCE_DATES = "source_dates", FieldKind.NUMBER
    FIRST = "first", FieldKind.COLUMN
    LAST = "last", FieldKind.COLUMN
    #: A bit for each of the `YEARS` in which it was seen.
    YEARS = "years", FieldKind.COLUMN
    #: Multiplies the score.
    PRIOR = "prior", FieldKind.FACTOR

    RECORD = "record", FieldKind.STORED
    #: A `StoredText`.
    TEXT = "text", FieldKind.STORED


#: A version as an engine takes it. Terms are given with spaces between them. A list of texts is
#: several passages, and no phrase runs from one into the next.
Entry = dict[IndexField, str | int | float | list[str] | list[int]]

#: Pages are hashed into four partitions, each of those into four, and so on to this depth. A
#: partition holds all the versions of its pages. It is a random sample, or a share of a large job.
PARTITION_DEPTH = 8
ROOT_PARTITION = "l"

YEARS = range(1990, 2053)

_BOUNDARY = re.compile(r"[,):/?]")
_MAX_PREFIXES = 16


def label(text: str) -> str:
    """A hash of a text, as sixteen hex digits. DuckDB makes the same with `md5`."""
    return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()[:16]


def number(text: str) -> int:
    return int(label(text), 16) >> 1


@lru_cache(maxsize=10_000)
def crawl_label(name: str) -> str:
    return label(f"crawl {name}")


@lru_cache(maxsize=100)
def series_label(name: str) -> str:
    return label(f"series {name}")


def version_label(urlkey: str, sha256: str, rendered: str) -> str:
    return label(urlkey) + sha256[:8] + rendered


def content_label(sha256: str) -> str:
    """Enough to tell contents apart, and far cheaper to index than the whole."""
    return sha256[:24]


def partitions(page: int) -> list[str]:
    digits = (str(page >> 2 * level & 3) for level in range(PARTITION_DEPTH))
    return list(accumulate(digits, initial=ROOT_PARTITION))


def key_prefixes(urlkey: str) -> list[str]:
    """The key up to each end of a label or folder, so that most ranges of keys are one term."""
    return [urlkey[: end.end()] for end in _BOUNDARY.finditer(urlkey)][:_MAX_PREFIXES]
