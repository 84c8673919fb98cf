"""The second pass's work for recordings: the rows of `media_links` that a file's captures give."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from archiver.catalog import Catalog, media_links
from archiver.catalog.media_links import MediaLink, MediaLinkKind
from archiver.extract import players
from archiver.extract.charset import UTF8
from archiver.extract.formats import detection
from archiver.extract.links import Link, resolve
from archiver.search.query import media
from archiver.urls import surt_key

_CAPTURE = ["url", "url_surtkey", "timestamp", "content_sha256", "noindex", "method"]
_FILE = re.compile(r"([^?]*)\.\w{2,4}")
#: What follows a recording's name in that of its subtitles: `.srt`, `.pt-br.vtt`.
_SUBTITLE_END = re.compile(r"(?:\.[a-z]{2,3}(?:[-_]\w{2,4})?)?\.(?:vtt|srt|ass|ssa|ttml|dfxp)")
_MAX_NAMESAKES = 200
#: PostgreSQL cannot index a longer one.
_MAX_KEY_BYTES = 2000
#: Of one file's captures in one month, this many may say the same kind of thing of one recording.
MAX_SOURCES = 20


class FileMediaLinks:
    """One file's rows. A player in a site's template would otherwise give one for every page."""

    def __init__(self) -> None:
        self.rows: list[MediaLink] = []
        self._counts = Counter[tuple[str, str | None, str]]()

    def add(self, links: Iterable[MediaLink]) -> None:
        for link in links:
            subject = link.urlkey, link.part, link.timestamp[:6]
            self._counts[subject] += 1
            if self._counts[subject] <= MAX_SOURCES:
                self.rows.append(link)


def split_off(rows: pa.Table, documents: pa.Table) -> tuple[pa.Table, list[MediaLink]]:
    """The documents with their ordinary links alone, and what the others say of recordings."""
    lists = documents["links"].combine_chunks()
    written = lists.flatten()
    is_media = pc.is_in(written.field("kind"), pa.array([players.MEDIA, players.MEDIA_PART]))
    if not pc.any(is_media).as_py():
        return documents, []
    owners, is_ordinary = pc.list_parent_indices(lists), pc.invert(is_media)
    references: dict[int, list[dict[str, str]]] = {}
    for row, link in zip(*(x.filter(is_media).to_pylist() for x in (owners, written)), strict=True):
        references.setdefault(row, []).append(link)
    found: list[MediaLink] = []
    for row, links in references.items():
        capture = {name: rows[name][row].as_py() for name in _CAPTURE}
        if capture["method"] == "GET" and not capture["noindex"]:
            base, *charsets = (
                documents[name][row].as_py()
                for name in ("base", "charset_declared", "content_charset")
            )
            found += _resolved(capture, links, base, next(filter(None, charsets), UTF8))
    counts = np.bincount(owners.filter(is_ordinary).to_numpy(), minlength=len(lists))
    offsets = pa.array(np.concatenate(([0], counts.cumsum())), pa.int32())
    ordinary = pa.ListArray.from_arrays(offsets, written.filter(is_ordinary))
    return documents.set_column(documents.schema.names.index("links"), "links", ordinary), found


def _resolved(
    capture: dict[str, str], links: list[dict[str, str]], base: str | None, charset: str
) -> Iterator[MediaLink]:
    """Each recording is followed by its parts. Those that come first are a playlist's own."""
    source = capture["timestamp"], capture["url_surtkey"], capture["content_sha256"]
    recording: str | None = capture["url_surtkey"]
    kind = MediaLinkKind.PART
    for link in links:
        targets = resolve([Link(link["href"])], capture["url"], base, charset)
        key = next((surt_key(target.url) for target in targets), None)
        key = key if key and len(key.encode()) <= _MAX_KEY_BYTES else None
        if link["kind"] == players.MEDIA:
            recording, kind = key, MediaLinkKind.SUBTITLES
            if recording:
                yield MediaLink(recording, MediaLinkKind.WORDS, link["anchor"], None, *source)
        elif recording and key and key != recording:
            yield MediaLink(recording, kind, "", key, *source)


def namesakes(catalog: Catalog, rows: pa.Table) -> list[MediaLink]:
    """Pairs such as `film.mp4` and `film.pt.srt`. Whichever is stored later finds the other."""
    types = pa.array([*media.RECORDINGS, *detection.SUBTITLES])
    is_wanted = pc.is_in(rows["content_mime_detected"], types)
    if not pc.any(is_wanted).as_py():
        return []
    with catalog.read() as connection:
        return list(_namesakes(connection, rows.filter(is_wanted)))


def _namesakes(connection: sa.Connection, rows: pa.Table) -> Iterator[MediaLink]:
    for capture in rows.select([*_CAPTURE, "content_mime_detected"]).to_pylist():
        key = capture["url_surtkey"]
        if not (name := _FILE.fullmatch(key)):
            continue
        if capture["content_mime_detected"] in detection.SUBTITLES:
            stems = {name[1], name[1].rpartition(".")[0]}
            possible = [
                f"{stem}.{extension}"
                for stem in stems
                if _SUBTITLE_END.fullmatch(key, len(stem))
                for extension in players.EXTENSIONS
            ]
            pairs = [(other, key) for other in sorted(media_links.archived(connection, possible))]
        else:
            near = media_links.archived_from(connection, f"{name[1]}.", _MAX_NAMESAKES)
            pairs = [(key, other) for other in near if _SUBTITLE_END.fullmatch(other, len(name[1]))]
        source = capture["timestamp"], key, capture["content_sha256"]
        for recording, subtitles in pairs:
            yield MediaLink(recording, MediaLinkKind.SUBTITLES, "", subtitles, *source)
