"""Fixity: proving that every copy of every file is whole, and mending those that are not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from archiver.archive import Archive
from archiver.catalog import files, fixity, revisits, totals
from archiver.catalog import indexing as index_marks
from archiver.catalog.files import CatalogFile
from archiver.errors import Unavailable
from archiver.store import FolderStore, Store, layout
from archiver.store.replicated import is_gone
from pipelines import indexing
from pipelines.executor import tasks
from pipelines.preservation.fixity import metadata_files
from pipelines.preservation.fixity.copies import CheckOptions, check_file
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.listing import StoreListing
from pipelines.preservation.revisits import resolve

__all__ = ["FindingKind", "FixityFinding", "VerifyOptions", "VerifyResult", "catch_up", "verify"]


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifyOptions:
    """How much to read, the least recently checked first. What looks wrong is read in any case."""

    files: int | None = None
    #: Of the store's bytes.
    percent: float = 100
    #: Check each record's own digests too.
    records: bool = False
    revisits: bool = True


@dataclass(slots=True)
class VerifyResult:
    #: Files in the archive, and those that were read.
    files: int = 0
    checked: int = 0
    #: The size of those that were read, counting one copy of each.
    bytes: int = 0
    stores: list[str] = field(default_factory=list)
    findings: list[FixityFinding] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return all(finding.repaired for finding in self.findings)


Tell = Callable[[FixityFinding], object]
Progress = Callable[[str, int, int], object]


def verify(
    archive: Archive,
    extent: VerifyOptions | None = None,
    *,
    repair: bool = False,
    tell: Tell = lambda finding: None,
    progress: Progress = lambda *_: None,
) -> VerifyResult:
    """`tell` is given each finding as it is made."""
    extent = extent or VerifyOptions()
    with archive.storage.catalog.read() as connection:
        stored, last_runs = files.find(connection), fixity.last_runs(connection)
    survey = StoreListing.of(archive)
    part = _part(sorted(stored, key=lambda file: last_runs.get(file.id, 0)), extent)
    chosen = list({file.id: file for file in [*_suspects(stored, survey), *part]}.values())
    audit = VerifyResult(len(stored), len(chosen), sum(file.size for file in chosen))
    audit.stores = [store.url for store in survey.sizes]
    mend = _writable(list(survey.sizes)) if repair and (stored or survey.keys()) else []
    for store in mend:
        if isinstance(store, FolderStore):
            store.sweep()
    steps = (
        _unreachable(survey),
        metadata_files.check(archive, survey, mend),
        _check_files(archive, chosen, survey, mend, extent.records, progress),
        _uncatalogued(archive, survey),
        _lost_tables(archive, survey, repair),
        _orphans(archive, chosen if extent.revisits else [], repair),
    )
    for finding in (finding for step in steps for finding in step):
        audit.findings.append(finding)
        tell(finding)
    return audit


def catch_up(archive: Archive) -> list[FixityFinding]:
    """Give each replica what it lacks, as far as the stores' listings show that."""
    if not archive.storage.stores.replicas:
        return []
    with archive.storage.catalog.read() as connection:
        stored = files.find(connection)
    survey = StoreListing.of(archive)
    if layout.FORMAT_KEY not in survey.sizes.get(archive.storage.stores.primary, {}):
        return []
    mend = _writable([store for store in archive.storage.stores.replicas if store in survey.sizes])
    behind = list(_suspects(stored, StoreListing({s: survey.sizes[s] for s in mend}, {})))
    return [
        *_unreachable(survey),
        *metadata_files.check(archive, survey, mend),
        *_check_files(archive, behind, survey, mend, False, lambda *_: None),
    ]


def _part(queue: list[CatalogFile], extent: VerifyOptions) -> Iterator[CatalogFile]:
    room = sum(file.size for file in queue) * extent.percent / 100
    for file in queue[: extent.files]:
        if room <= 0 and extent.percent < 100:
            return
        room -= file.size
        yield file


def _suspects(stored: list[CatalogFile], survey: StoreListing) -> Iterator[CatalogFile]:
    for file in stored:
        for sizes in survey.sizes.values():
            is_there = file.location or sizes.get(file.key) == file.size
            if not (is_there and file.key + layout.MANIFEST_SUFFIX in sizes):
                yield file
                break


def _writable(stores: list[Store]) -> list[Store]:
    for store in stores:
        # If it cannot be made, each repair in it says so.
        with suppress(Unavailable):
            store.create()
    return stores


def _unreachable(survey: StoreListing) -> Iterator[FixityFinding]:
    return (
        FixityFinding(FindingKind.UNREACHABLE, None, s.url, why) for s, why in survey.down.items()
    )


def _check_files(
    archive: Archive,
    chosen: list[CatalogFile],
    survey: StoreListing,
    mend: list[Store],
    records: bool,
    progress: Progress,
) -> Iterator[FixityFinding]:
    number = archive.storage.stores.all.index
    with archive.storage.catalog.read() as connection:
        run = fixity.next_run(connection)
    reachable, mended = tuple(map(number, survey.sizes)), tuple(map(number, mend))
    check = partial(
        check_file, orders=CheckOptions(run=run, reachable=reachable, mend=mended, records=records)
    )
    # Hashing alone is several times as quick as the work that `compute` measures sizes by.
    size = sum(file.size for file in chosen) // (1 if records else 10)
    for done, (_, findings) in enumerate(tasks.each(archive, check, chosen, size=size), 1):
        yield from findings
        progress("Checking files", done, len(chosen))


def _uncatalogued(archive: Archive, survey: StoreListing) -> Iterator[FixityFinding]:
    with archive.storage.catalog.read() as connection:
        known = {file.key: file for file in files.find(connection, state=None)}
    unknown = (
        (survey.stored_files(), "to enter it, run `archiver rebuild`"),
        (survey.bare_files(), "it has no manifest; move it out of the store and import it"),
    )
    for keys, advice in unknown:
        yield from (
            FixityFinding(FindingKind.UNCATALOGUED, k, None, advice) for k in keys if k not in known
        )
    for key in survey.stored_files():
        if key in known and known[key].state is files.FileState.ARRIVING and not known[key].writer:
            yield FixityFinding(FindingKind.UNCATALOGUED, key, None, "a rebuild has not finished")


def _lost_tables(archive: Archive, survey: StoreListing, repair: bool) -> Iterator[FixityFinding]:
    """The tables are not replicated, so a primary store that was wiped has lost them."""
    primary = archive.storage.stores.primary
    if primary not in survey.sizes:
        return
    with archive.storage.catalog.read() as connection:
        done = [i for i, stage in index_marks.stages(connection).items() if stage == "done"]
        expected = any(totals.has_captures(connection, file_id) for file_id in done)
    if expected and (is_gone(primary) or not any(primary.list(layout.TABLES))):
        found = FixityFinding(
            FindingKind.MISSING, layout.TABLES, primary.url, remedy="the stored files"
        )
        yield found.mended(partial(_index_again, archive)) if repair else found


def _index_again(archive: Archive) -> None:
    indexing.forget(archive)
    indexing.index(archive)


def _orphans(archive: Archive, chosen: list[CatalogFile], repair: bool) -> Iterator[FixityFinding]:
    if repair:
        # A crawl may have brought an original since.
        with archive.storage.catalog.write() as connection:
            revisits.wake_waiting(connection)
        resolve(archive)
    for file in chosen:
        with archive.storage.catalog.read() as connection:
            orphans = revisits.orphans(connection, file.id)
        for orphan in orphans:
            detail = f"the revisit of {orphan.url} at {orphan.timestamp} has no original"
            yield FixityFinding(FindingKind.NO_ORIGINAL, file.key, None, detail, orphan.offset)
