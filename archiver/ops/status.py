"""The status of an archive, read from its catalog. No store is contacted."""

import dataclasses
from dataclasses import dataclass

from archiver.catalog import crawls, fixity, indexing, runs, totals
from archiver.catalog.files import FileState
from archiver.catalog.fixity import CopyCondition, FixityCheck
from archiver.catalog.totals import CaptureTotals, DuplicateTotals
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.progress import CrawlProgress
from archiver.storage.storage import Storage


@dataclass(frozen=True, slots=True)
class CrawlStatus:
    """One crawl, with its totals and its progress."""

    #: A killed crawl is shown as interrupted, although its record says that it is running.
    crawl: Crawl
    totals: CaptureTotals
    #: None for a finished crawl.
    progress: CrawlProgress | None


@dataclass(frozen=True, slots=True)
class PendingFiles:
    """The numbers of files that are not yet stored or indexed."""

    #: Files that `index` has yet to finish.
    to_index: int
    #: Files in a crawler's spool.
    in_spool: int
    #: Files on which an import or a rebuild has begun.
    arriving: int


@dataclass(frozen=True, slots=True)
class ArchiveStatus:
    """What `archiver status` shows of crawls and files."""

    crawls: list[CrawlStatus]
    totals: CaptureTotals
    imported_duplicates: DuplicateTotals
    waiting: PendingFiles


@dataclass(frozen=True, slots=True)
class StoreHealth:
    """How many files were last found in each condition in one store."""

    url: str
    is_replica: bool
    sound: int
    damaged: int
    missing: int
    unchecked: int
    #: The timestamps of the oldest and the newest check.
    oldest_check: str | None
    newest_check: str | None


@dataclass(frozen=True, slots=True)
class FixityStatus:
    """The results of the latest fixity checks."""

    stores: list[StoreHealth]
    #: Every copy last found missing or damaged, those of files in place included.
    bad_copies: list[FixityCheck]


def status(storage: Storage) -> ArchiveStatus:
    with storage.catalog.read() as connection:
        by_crawl = totals.by_crawl(connection)
        statuses = []
        for crawl in crawls.every(connection):
            progress = None
            if crawl.state is not CrawlState.COMPLETE and crawl.kind is not CrawlKind.IMPORT:
                progress = runs.progress(connection, crawl.uid)
            if progress and not progress.workers and crawl.state is CrawlState.RUNNING:
                crawl = dataclasses.replace(crawl, state=CrawlState.INTERRUPTED)
            statuses.append(CrawlStatus(crawl, by_crawl.get(crawl.uid, CaptureTotals()), progress))
        states = totals.files_by_state(connection)
        to_index = len(indexing.pending(connection))
        return ArchiveStatus(
            statuses,
            CaptureTotals(
                *map(sum, zip(*map(dataclasses.astuple, by_crawl.values()), strict=True))
            ),
            totals.imported_duplicates(connection),
            PendingFiles(to_index, states[FileState.OPEN], states[FileState.ARRIVING]),
        )


def health(storage: Storage) -> FixityStatus:
    """What `verify` last found."""
    with storage.catalog.read() as connection:
        copies, bad_copies = fixity.copy_counts(connection), fixity.bad_copies(connection)
        stored = totals.files_by_state(connection)[FileState.STORED] - totals.in_place(connection)
    stores = []
    for store in storage.stores.all:
        rows = [
            row
            for row in copies
            if row.store == store.url and row.condition != CopyCondition.UNREACHABLE
        ]
        counts = {row.condition: row.files for row in rows}
        stores.append(
            StoreHealth(
                url=store.url,
                is_replica=store is not storage.stores.primary,
                sound=counts.get(CopyCondition.SOUND, 0),
                damaged=counts.get(CopyCondition.DAMAGED, 0),
                missing=counts.get(CopyCondition.MISSING, 0),
                unchecked=max(stored - sum(counts.values()), 0),
                oldest_check=min((row.oldest for row in rows), default=None),
                newest_check=max((row.newest for row in rows), default=None),
            )
        )
    return FixityStatus(stores, bad_copies)
