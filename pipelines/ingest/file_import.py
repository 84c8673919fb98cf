"""Taking in one file. It is safe to repeat, and to run beside others."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from archiver.archive import Archive
from archiver.catalog import crawls, files
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.model.crawl import Crawl
from archiver.store import crawl_records, layout, split_address
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest, microseconds
from archiver.store.replicated import Stores
from archiver.warc.reader import RecordFormat
from archiver.warc.scan import FileScan
from pipelines.executor.scratch import local_copy, scratch
from pipelines.ingest import existing_files, naming
from pipelines.ingest.containers import ContainerKind, kind_of
from pipelines.ingest.locking import content_lock
from pipelines.ingest.result import ImportResult, ImportStatus
from pipelines.ingest.sources import ImportSource
from pipelines.ingest.unpacking import FREE_BYTES, TooLarge, Unpacker
from pipelines.preservation.register import register
from pipelines.spool.store_file import upload

_ENDING = re.compile(r"(\.(w?arc|wacz|zip|gz|open|invalid))*$", re.I)
_NOT_AN_ARCHIVE = "it holds no ARC or WARC record that can be read, and was not imported"


@dataclass(frozen=True, slots=True)
class ImportTask:
    source: ImportSource
    crawl: Crawl
    in_place: bool
    #: Names the run and then, after a colon, the task.
    claim: str


class _Changed(Exception):
    """The file is not what it was when it was first read."""


def take(archive: Archive, task: ImportTask) -> ImportResult:
    """Trouble with the file is told in the outcome. Trouble with the archive is raised."""
    source = task.source
    outcome = ImportResult(source.shown, task.crawl.name)
    with ExitStack() as stack:
        try:
            if not is_wanted(archive, source):
                return ImportResult(source.shown, result=ImportStatus.SKIPPED)
            store, key = split_address(source.address)
            path = stack.enter_context(local_copy(archive, archive.storage.store_at(store), key))
            sha256 = file_sha256(path)
        except (Missing, Unavailable, OSError) as error:
            outcome.fail(f"it cannot be read ({_cause(error)})")
            return outcome
        try:
            with content_lock(archive, sha256):
                _FileImport(archive, task, outcome).run(path, sha256)
        except TooLarge as error:
            outcome.fail(f"{error}, and was not unpacked further")
        except OSError as error:
            outcome.fail(f"it cannot be read, or unpacked in scratch/ ({_cause(error)})")
        except _Changed:
            outcome.fail("it changed while it was being read; import it once it is finished")
    return outcome


def is_wanted(archive: Archive, source: ImportSource) -> bool:
    """False for the logs, indexes and notes that lie in a collection's folders."""
    try:
        return source.is_expected or kind_of(source.start(archive)) is not ContainerKind.UNKNOWN
    except (Missing, Unavailable):
        # It may be an archive file, so the attempt to import it must say what is wrong.
        return True


def _cause(error: BaseException) -> str:
    reason = error.__cause__ if isinstance(error.__cause__, OSError) else error
    return (getattr(reason, "strerror", None) or str(reason)).rstrip(".")


class _FileImport:
    def __init__(self, archive: Archive, task: ImportTask, outcome: ImportResult) -> None:
        self._archive, self._task, self._outcome = archive, task, outcome

    def run(self, path: Path, sha256: str) -> None:
        source, outcome = self._task.source, self._outcome
        location = source.address if self._task.in_place else None
        if location and re.search("[\ud800-\udfff]", location):
            return outcome.fail("its path is not UTF-8, so it cannot stay in place; rename it")
        outcome.result = ImportStatus.KNOWN
        if held := self._held(sha256):
            self._mend(held, path, location)
            if existing_files.has_its_parts(self._archive, held):
                return None
        folder = layout.IN_PLACE_ORIGINALS if location else layout.ORIGINALS
        original = _key(folder, sha256, source.name)
        limit = max(FREE_BYTES, source.size * self._archive.settings.store.max_expansion)
        usable = None
        with scratch(self._archive) as work:
            unpacker = Unpacker(work, limit, lambda *problem: outcome.problems.append(problem))
            for usable in unpacker.usable(path, source.shown):
                if usable.path == path:
                    folder = layout.IN_PLACE if location else layout.IMPORTED
                    key = _key(folder, sha256, source.name, usable.scan)
                    return self._keep(
                        path, self._manifest(key, path, sha256, location), usable.scan
                    )
                self._keep_part(usable.path, usable.name, usable.scan, original)
        if usable:
            # Last, so that holding it means that all of it was unpacked.
            return self._keep(path, self._manifest(original, path, sha256, location), None)
        if source.is_expected:
            return outcome.fail(_NOT_AN_ARCHIVE if source.size else "it is empty")
        outcome.result = ImportStatus.FAILED if outcome.problems else ImportStatus.SKIPPED
        return None

    def _keep_part(self, path: Path, name: str, found: FileScan, original: str) -> None:
        sha256 = file_sha256(path)
        with content_lock(self._archive, sha256):
            if held := self._held(sha256):
                self._mend(held, path, None)
            else:
                key = _key(layout.IMPORTED, sha256, name.rpartition("/")[2], found)
                manifest = self._manifest(key, path, sha256, None)
                self._keep(path, replace(manifest, source=name, made_from=original), found)

    def _held(self, sha256: str) -> CatalogFile | None:
        """What this task stored before its worker was lost is yet to be told, with its problems."""
        held = existing_files.held(self._archive, sha256)
        is_untold = held and held.writer == self._task.claim and held.key not in self._outcome.files
        return None if is_untold else held

    def _manifest(self, key: str, path: Path, sha256: str, location: str | None) -> Manifest:
        return Manifest(
            file=key,
            sha256=sha256,
            size=path.stat().st_size,
            crawl=self._task.crawl.uid,
            stored=dates.now(),
            source=self._task.source.shown,
            location=location,
        )

    def _keep(self, path: Path, wanted: Manifest, found: FileScan | None) -> None:
        claim = self._task.claim
        # No copy is made of a file in place, so nothing else would show that it is still growing.
        if wanted.location and wanted.size != self._task.source.size:
            raise _Changed
        if (held := existing_files.held(self._archive, wanted.sha256)) and held.writer == claim:
            self._count(held.key, found)
        elif manifest := self._claim(wanted):
            try:
                upload(self._archive, path, manifest)
            except Damaged:
                with self._archive.storage.catalog.write() as connection:
                    files.withdraw(connection, manifest.file)
                raise _Changed from None
            with self._archive.storage.catalog.write() as connection:
                register(connection, manifest, found.found if found else [], writer=claim)
            self._count(manifest.file, found)

    def _count(self, key: str, found: FileScan | None) -> None:
        self._outcome.result = ImportStatus.IMPORTED
        self._outcome.files.append(key)
        self._outcome.captures += len(found.found) if found else 0

    def _claim(self, manifest: Manifest) -> Manifest | None:
        """The manifest to store under, or None if another task has the same bytes in hand."""
        archive, claim = self._archive, self._task.claim
        stores = archive.storage.writable_stores()
        with archive.storage.catalog.write() as connection:
            files.take_turn(connection)
            abandoned = files.find(connection, state=None, sha256=manifest.sha256)
            for file in abandoned:
                if not _may_take_over(file, claim):
                    return None
                # A killed import may have left a manifest, and `rebuild` must not find two.
                if (file.location is None) == (manifest.location is None):
                    manifest = replace(manifest, file=file.key)
                else:
                    stores.delete(file.key + layout.MANIFEST_SUFFIX)
                    files.withdraw(connection, file.key)
            crawl = _crawl_to_join(connection, stores, self._task.crawl)
            self._outcome.crawl = crawl.name
            manifest = replace(manifest, crawl=crawl.uid, sequence=microseconds())
            files.record(connection, manifest, FileState.ARRIVING, claim)
            for file in abandoned:
                if crawls.delete_empty_import(connection, file.crawl_uid):
                    stores.delete(layout.crawl_key(file.crawl_uid))
        return manifest

    def _mend(self, file: CatalogFile, path: Path, location: str | None) -> None:
        """If the archive has lost its copy of a file that it knows, this one takes its place."""
        is_sound = existing_files.is_sound(self._archive, file, self._task.source.address)
        if file.location and not location:
            where = f"it is registered in place at {file.location}"
            if is_sound:
                self._outcome.warn(f"{where}, and was not copied; that file must stay")
            else:
                self._outcome.fail(f"{where}, which is gone or damaged; add --in-place to use this")
        elif not is_sound:
            existing_files.restore(self._archive, file, path, location)
            self._outcome.result = ImportStatus.RESTORED


def _crawl_to_join(connection: sa.Connection, stores: Stores, planned: Crawl) -> Crawl:
    """A crawl is made with its first file, so an import that adds nothing leaves nothing."""
    existing = crawls.named(connection, planned.name)
    if not existing and naming.has_default_name(planned):
        existing = naming.unfinished_import(crawls.every(connection), planned.settings)
    if existing:
        return existing
    stores.put(layout.crawl_key(planned.uid), crawl_records.encode(planned))
    crawls.save(connection, planned)
    return planned


def _may_take_over(file: CatalogFile, claim: str) -> bool:
    """True of a file that another run began, or this very task before its worker was lost."""
    # One that arrives with no writer is in the store already, and waits for a rebuild.
    if file.state is FileState.STORED or file.writer is None:
        return False
    return file.writer == claim or file.writer.partition(":")[0] != claim.partition(":")[0]


def _key(folder: str, sha256: str, name: str, found: FileScan | None = None) -> str:
    """The content names the file, so two with one name never meet. The rest is for people."""
    if found and (first := found.first):
        ending = ".arc" if first.record.header.is_arc else ".warc"
        ending += ".gz" if first.format is RecordFormat.GZIP else ""
        name = _ENDING.sub("", name[:150], count=1) + ending
    return f"{folder}{sha256[:2]}/{sha256[:20]}-{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-160:]}"
