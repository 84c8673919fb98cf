"""The second pass over a file: joining captures to their documents, and resolving links."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from archiver.catalog import files, indexing
from archiver.catalog.files import CatalogFile
from archiver.extract.charset import UTF8
from archiver.extract.links import Link, LinkKind, resolve
from archiver.storage.storage import Storage
from archiver.tables import Table, writing_part
from archiver.tables.reading import open_parquet
from archiver.urls import site, surt_key
from pipelines.indexing.contents import DAMAGED
from pipelines.indexing.parts import draft_key, part_of

_OFFSET = "warc_record_offset"
_SHARED = ["document", "content_mime_detected", "content_charset", "language"]
_COLUMNS = [*_SHARED, _OFFSET, "noindex", "charset_declared", "base", "links", "error"]
_SOURCE = {"url": "source_url", "url_surtkey": "source_surtkey", "url_host_name": "source_host"}
_EMBEDS = [kind.value for kind in LinkKind if kind.is_embed]
_BATCH_ROWS = 50_000
#: Many captures can share a document that has many links.
_LINKS_AT_ONCE = 100_000


@dataclass(slots=True)
class LinkingResult:
    """The outcome of the second pass over one file."""

    captures: int = 0
    links: int = 0
    #: False if a document that it needs waits for its own file to be repaired.
    is_complete: bool = True


def link_file(storage: Storage, file: CatalogFile) -> LinkingResult:
    store, result = storage.stores.primary, LinkingResult()
    with (
        open_parquet(store, draft_key(file)) as draft,
        writing_part(store, part_of(Table.CAPTURES, file)) as captures,
        writing_part(store, part_of(Table.LINKS, file)) as links,
    ):
        for batch in draft.iter_batches(_BATCH_ROWS, use_threads=False):
            for rows, documents in _with_documents(storage, file, pa.Table.from_batches([batch])):
                if documents is not None:
                    rows = _completed(rows, documents)
                    links.add_table(_links(rows, documents))
                    result.is_complete &= DAMAGED not in documents["error"].to_pylist()
                captures.add_table(rows)
    result.captures, result.links = captures.count, links.count
    return result


def _with_documents(
    storage: Storage, file: CatalogFile, rows: pa.Table
) -> Iterator[tuple[pa.Table, pa.Table | None]]:
    """The captures in groups, each with its documents row for row, or with None."""
    offsets = rows[_OFFSET].to_pylist()
    with storage.catalog.read() as connection:
        sources = indexing.sources(connection, file.id, offsets[0], offsets[-1])
    if without_document := [row for row, offset in enumerate(offsets) if offset not in sources]:
        yield rows.take(without_document), None
    by_file = defaultdict(list)
    for row, offset in enumerate(offsets):
        if source := sources.get(offset):
            by_file[source[0]].append((source[1], row))
    for key, wanted in by_file.items():
        with storage.catalog.read() as connection:
            (source_file,) = files.find(connection, key=key, state=None)
        with open_parquet(
            storage.stores.primary, part_of(Table.DOCUMENTS, source_file).key
        ) as part:
            for chosen, documents in _look_up(part, sorted(wanted)):
                yield rows.take(chosen), documents


def _look_up(
    part: pq.ParquetFile, wanted: list[tuple[int, int]]
) -> Iterator[tuple[list[int], pa.Table | None]]:
    """`wanted` pairs a document's offset with a capture's row. Parts are in order of offset."""
    column = part.schema.names.index(_OFFSET)
    groups = map(part.metadata.row_group, range(part.num_row_groups))
    starts = [group.column(column).statistics.min for group in groups]
    for group, found in groupby(wanted, lambda pair: max(bisect_right(starts, pair[0]) - 1, 0)):
        documents = part.read_row_group(group, _COLUMNS, use_threads=False)
        places = {offset: place for place, offset in enumerate(documents[_OFFSET].to_pylist())}
        longest = pc.max(pc.list_value_length(documents["links"])).as_py() or 1
        pairs, step = list(found), max(_LINKS_AT_ONCE // longest, 1)
        for start in range(0, len(pairs), step):
            offsets, rows = zip(*pairs[start : start + step], strict=True)
            yield list(rows), documents.take(pa.array(map(places.get, offsets), pa.int64()))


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
