"""Bringing the search index into line with the tables. It can be stopped at any point and rerun."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from archiver import tables
from archiver.search import source
from archiver.search.clauses import EVERYTHING
from archiver.search.counting import in_lots
from archiver.search.engine import Engine, Writer, open_engine
from archiver.search.fields import Field
from archiver.search.version import entry
from archiver.tables import Connection, Table

if TYPE_CHECKING:
    from archiver.archive import Archive

#: Called with the versions written so far, and the number to write.
Progress = Callable[[int, int], None]

_COMMIT_SECONDS = 30
_REPORT_EVERY = 200


@dataclass(frozen=True, slots=True)
class Updated:
    written: int
    #: Versions that the tables no longer hold.
    removed: int


def update(archive: "Archive", progress: Progress | None = None) -> Updated:
    """Write the versions that are new or have changed, and remove those that are gone."""
    engine = open_engine(archive)
    wanted = Table.CAPTURES, Table.DOCUMENTS, Table.LINKS
    with engine.writing() as writer, tables.connect(archive, tables=wanted) as db:
        source.survey(db, archive.settings.search)
        before = _note_indexed(db, engine)
        written = _write(db, writer, progress, replacing=before > 0)
        writer.commit()
        replaced = engine.snapshot().count(EVERYTHING)
        for stamps in source.unwanted(db):
            writer.remove(stamps)
    return Updated(written, replaced - engine.snapshot().count(EVERYTHING))


def clear(archive: "Archive") -> None:
    open_engine(archive).clear()


def _note_indexed(db: Connection, engine: Engine) -> int:
    snapshot = engine.snapshot()
    total = snapshot.count(EVERYTHING)
    for lot in in_lots(EVERYTHING, total):
        source.note_indexed(db, *snapshot.columns(lot, [Field.STAMP]))
    return total


def _write(db: Connection, writer: Writer, progress: Progress | None, *, replacing: bool) -> int:
    total = source.find_stale(db)
    written: set[int] = set()
    committed = time.monotonic()
    for version, wording, stamp in source.stale(db) if total else ():
        if stamp in written:
            continue
        writer.put(entry(version, wording, stamp), replacing=replacing)
        written.add(stamp)
        if time.monotonic() - committed > _COMMIT_SECONDS:
            writer.commit()
            committed = time.monotonic()
        if progress and (len(written) % _REPORT_EVERY == 0 or len(written) == total):
            progress(len(written), total)
    return len(written)
