"""The `verify` job: chooses the files to read, runs each check and collects the findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from archiver.catalog import Catalog, file_pages, fixity, revisits, rewrites, totals
from archiver.catalog import indexing as index_stages
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Unavailable
from archiver.spill import SpilledDict, SpilledList, batches
from archiver.storage.storage import Storage
from archiver.store import FolderStore, Store, layout
from archiver.store.replacement import next_key
from archiver.store.replicated import is_gone
from pipelines import indexing
from pipelines.executor import Executor
from pipelines.preservation.fixity import metadata_files, replaced
from pipelines.preservation.fixity.copies import CheckOptions, check_file
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.listing import StoreListing
from pipelines.spool.revisits import resolve


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifyOptions:
    """How much `verify` reads, least recently checked first. Suspect files are always read."""

    files: int | None = None
    #: The share of the store's bytes to read.
    percent: float = 100
    #: Check each record's own digests too.
    records: bool = False
    revisits: bool = True


@dataclass(slots=True)
class VerifyResult:
    """What `verify` checked and found."""

    #: Files in the archive, and those that were read.
    files: int = 0
    checked: int = 0
    #: The size of those that were read, counting one copy of each.
    bytes: int = 0
    stores: list[str] = field(default_factory=list)
    findings: SpilledList[FixityFinding] = field(default_factory=SpilledList)

    @property
    def is_whole(self) -> bool:
        return all(finding.repaired for finding in self.findings)


Progress = Callable[[str, int, int], object]


def verify(
    executor: Executor,
    options: VerifyOptions | None = None,
    *,
    reindex: Callable[[], object],
    repair: bool = False,
    on_finding: Callable[[FixityFinding], object] = lambda finding: None,
    progress: Progress = lambda *_: None,
) -> VerifyResult:
    """Check the stores against the catalog.

    `on_finding` is called with each finding at once. A repair calls `reindex` to make lost tables.
    """
    storage = executor.storage
    options = options or VerifyOptions()
    stored = SpilledList(file_pages.every(storage.catalog))
    listing = StoreListing.of(storage)
    due = _within_limits(_least_recently_checked(storage.catalog, stored), stored, options)
    chosen = SpilledList(_distinct(chain(_suspect_files(stored, listing), due)))
    result = VerifyResult(len(stored), len(chosen), sum(file.size for file in chosen))
    result.stores = [store.url for store in listing.sizes]
    has_archive = bool(stored) or not listing.is_empty
    repair_stores = _created(list(listing.sizes)) if repair and has_archive else []
    for store in repair_stores:
        if isinstance(store, FolderStore):
            store.sweep()
    steps = (
        _unreachable(listing),
        metadata_files.check(storage, listing, repair_stores),
        _check_files(executor, chosen, listing, repair_stores, options.records, progress),
        replaced.check(storage, listing, repair_stores),
        _uncatalogued(storage, listing),
        _lost_tables(storage, listing, reindex if repair else None),
        _orphan_revisits(executor, chosen if options.revisits else [], repair),
    )
    for finding in (finding for step in steps for finding in step):
        result.findings.append(finding)
        on_finding(finding)
    return result


def fill_replicas(executor: Executor) -> Sequence[FixityFinding]:
    """Copy to each replica the files that its listing lacks, or shows with a wrong size."""
    storage = executor.storage
    if not storage.stores.replicas:
        return []
    stored = SpilledList(file_pages.every(storage.catalog))
    listing = StoreListing.of(storage)
    if layout.FORMAT_KEY not in listing.sizes.get(storage.stores.primary, {}):
        return []
    repair_stores = _created([store for store in storage.stores.replicas if store in listing.sizes])
    behind = SpilledList(
        _suspect_files(stored, StoreListing({s: listing.sizes[s] for s in repair_stores}, {}))
    )
    steps = (
        _unreachable(listing),
        metadata_files.check(storage, listing, repair_stores, is_quick=True),
        _check_files(executor, behind, listing, repair_stores, False, lambda *_: None),
        replaced.check(storage, listing, repair_stores, is_quick=True),
    )
    return SpilledList(chain(*steps))


def _least_recently_checked(
    catalog: Catalog, stored: Iterable[CatalogFile]
) -> Iterable[CatalogFile]:
    queue = SpilledDict[CatalogFile]()
    for page in batches(stored, file_pages.PAGE_SIZE):
        with catalog.read() as connection:
            runs = fixity.last_runs(connection, [file.id for file in page])
        queue.update((f"{runs.get(file.id, 0):012}{file.id:012}", file) for file in page)
    return queue.values()


def _distinct(found: Iterable[CatalogFile]) -> Iterator[CatalogFile]:
    seen = SpilledDict[None]()
    for file in found:
        if file.key not in seen:
            seen[file.key] = None
            yield file


def _within_limits(
    queue: Iterable[CatalogFile], stored: Iterable[CatalogFile], options: VerifyOptions
) -> Iterator[CatalogFile]:
    bytes_left = sum(file.size for file in stored) * options.percent / 100
    for file in islice(queue, options.files):
        if bytes_left <= 0 and options.percent < 100:
            return
        bytes_left -= file.size
        yield file


def _suspect_files(stored: Iterable[CatalogFile], listing: StoreListing) -> Iterator[CatalogFile]:
    for file in stored:
        for sizes in listing.sizes.values():
            is_present = file.location or sizes.get(file.key) == file.size
            if not (is_present and file.key + layout.MANIFEST_SUFFIX in sizes):
                yield file
                break


def _created(stores: list[Store]) -> list[Store]:
    for store in stores:
        # If it cannot be created, each repair in it reports the error.
        with suppress(Unavailable):
            store.create()
    return stores


def _unreachable(listing: StoreListing) -> Iterator[FixityFinding]:
    for store, error in listing.unreachable.items():
        yield FixityFinding(FindingKind.UNREACHABLE, None, store.url, error)


def _check_files(
    executor: Executor,
    chosen: Sequence[CatalogFile],
    listing: StoreListing,
    repair_stores: list[Store],
    records: bool,
    progress: Progress,
) -> Iterator[FixityFinding]:
    storage = executor.storage
    position = storage.stores.all.index
    with storage.catalog.read() as connection:
        run = fixity.next_run(connection)
    reachable, to_repair = tuple(map(position, listing.sizes)), tuple(map(position, repair_stores))
    check = partial(
        check_file,
        options=CheckOptions(
            run=run, reachable=reachable, repair_stores=to_repair, records=records
        ),
    )
    # Hashing alone is several times faster than parsing, by which the executor judges sizes.
    size = sum(file.size for file in chosen) // (1 if records else 10)
    for done, (_, findings) in enumerate(executor.each(check, chosen, size=size), 1):
        yield from findings
        progress("Checking files", done, len(chosen))


def _uncatalogued(storage: Storage, listing: StoreListing) -> Iterator[FixityFinding]:
    known = SpilledDict((file.key, file) for file in file_pages.every(storage.catalog, None))
    with storage.catalog.read() as connection:
        # A rewrite is writing these, or the next one will delete them.
        known.update((next_key(file.key), file) for file in rewrites.held(connection))
    unknown = (
        (listing.stored_files(), "to register it, run `archiver rebuild`"),
        (
            listing.files_without_manifest(),
            "it has no manifest; move it out of the store and import it",
        ),
    )
    for keys, advice in unknown:
        yield from (
            FixityFinding(FindingKind.UNCATALOGUED, k, None, advice) for k in keys if k not in known
        )
    for key in listing.stored_files():
        if (file := known.get(key)) and file.state is FileState.ARRIVING and not file.writer:
            yield FixityFinding(FindingKind.UNCATALOGUED, key, None, "a rebuild has not finished")


def _lost_tables(
    storage: Storage, listing: StoreListing, reindex: Callable[[], object] | None
) -> Iterator[FixityFinding]:
    """The tables are not replicated, so a primary store that was wiped has lost them."""
    primary = storage.stores.primary
    if primary not in listing.sizes:
        return
    with storage.catalog.read() as connection:
        done = [i for i, stage in index_stages.stages(connection).items() if stage == "done"]
        expected = any(totals.has_captures(connection, file_id) for file_id in done)
    if expected and (is_gone(primary) or not any(primary.list(layout.TABLES))):
        finding = FixityFinding(
            FindingKind.MISSING, layout.TABLES, primary.url, remedy="the stored files"
        )
        yield finding.with_repair(partial(_remake_tables, storage, reindex)) if reindex else finding


def _remake_tables(storage: Storage, reindex: Callable[[], object]) -> None:
    indexing.forget(storage)
    reindex()


def _orphan_revisits(
    executor: Executor, chosen: Sequence[CatalogFile], repair: bool
) -> Iterator[FixityFinding]:
    storage = executor.storage
    if repair:
        # A crawl may have stored an original since the last attempt.
        with storage.catalog.write() as connection:
            revisits.wake_waiting(connection)
        resolve(executor)
    for file in chosen:
        with storage.catalog.read() as connection:
            orphans = SpilledList(revisits.orphans(connection, file.id))
        for orphan in orphans:
            detail = f"the revisit of {orphan.url} at {orphan.timestamp} has no original"
            yield FixityFinding(FindingKind.NO_ORIGINAL, file.key, None, detail, orphan.offset)
