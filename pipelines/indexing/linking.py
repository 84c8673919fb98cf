"""The second pass over a file: joining captures to their documents, and resolving links."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from archiver.catalog import indexing, media_links
from archiver.catalog.files import CatalogFile
from archiver.extract.charset import UTF8
from archiver.extract.links import Link, LinkKind, resolve
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables import Table, writing_part
from archiver.tables.reading import open_parquet
from archiver.urls import site, surt_key
from pipelines.indexing.contents import DAMAGED
from pipelines.indexing.documents import OFFSET, read_documents, take
from pipelines.indexing.media import references
from pipelines.indexing.parts import draft_key, part_of
from pipelines.indexing.search.selection import record_searchable

_SHARED = ["document", "content_mime_detected", "content_charset", "language"]
_COLUMNS = [*_SHARED, "noindex", "charset_declared", "base", "links", "error"]
_SOURCE = {"url": "source_url", "url_surtkey": "source_surtkey", "url_host_name": "source_host"}
_EMBEDS = [kind.value for kind in LinkKind if kind.is_embed]
_BATCH_ROWS = 50_000
#: Many captures can share a document that has many links.
_LINKS_AT_ONCE = 100_000


@dataclass(slots=True)
class LinkingResult:
    """The outcome of the second pass over one file."""

    slices: int
    captures: int = 0
    links: int = 0
    #: False if a document that it needs waits for its own file to be repaired.
    is_complete: bool = True


def link_file(storage: Storage, file: CatalogFile, *, obeys_noindex: bool) -> LinkingResult:
    store = storage.stores.primary
    with storage.catalog.read() as connection:
        result = LinkingResult(len(indexing.slices(connection, [file.id])[file.id]))
    media = references.FileMediaLinks()
    with (
        writing_part(store, part_of(Table.CAPTURES, file)) as captures,
        writing_part(store, part_of(Table.LINKS, file)) as links,
    ):
        for drafted in _drafts(store, file, result.slices):
            for rows, documents in _with_documents(storage, file, drafted):
                if documents is not None:
                    rows = _completed(rows, documents)
                    documents, played = references.split_off(rows, documents)
                    media.add(played + references.namesakes(storage.catalog, rows))
                    links.add_table(_links(rows, documents))
                    result.is_complete &= DAMAGED not in documents["error"].to_pylist()
                captures.add_table(rows)
    result.captures, result.links = captures.count, links.count
    if captures.count:
        record_searchable(storage, file, obeys_noindex=obeys_noindex)
        with storage.catalog.write() as connection:
            media_links.replace(connection, file.id, media.rows)
    return result


def _drafts(store: Store, file: CatalogFile, slices: int) -> Iterator[pa.Table]:
    """Slices are joined, since each batch may need the same row groups of `documents`."""
    batches: list[pa.RecordBatch] = []
    for number in range(slices):
        with open_parquet(store, draft_key(file, number)) as draft:
            for batch in draft.iter_batches(_BATCH_ROWS, use_threads=False):
                batches.append(batch)
                if sum(map(len, batches)) >= _BATCH_ROWS:
                    yield pa.Table.from_batches(batches)
                    batches = []
    if batches:
        yield pa.Table.from_batches(batches)


def _with_documents(
    storage: Storage, file: CatalogFile, rows: pa.Table
) -> Iterator[tuple[pa.Table, pa.Table | None]]:
    """The captures in groups, each with its documents row for row, or with None."""
    # Otherwise Arrow joins the chunks again in each `take`.
    rows = rows.combine_chunks()
    offsets = rows[OFFSET].to_pylist()
    with storage.catalog.read() as connection:
        sources = indexing.sources(connection, file.id, offsets[0], offsets[-1])
    if without_document := [row for row, offset in enumerate(offsets) if offset not in sources]:
        yield rows.take(without_document), None
    having = [row for row, offset in enumerate(offsets) if offset in sources]
    places = [sources[offsets[row]] for row in having]
    for numbers, documents, found in read_documents(storage, places, _COLUMNS):
        longest = pc.max(pc.list_value_length(documents["links"])).as_py() or 1
        step = max(_LINKS_AT_ONCE // longest, 1)
        for start in range(0, len(numbers), step):
            chosen = [having[number] for number in numbers[start : start + step]]
            yield rows.take(chosen), take(documents, found[start : start + step])


def _completed(rows: pa.Table, documents: pa.Table) -> pa.Table:
    columns = {name: (documents if name in _SHARED else rows)[name] for name in rows.schema.names}
    columns["noindex"] = pc.or_kleene(rows["noindex"], documents["noindex"])
    return pa.table(columns, rows.schema)


def _links(rows: pa.Table, documents: pa.Table) -> pa.Table:
    lists = documents["links"].combine_chunks()
    written = list(zip(*(field.to_pylist() for field in lists.flatten().flatten()), strict=True))
    charsets = pc.coalesce(documents["charset_declared"], documents["content_charset"], UTF8)
    counts = lists.value_lengths().fill_null(0)
    columns = (column.to_pylist() for column in (rows["url"], documents["base"], charsets, counts))
    found: list[Link] = []
    sources: list[int] = []
    start = 0
    for row, (url, base, charset, count) in enumerate(zip(*columns, strict=True)):
        if count:
            found += resolve(written[start : start + count], url, base, charset)
            sources += [row] * (len(found) - len(sources))
            start += count
    if not found:
        return Table.LINKS.schema.empty_table()
    targets, kinds, anchors, nofollows = zip(*found, strict=True)
    keys, hosts = zip(*map(_key_and_host, targets), strict=True)
    source = rows.select([*_SOURCE, "timestamp"]).take(sources).rename_columns(_SOURCE)
    return pa.table(
        dict(zip(source.schema.names, source.columns, strict=True))
        | {"target_url": targets, "target_surtkey": keys, "target_host": hosts, "kind": kinds}
        | {"embed": [kind in _EMBEDS for kind in kinds], "anchor": anchors, "nofollow": nofollows},
        Table.LINKS.schema,
    )


@lru_cache(maxsize=50_000)
def _key_and_host(url: str) -> tuple[str, str]:
    return surt_key(url), site(url)
