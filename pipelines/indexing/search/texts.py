"""A worker's part of a search update: reading stale versions' documents, and analysing them."""

import pickle
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from archiver.errors import Damaged, Missing
from archiver.extract.charset import UTF8
from archiver.extract.links import LinkKind, resolve
from archiver.extract.places.finder import PlaceFinder
from archiver.model.places import Place
from archiver.model.renderings import texts_digest
from archiver.search.analysis import stemming
from archiver.search.backends import fields
from archiver.search.backends.fields import Entry
from archiver.search.query import media
from archiver.search.query.version import Anchor, PageVersion
from archiver.settings.indexing import IndexSettings
from archiver.settings.searching import SearchSettings
from archiver.storage.storage import Storage
from archiver.urls import surt_key
from pipelines.indexing.documents import read_documents, take
from pipelines.indexing.link_analysis.results import AnchorText
from pipelines.indexing.media.context import texts_of
from pipelines.indexing.search.entries import StaleVersion, VersionText, entries
from pipelines.indexing.search.rendered import rendered_document
from pipelines.indexing.search.versions import ExpectedVersion, VersionFacts
from pipelines.indexing.search.writer import join_writer

_TEXTS = ("text", "menus", "headings", "meta")
_COLUMNS = [
    *(*_TEXTS, "title", "content_mime_detected", "language"),
    *("base", "charset_declared", "content_charset", "links"),
]
_FOLLOWED = {kind.value for kind in LinkKind if not kind.is_embed}


def make_entries(
    storage: Storage,
    versions: Sequence[ExpectedVersion],
    *,
    national: Sequence[str],
    extraction: IndexSettings,
    finder: PlaceFinder,
) -> list[Entry]:
    """For an engine that one process writes to."""
    return list(entries(_with_texts(storage, versions, national, extraction, finder)))


def send_entries(
    storage: Storage,
    versions: Sequence[ExpectedVersion],
    *,
    national: Sequence[str],
    extraction: IndexSettings,
    finder: PlaceFinder,
    settings: SearchSettings,
) -> list[Entry]:
    """For an engine that any process can write to. No entry is left for the caller."""
    with join_writer(settings) as writer:
        for entry in entries(_with_texts(storage, versions, national, extraction, finder)):
            writer.put(entry, replacing=True)
    return []


def _with_texts(
    storage: Storage,
    versions: Sequence[ExpectedVersion],
    national: Sequence[str],
    extraction: IndexSettings,
    finder: PlaceFinder,
) -> Iterator[StaleVersion]:
    places = [version.document for version in versions]
    for numbers, documents, rows in read_documents(storage, places, _COLUMNS):
        chosen = take(documents, rows)
        # Arrow makes flat columns into Python objects several times as fast as structs.
        lists = chosen["links"].combine_chunks()
        links = lists.flatten()
        written = list(zip(*(links.field(n).to_pylist() for n in ("href", "kind")), strict=True))
        counts, start = lists.value_lengths().fill_null(0).to_pylist(), 0
        plain = chosen.drop_columns("links").to_pylist()
        for number, row, document, count in zip(numbers, rows, plain, counts, strict=True):
            if row is not None:
                facts: VersionFacts = pickle.loads(versions[number].facts)
                own_links = written[start : start + count]
                targets = _targets(facts, document, own_links)
                stamp = versions[number].stamp
                try:
                    if facts.texts:
                        document = rendered_document(storage, document, facts.texts, extraction)
                except (Damaged, Missing):
                    # Under another stamp it stays stale, and is read again at its next update.
                    stamp ^= 1
                if facts.context and document["content_mime_detected"] in media.RECORDINGS:
                    lent = (
                        AnchorText(a.text, 1, a.sources) for a in texts_of(storage, facts.context)
                    )
                    facts = facts._replace(anchors=(*lent, *facts.anchors))
                named = _places(finder, document, own_links)
                version = _version(stamp, facts, document, national, named)
                yield version, _version_text(facts, document, targets)
            start += count


def _version(
    stamp: int,
    facts: VersionFacts,
    document: dict[str, Any],
    national: Sequence[str],
    places: tuple[Place, ...],
) -> PageVersion:
    language = document["language"]
    return PageVersion(
        stamp=stamp,
        urlkey=facts.urlkey,
        sha256=facts.sha256,
        title=document["title"] or "",
        mime=document["content_mime_detected"],
        language=language,
        stemming=stemming.stemmed_as(language, national),
        size=facts.size,
        captures=facts.captures,
        anchors=tuple(Anchor(anchor.text, anchor.sources) for anchor in facts.anchors),
        pagerank=facts.pagerank,
        persistence=facts.persistence,
        rendered=texts_digest(facts.texts),
        places=places,
    )


def _places(
    finder: PlaceFinder, document: dict[str, Any], written: list[tuple[str, str]]
) -> tuple[Place, ...]:
    """Menus are left out: a list of branches would put every page of a site in every town."""
    text = "\n".join(document[name] or "" for name in ("title", "meta", "text"))
    return finder.of_page(text, document["language"], [href for href, _ in written])


def _version_text(facts: VersionFacts, document: dict[str, Any], targets: str) -> VersionText:
    texts = {name: document.get(name) or "" for name in _TEXTS}
    anchors = [anchor.text for anchor in facts.anchors for _ in range(anchor.times)]
    return VersionText(**texts, links=targets, anchors=anchors, is_rendered=bool(facts.texts))


def _targets(facts: VersionFacts, document: dict[str, Any], written: list[tuple[str, str]]) -> str:
    """The labels of the URL keys that its latest capture links to."""
    hrefs = {href.partition("#")[0] for href, kind in written if kind in _FOLLOWED}
    charset = document["charset_declared"] or document["content_charset"] or UTF8
    links = ((href, LinkKind.LINK, "", False) for href in hrefs)
    found = resolve(links, facts.captures[-1].url, document["base"], charset)
    return " ".join(sorted({_label(link.url) for link in found} - {fields.label(facts.urlkey)}))


@lru_cache(maxsize=50_000)
def _label(url: str) -> str:
    return fields.label(surt_key(url))
