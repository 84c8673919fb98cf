"""Bringing the search index into line with the tables. It can be stopped at any point and rerun."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from archiver.catalog import upgrades
from archiver.catalog.upgrades import Upgrade
from archiver.model.rules import Visitor
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.backends.engine import IndexWriter, SearchEngine, open_engine
from archiver.search.backends.fields import Entry, IndexField
from archiver.search.results.counting import in_lots
from archiver.tables import Connection, Table
from pipelines.indexing.search import source
from pipelines.indexing.search.entries import entries

if TYPE_CHECKING:
    from archiver.archive import Archive

log = logging.getLogger(__name__)

#: Called with the versions written so far, and the number to write.
Progress = Callable[[int, int], None]

_COMMIT_SECONDS = 30
_REPORT_EVERY = 200


@dataclass(frozen=True, slots=True)
class IndexUpdate:
    written: int
    #: Versions that the tables no longer hold.
    removed: int


def update(archive: "Archive", progress: Progress | None = None) -> IndexUpdate:
    """Write the versions that are new or have changed, and remove those that are gone."""
    engine = open_engine(archive.search_index)
    wanted = Table.CAPTURES, Table.DOCUMENTS, Table.LINKS
    with engine.writing() as writer, archive.tables.connect(tables=wanted) as db:
        source.survey(db, archive.settings, archive.rulebook.access_filter(Visitor()))
        before = _note_indexed(db, engine)
        total = source.find_stale(db)
        stale = entries(source.stale(db, archive.settings) if total else ())
        written = _write(stale, total, writer, progress, replacing=before > 0)
        writer.commit()
        replaced = engine.snapshot().count(EVERYTHING)
        for stamps in source.unwanted(db):
            writer.remove(stamps)
    with archive.storage.catalog.write() as connection:
        upgrades.finish(connection, Upgrade.SEARCH)
    return IndexUpdate(written, replaced - engine.snapshot().count(EVERYTHING))


def clear(archive: "Archive") -> None:
    open_engine(archive.search_index).clear()


def _note_indexed(db: Connection, engine: SearchEngine) -> int:
    snapshot = engine.snapshot()
    total = snapshot.count(EVERYTHING)
    for lot in in_lots(EVERYTHING, total):
        source.note_indexed(db, *snapshot.columns(lot, [IndexField.STAMP]))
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
