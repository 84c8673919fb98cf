"""Updating the search index from the tables. It can be stopped at any point and rerun."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from archiver.access.rulebook import Rulebook
from archiver.catalog import upgrades
from archiver.catalog.upgrades import Upgrade
from archiver.model.rules import Visitor
from archiver.search.analysis import stemming
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.backends.factory import open_snapshot
from archiver.search.backends.fields import Entry, IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.results.counting import in_partitions
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.tables import Connection, Table, Tables
from pipelines.indexing.search import source
from pipelines.indexing.search.entries import entries
from pipelines.indexing.search.writer import IndexWriter, open_writer

#: Called with the versions written so far, and the number to write.
Progress = Callable[[int, int], None]

_COMMIT_SECONDS = 30
_REPORT_EVERY = 200


@dataclass(frozen=True, slots=True)
class IndexUpdate:
    """How many versions an update wrote and removed."""

    written: int
    #: Versions that the tables no longer hold.
    removed: int


def update(storage: Storage, settings: Settings, progress: Progress | None = None) -> IndexUpdate:
    """Write the versions that are new or have changed, and remove those that are gone."""
    snapshot = partial(open_snapshot, storage.root, settings.search)
    national = stemming.national(settings.scope.languages)
    rulebook = Rulebook(storage.catalog, storage.writable_stores)
    needed = Table.CAPTURES, Table.DOCUMENTS, Table.LINKS
    with (
        open_writer(storage.root, settings.search) as writer,
        Tables(storage, settings.tables).connect(tables=needed) as db,
    ):
        source.compute_stamps(db, settings.search, national, rulebook.access_filter(Visitor()))
        before = _load_indexed(db, snapshot())
        total = source.find_stale(db)
        stale = entries(source.stale(db, national) if total else ())
        written = _write(stale, total, writer, progress, replacing=before > 0)
        writer.commit()
        before_removal = snapshot().count(EVERYTHING)
        for stamps in source.obsolete(db):
            writer.remove(stamps)
    with storage.catalog.write() as connection:
        upgrades.finish(connection, Upgrade.SEARCH)
    return IndexUpdate(written, before_removal - snapshot().count(EVERYTHING))


def _load_indexed(db: Connection, snapshot: IndexSnapshot) -> int:
    total = snapshot.count(EVERYTHING)
    for partition in in_partitions(EVERYTHING, total):
        source.add_indexed(db, *snapshot.columns(partition, [IndexField.STAMP]))
    return total


def _write(
    stale: Iterable[Entry],
    total: int,
    writer: IndexWriter,
    progress: Progress | None,
    replacing: bool,
) -> int:
    written, committed = 0, time.monotonic()
    for written, each in enumerate(stale, 1):
        writer.put(each, replacing=replacing)
        if time.monotonic() - committed > _COMMIT_SECONDS:
            writer.commit()
            committed = time.monotonic()
        if progress and (written % _REPORT_EVERY == 0 or written == total):
            progress(written, total)
    return written
