"""Converting versions to index entries."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from urllib.parse import unquote

from archiver.search.analysis.words import HAN_LANGUAGES, accident_term, accidental_words
from archiver.search.backends import fields
from archiver.search.backends.fields import YEARS, Entry, IndexField
from archiver.search.places.terms import index_terms
from archiver.search.query import media
from archiver.search.query.version import AnchorSource, PageVersion, StoredText, language_number
from pipelines.indexing.search.vocabulary import AnalyzedText, Vocabulary

#: Words are analysed for many versions at once, up to either of these.
_BATCH_VERSIONS, _BATCH_CHARACTERS = 1000, 3_000_000
_AUTHORITY = re.compile(r"[^/]*//[^/?#]*")
#: Fills an empty field. In a field's average length Tantivy would count it as 0, making every real
#: one seem long, and OpenSearch would leave it out. No real word is this term.
_BLANK = "- " * 6
#: A text up to the first length is stored whole. Of a longer one the opening is stored, if the page
#: is HTML that is small enough to be read again while a search waits.
_SHORT_TEXT, _OPENING, _SMALL_PAGE = 2000, 1000, 100_000

_vocabulary = lru_cache(maxsize=40)(Vocabulary)


@dataclass(frozen=True, slots=True, kw_only=True)
class VersionText:
    """The searchable text of a version, other than its title and its URL."""

    text: str
    menus: str
    headings: str
    meta: str
    #: The texts of links to it.
    anchors: list[str]
    #: The labels of the keys that it links to, with spaces between.
    links: str
    #: The text is a browser's, and the capture's body would give another.
    is_rendered: bool = False


StaleVersion = tuple[PageVersion, VersionText]


def entries(versions: Iterable[StaleVersion]) -> Iterator[Entry]:
    """An entry for each version, in nearly the same order."""
    for batch in _batches(versions):
        by_stemming = defaultdict(list)
        for stale in batch:
            by_stemming[stale[0].stemming].append(stale)
        for stemming, group in by_stemming.items():
            texts = [_texts(version, text_fields) for version, text_fields in group]
            terms = iter(_vocabulary(stemming).terms(list(chain.from_iterable(texts))))
            for stale, own in zip(group, texts, strict=True):
                yield _terms(islice(terms, len(own)), _accidents(*stale)) | _entry(*stale)


def _batches(versions: Iterable[StaleVersion]) -> Iterator[list[StaleVersion]]:
    batch, characters = [], 0
    for version, text_fields in versions:
        batch.append((version, text_fields))
        characters += len(text_fields.text) + len(text_fields.menus)
        if len(batch) == _BATCH_VERSIONS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _entry(version: PageVersion, text_fields: VersionText) -> Entry:
    page, site = fields.number(version.urlkey), version.site
    times = [each.timestamp for each in version.captures]
    years = {int(time[:4]) for time in times}
    seen = {fields.crawl_label(each.crawl) + each.timestamp for each in version.captures}
    seen |= {fields.series_label(each.series) + each.timestamp for each in version.captures}
    return _sources(version) | {
        IndexField.VERSION: fields.version_label(version.urlkey, version.sha256, version.rendered),
        IndexField.STEMMER: version.stemming,
        IndexField.CONTENT: fields.content_label(version.sha256),
        IndexField.KEY: version.urlkey.encode().hex(),
        IndexField.UNDER: " ".join(fields.key_prefixes(version.urlkey)),
        IndexField.SITE_NAME: site,
        IndexField.MIME: version.mime,
        IndexField.LINKS: text_fields.links,
        IndexField.PLACES: index_terms(version.places),
        IndexField.SEEN: " ".join(seen),
        IndexField.CRAWLS: " ".join({fields.crawl_label(each.crawl) for each in version.captures}),
        IndexField.DAYS: " ".join({time[:8] for time in times}),
        IndexField.PARTITIONS: " ".join(fields.partitions(page)),
        IndexField.STAMP: version.stamp,
        IndexField.PAGE: page,
        IndexField.SITE: fields.number(site),
        IndexField.TYPE: media.NAMES.index(media.short_name(version.mime)),
        IndexField.LANGUAGE: language_number(version.language),
        IndexField.DATES: list(map(int, dict.fromkeys(times))),
        IndexField.FIRST: int(times[0]),
        IndexField.LAST: int(times[-1]),
        IndexField.YEARS: sum(1 << year - YEARS.start for year in years if year in YEARS),
        IndexField.PRIOR: 1 + sum(version.priors.values()),
        IndexField.RECORD: version.encode(),
        IndexField.TEXT: _stored(version, text_fields).encode(),
    }


def _stored(version: PageVersion, text_fields: VersionText) -> StoredText:
    whole = StoredText(text_fields.text, text_fields.meta, text_fields.menus)
    if (
        len(whole.body) + len(whole.menus) <= _SHORT_TEXT
        or media.short_name(version.mime) != "html"
        or version.size > _SMALL_PAGE
        or text_fields.is_rendered
    ):
        return whole
    return whole.opening(_OPENING)


def _sources(version: PageVersion) -> Entry:
    """The terms by which an access rule can match the sources of its anchor texts."""
    terms, dates = set(), set()
    for source in {source for anchor in version.anchors for source in anchor.sources}:
        key, timestamp, crawl, contents = AnchorSource.decode(source)
        terms |= {
            fields.label(key),
            fields.crawl_label(crawl),
            *fields.key_prefixes(key),
            *map(fields.content_label, contents),
        }
        dates.add(int(timestamp))
    return {IndexField.SOURCES: " ".join(terms), IndexField.SOURCE_DATES: sorted(dates)}


def _texts(version: PageVersion, text_fields: VersionText) -> list[str]:
    own = version.title, text_fields.text, text_fields.meta, text_fields.menus, text_fields.headings
    return [*own, *_address(version), *text_fields.anchors]


def _accidents(version: PageVersion, text_fields: VersionText) -> list[str]:
    if version.language and version.language not in HAN_LANGUAGES:
        return []
    own = version.title, text_fields.text, text_fields.meta, text_fields.menus
    return sorted(map(accident_term, accidental_words(own)))


def _terms(terms: Iterable[AnalyzedText], accidents: list[str]) -> Entry:
    title, text, meta, menus, headings, host, path, *anchors = terms
    anchor_stems = "".join(anchor.stems for anchor in anchors)
    # Fifty links that say the same should not outweigh the text twice over.
    extra_stems = {
        *anchor_stems.split(),
        *meta.stems.split(),
        *host.stems.split(),
        *path.stems.split(),
    }
    anchor_only = set(anchor_stems.split())
    for own in (host, path, title, meta, menus, text):
        # Most are in the title, and a long text need not be split into words to find the others.
        spaced = f" {own.stems} " if anchor_only else ""
        anchor_only = {stem for stem in anchor_only if f" {stem} " not in spaced}
    return {
        IndexField.ANCHOR_ONLY: " ".join(anchor_only),
        IndexField.BODY: " ".join((title.stems, text.stems, *extra_stems)),
        IndexField.MENUS: menus.stems or _BLANK,
        IndexField.TITLE: title.stems or _BLANK,
        IndexField.HEADINGS: headings.stems or _BLANK,
        IndexField.META: meta.stems or _BLANK,
        IndexField.ANCHORS: anchor_stems or _BLANK,
        IndexField.HOST: host.stems,
        IndexField.PATH: path.stems or _BLANK,
        IndexField.WORDS: [
            each.folded for each in (title, text, meta, menus) if each.folded.strip()
        ],
        IndexField.ANCHOR_WORDS: [each.folded for each in anchors if each.folded] or [_BLANK],
        IndexField.TITLE_WORDS: title.folded or _BLANK,
        IndexField.URL_WORDS: f"{host.folded} {path.folded}",
        IndexField.SPELLINGS: " ".join(
            [*(each.spellings for each in (title, text, meta, menus)), *accidents]
        ),
        IndexField.WHOLE_TITLE: fields.label(" ".join(title.folded.split())),
    }


def _address(version: PageVersion) -> tuple[str, str]:
    """The host and the rest of the URL, decoded for reading."""
    host, rest = version.site, _AUTHORITY.sub("", version.captures[-1].url, 1)
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    path = unquote(rest)
    if "\ufffd" in path:
        path = unquote(rest, "cp1252")
    return host.replace(".", " "), path.replace("/", " ")
