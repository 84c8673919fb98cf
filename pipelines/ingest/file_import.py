"""Importing one file. It is safe to repeat, and to run concurrently with other imports."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import crawls, files
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.model.crawl import Crawl
from archiver.storage.storage import Storage
from archiver.store import crawl_records, layout, split_address
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest, microseconds
from archiver.store.replacement import next_key
from archiver.store.replicated import Stores
from archiver.warc.reader import RecordFormat
from archiver.warc.scan import FileScan
from pipelines.executor.scratch import local_copy, scratch
from pipelines.ingest import crawl_names, erased, existing_files
from pipelines.ingest.containers import ContainerKind, kind_of
from pipelines.ingest.result import ImportResult, ImportStatus
from pipelines.ingest.sources import ImportSource
from pipelines.ingest.unpacking import MIN_UNPACK_LIMIT, TooLarge, UnpackedFile, Unpacker
from pipelines.preservation.locking import content_lock
from pipelines.preservation.register import register
from pipelines.spool.store_file import upload

_SUFFIXES = re.compile(r"(\.(w?arc|wacz|zip|gz|open|invalid))*$", re.I)
_NOT_AN_ARCHIVE = "it holds no ARC or WARC record that can be read, and was not imported"


@dataclass(frozen=True, slots=True)
class ImportTask:
    """One file to import, and the crawl that it joins."""

    source: ImportSource
    crawl: Crawl
    in_place: bool
    #: `RUN:TASK`. The catalog records it as the writer of each file that the task stores.
    writer: str


class _FileChanged(Exception):
    """The file changed after it was first read."""


def import_file(storage: Storage, task: ImportTask) -> ImportResult:
    """An error in the file is reported in the result. An error in the archive is raised."""
    source = task.source
    outcome = ImportResult(source.display_path, task.crawl.name)
    with ExitStack() as stack:
        try:
            if not may_be_archive(storage, source):
                return ImportResult(source.display_path, result=ImportStatus.SKIPPED)
            store, key = split_address(source.address)
            path = stack.enter_context(local_copy(storage.root, storage.store_at(store), key))
            sha256 = file_sha256(path)
        except (Missing, Unavailable, OSError) as error:
            outcome.fail(f"it cannot be read ({_cause(error)})")
            return outcome
        try:
            with content_lock(storage, sha256):
                _FileImport(storage, task, outcome).run(path, sha256)
        except TooLarge as error:
            outcome.fail(f"{error}, and was not unpacked further")
        except OSError as error:
            outcome.fail(f"it cannot be read, or unpacked in scratch/ ({_cause(error)})")
        except _FileChanged:
            outcome.fail("it changed while it was being read; import it once it is finished")
    return outcome


def may_be_archive(storage: Storage, source: ImportSource) -> bool:
    """False for the logs, indexes and notes in a collection's folders."""
    try:
        return (
            source.is_expected or kind_of(source.read_start(storage)) is not ContainerKind.UNKNOWN
        )
    except (Missing, Unavailable):
        # It may be an archive file, so the attempt to import it must say what is wrong.
        return True


def _cause(error: BaseException) -> str:
    reason = error.__cause__ if isinstance(error.__cause__, OSError) else error
    return (getattr(reason, "strerror", None) or str(reason)).rstrip(".")


class _FileImport:
    """The import of one file, run while its content lock is held."""

    def __init__(self, storage: Storage, task: ImportTask, outcome: ImportResult) -> None:
        self._storage, self._task, self._outcome = storage, task, outcome
        self._has_erased = False

    def run(self, path: Path, sha256: str) -> None:
        source, outcome = self._task.source, self._outcome
        location = source.address if self._task.in_place else None
        if location and re.search("[\ud800-\udfff]", location):
            return outcome.fail("its path is not UTF-8, so it cannot stay in place; rename it")
        outcome.result = ImportStatus.KNOWN
        if existing := self._existing(sha256):
            self._restore_if_damaged(existing, path, location)
            if existing_files.parts_are_intact(self._storage, existing):
                return None
        folder = layout.IN_PLACE_ORIGINALS if location else layout.ORIGINALS
        original = erased.unused_key(self._storage, _key(folder, sha256, source.name))
        limit = max(MIN_UNPACK_LIMIT, source.size * self._storage.store_settings.max_expansion)
        unpacked = None
        with scratch(self._storage.root) as work_folder:
            unpacker = Unpacker(
                work_folder, limit, lambda *problem: outcome.problems.append(problem)
            )
            for unpacked in unpacker.usable(path, source.display_path):
                if unpacked.path != path:
                    self._store_part(unpacked, original)
                    continue
                if not self._store_reduced(unpacked, sha256, None):
                    folder = layout.IN_PLACE if location else layout.IMPORTED
                    key = _key(folder, sha256, source.name, unpacked.scan)
                    self._store(path, self._manifest(key, path, sha256, location), unpacked.scan)
                return None
        if self._has_erased:
            return outcome.warn(
                "it holds erased records, so only what was unpacked from it is kept"
            )
        if unpacked:
            # The original is stored last, so its presence proves that every part was stored.
            return self._store(path, self._manifest(original, path, sha256, location), None)
        if source.is_expected:
            return outcome.fail(_NOT_AN_ARCHIVE if source.size else "it is empty")
        outcome.result = ImportStatus.FAILED if outcome.problems else ImportStatus.SKIPPED
        return None

    def _store_part(self, part: UnpackedFile, original: str) -> None:
        sha256 = file_sha256(part.path)
        with content_lock(self._storage, sha256):
            if existing := self._existing(sha256):
                self._restore_if_damaged(existing, part.path, None)
            elif not self._store_reduced(part, sha256, original):
                self._store(part.path, self._part_manifest(part, sha256, original), part.scan)

    def _store_reduced(self, whole: UnpackedFile, sha256: str, original: str | None) -> bool:
        """Store a file without what must stay out of the archive. False if that is nothing."""
        with erased.reduced(self._storage, whole.path, sha256, whole.scan) as rest:
            if rest is None:
                return False
            self._has_erased |= rest.has_erased
            if rest.erased:
                self._outcome.warn(f"erased captures were left out: {rest.erased:,}")
                if self._outcome.result is ImportStatus.KNOWN and not rest.is_known:
                    self._outcome.result = ImportStatus.ERASED
            if not rest.path:
                return True
            if existing := self._existing(rest_sha256 := file_sha256(rest.path)):
                self._restore_if_damaged(existing, rest.path, None)
                return True
            old = self._part_manifest(whole, sha256, original)
            new = self._manifest(next_key(old.file), rest.path, rest_sha256, None)
            new = replace(new, source=old.source, made_from=original, replaces=old.file)
            self._store(rest.path, new, rest.scan)
        erased.record_replacement(self._storage, old)
        return True

    def _part_manifest(self, part: UnpackedFile, sha256: str, original: str | None) -> Manifest:
        key = _key(layout.IMPORTED, sha256, part.name.rpartition("/")[2], part.scan)
        manifest = self._manifest(key, part.path, sha256, None)
        return replace(manifest, source=part.name, made_from=original)

    def _existing(self, sha256: str) -> CatalogFile | None:
        """The stored file with this digest.

        None too if this task stored it before its worker died: it must still be reported, with
        its problems.
        """
        existing = existing_files.find(self._storage, sha256)
        is_unreported = (
            existing
            and existing.writer == self._task.writer
            and existing.key not in self._outcome.files
        )
        return None if is_unreported else existing

    def _manifest(self, key: str, path: Path, sha256: str, location: str | None) -> Manifest:
        return Manifest(
            file=erased.unused_key(self._storage, key),
            sha256=sha256,
            size=path.stat().st_size,
            crawl=self._task.crawl.uid,
            stored=dates.now(),
            source=self._task.source.display_path,
            location=location,
        )

    def _store(self, path: Path, planned: Manifest, file_scan: FileScan | None) -> None:
        writer, found = self._task.writer, file_scan.found if file_scan else []
        # No copy is made of a file in place, so nothing else would show that it is still growing.
        if planned.location and planned.size != self._task.source.size:
            raise _FileChanged
        if (
            existing := existing_files.find(self._storage, planned.sha256)
        ) and existing.writer == writer:
            self._add_to_result(existing.key, sum(not item.capture.is_rendering for item in found))
        elif manifest := self._claim(planned):
            try:
                upload(self._storage, path, manifest)
            except Damaged:
                with self._storage.catalog.write() as connection:
                    files.withdraw(connection, manifest.file)
                raise _FileChanged from None
            with self._storage.catalog.write() as connection:
                captures = register(connection, manifest, found, writer=writer)
            self._add_to_result(manifest.file, captures)

    def _add_to_result(self, key: str, captures: int) -> None:
        self._outcome.result = ImportStatus.IMPORTED
        self._outcome.files.append(key)
        self._outcome.captures += captures

    def _claim(self, manifest: Manifest) -> Manifest | None:
        """The manifest to store under, or None if another task is importing the same bytes."""
        storage, writer = self._storage, self._task.writer
        stores = storage.writable_stores()
        with storage.catalog.write() as connection:
            files.take_turn(connection)
            same = files.find(connection, state=None, sha256=manifest.sha256)
            abandoned = [file for file in same if file.state is not FileState.REPLACED]
            for file in abandoned:
                if not _may_take_over(file, writer):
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
            files.record(connection, manifest, FileState.ARRIVING, writer)
            for file in abandoned:
                if crawls.delete_empty_import(connection, file.crawl_uid):
                    stores.delete(layout.crawl_key(file.crawl_uid))
        return manifest

    def _restore_if_damaged(self, file: CatalogFile, path: Path, location: str | None) -> None:
        """Restore a known file from `path` if the stored copy is missing or damaged."""
        is_intact = existing_files.is_intact(self._storage, file, self._task.source.address)
        if file.location and not location:
            where = f"it is registered in place at {file.location}"
            if is_intact:
                self._outcome.warn(f"{where}, and was not copied; that file must stay")
            else:
                self._outcome.fail(f"{where}, which is gone or damaged; add --in-place to use this")
        elif not is_intact:
            existing_files.restore(self._storage, file, path, location)
            self._outcome.result = ImportStatus.RESTORED


def _crawl_to_join(connection: sa.Connection, stores: Stores, planned: Crawl) -> Crawl:
    """A crawl is created with its first file, so an import that adds nothing leaves no crawl."""
    existing = crawls.named(connection, planned.name)
    if not existing and crawl_names.has_default_name(planned):
        existing = crawl_names.unfinished_import(crawls.every(connection), planned.settings)
    if existing:
        return existing
    stores.put(layout.crawl_key(planned.uid), crawl_records.encode(planned))
    crawls.save(connection, planned)
    return planned


def _may_take_over(file: CatalogFile, writer: str) -> bool:
    """Whether the file was begun by another run, or by this task before its worker died."""
    # An arriving file with no writer is in the store already, and waits for a rebuild.
    if file.state is FileState.STORED or file.writer is None:
        return False
    return file.writer == writer or file.writer.partition(":")[0] != writer.partition(":")[0]


def _key(folder: str, sha256: str, name: str, file_scan: FileScan | None = None) -> str:
    """The digest keeps the keys of files with one name distinct. The name is only for people."""
    if file_scan and (first := file_scan.first):
        suffix = ".arc" if first.record.header.is_arc else ".warc"
        suffix += ".gz" if first.format is RecordFormat.GZIP else ""
        name = _SUFFIXES.sub("", name[:150], count=1) + suffix
    return f"{folder}{sha256[:2]}/{sha256[:20]}-{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-160:]}"
