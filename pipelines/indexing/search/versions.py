"""What the index should hold for some URLs, from the catalog and the last link analysis.

Each version gets a stamp, a hash of all that goes into its entry. So comparing stamps finds what
is stale, whatever the cause: a new capture or link, a renamed crawl, a removed file.
"""

import hashlib
import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from archiver.catalog import media_links, renderings, searchable
from archiver.catalog.searchable import SearchableCapture
from archiver.model.capture import Capture
from archiver.model.renderings import texts, texts_digest
from archiver.search.backends import fields
from archiver.search.query.version import VersionCapture
from archiver.storage.storage import Storage
from pipelines.indexing.documents import DocumentPlace
from pipelines.indexing.link_analysis.results import (
    ANCHOR_DAYS,
    CONTENT_DIGITS,
    AnchoredVersion,
    AnchorText,
    LinkAnalysis,
)
from pipelines.indexing.media.context import MediaContext, context_of

#: Priors are rounded to this many steps, so that the drift of each crawl rewrites few versions.
_STEPS = 8
#: In a young archive a page that changed once is the most persistent, and that means little.
_LEAST_MAXIMA = {"rank": 10, "versions": 10, "days": 365}


@dataclass(frozen=True, slots=True)
class VersionRules:
    """All that a stamp depends on, other than the URL's own captures."""

    #: Differs between index formats, stemmers and national languages.
    format: str
    pagerank_weight: float
    persistence_weight: float
    analysis: LinkAnalysis | None


class VersionFacts(NamedTuple):
    """A version, but for what its document says."""

    urlkey: str
    sha256: str
    #: As declared. With `sha256` it names the document.
    mime: str
    size: int
    captures: tuple[VersionCapture, ...]
    anchors: tuple[AnchorText, ...]
    pagerank: float
    persistence: float
    #: The records of the text that a browser showed.
    texts: Sequence[Capture]
    #: For audio and video: the words around it, and its subtitles.
    context: MediaContext | None = None


class ExpectedVersion(NamedTuple):
    """A version that the index should hold. These sort in the order of their documents."""

    document: DocumentPlace
    stamp: int
    size: int
    #: The engine's number for its URL.
    page: int
    #: Pickled `VersionFacts`, which the coordinating process passes on unread.
    facts: bytes


class ExpectedVersions(NamedTuple):
    """The versions of some URLs, and the engine's numbers for those URLs."""

    pages: list[int]
    versions: list[ExpectedVersion]


def expected_versions(
    storage: Storage, keys: Sequence[str], *, rules: VersionRules
) -> ExpectedVersions:
    with storage.catalog.read() as connection:
        captures = searchable.of_keys(connection, keys)
        rendered = renderings.of_keys(connection, keys)
        # A stream is one hit, and its renditions and segments are none.
        described, parts = (
            media_links.described(connection, keys),
            media_links.parts(connection, keys),
        )
    captures = [capture for capture in captures if capture.urlkey not in parts]
    shown = {(c.url, c.timestamp, c.sha256): texts(found) for c, found in rendered.items()}
    store, found = storage.stores.primary, {capture.urlkey for capture in captures}
    ranks = rules.analysis.ranks(store, found) if rules.analysis else {}
    anchors = rules.analysis.anchors(store, found) if rules.analysis else {}
    versions: list[ExpectedVersion] = []
    for key, own in groupby(captures, attrgetter("urlkey")):
        context = partial(context_of, storage.catalog, key) if key in described else None
        rank, anchored = ranks.get(key, 1), anchors.get(key, [])
        versions += _of_url(list(own), shown, rank, anchored, context, rules)
    return ExpectedVersions(list(map(fields.number, keys)), versions)


def _of_url(
    captures: list[SearchableCapture],
    shown: Mapping[tuple[str, str, str | None], Sequence[Capture]],
    rank: float,
    anchored: list[AnchoredVersion],
    context: Callable[[str, str], MediaContext] | None,
    rules: VersionRules,
) -> Iterator[ExpectedVersion]:
    """The captures are in order of content, then of time. `shown` has their rendered texts."""

    def texts_of(capture: SearchableCapture) -> Sequence[Capture]:
        return shown.get((capture.url, capture.timestamp, capture.sha256), ())

    versions: dict[tuple[str, str], list[SearchableCapture]] = {}
    for capture in captures:
        rendered = texts_digest(texts_of(capture)) if shown else ""
        versions.setdefault((capture.sha256, rendered), []).append(capture)
    times = [capture.timestamp for capture in captures]
    priors = _priors(rank, len(versions), _days(min(times), max(times)), rules)
    known = {each.content: each.anchors for each in anchored}
    for own in versions.values():
        latest = own[-1]
        anchors = known.get(latest.sha256[:CONTENT_DIGITS])
        if anchors is None:
            anchors = _nearest_anchors(anchored, own[0].timestamp, latest.timestamp)
        seen = {VersionCapture(c.timestamp, c.url, c.crawl, c.series, c.digest) for c in own}
        size = max(capture.size or 0 for capture in own)
        facts = VersionFacts(
            latest.urlkey,
            latest.sha256,
            latest.mime,
            size,
            tuple(sorted(seen)),
            anchors,
            *priors,
            tuple(texts_of(latest)),
            context(own[0].timestamp, latest.timestamp) if context else None,
        )
        document = latest.document_file_id, latest.document_offset
        stamp, page = _stamp(rules.format, facts), fields.number(latest.urlkey)
        yield ExpectedVersion(document, stamp, size, page, pickle.dumps(facts))


def _nearest_anchors(
    anchored: list[AnchoredVersion], first: str, last: str
) -> tuple[AnchorText, ...]:
    """A version that is newer than the link analysis has the texts of the one nearest in time."""
    gaps = [(max(_days(each.last, first), _days(last, each.first)), each) for each in anchored]
    gap, nearest = min(gaps, default=(0, None))
    return nearest.anchors if nearest and gap <= ANCHOR_DAYS else ()


def _priors(rank: float, versions: int, days: int, rules: VersionRules) -> tuple[float, float]:
    """Each measure counts as its logarithm's share of the largest in the archive."""
    analysis = rules.analysis
    largest = (analysis.max_rank, analysis.max_versions, analysis.max_days + 1) if analysis else ()
    by_rank, by_versions, by_days = (
        min(1, math.log(value) / math.log(max(most, least)))
        for value, most, least in zip(
            (rank, versions, days + 1), largest or (0, 0, 0), _LEAST_MAXIMA.values(), strict=True
        )
    )
    return (
        rules.pagerank_weight * _rounded(by_rank),
        rules.persistence_weight * _rounded((by_versions + by_days) / 2),
    )


def _rounded(share: float) -> float:
    return math.floor(_STEPS * share + 0.5) / _STEPS


def _days(earlier: str, later: str) -> int:
    return (date.fromisoformat(later[:8]) - date.fromisoformat(earlier[:8])).days


def _stamp(index_format: str, facts: VersionFacts) -> int:
    text = ascii((index_format, facts)).encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1
