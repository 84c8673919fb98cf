"""Taking in one file. It is safe to repeat, and to run beside others."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from archiver import dates
from archiver.archive import Archive
from archiver.catalog import crawls, files, fixity
from archiver.catalog.files import File, FileState
from archiver.crawls import Crawl
from archiver.errors import Damaged, Missing, Unavailable
from archiver.store import crawl_records, layout, split_address
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest, encode, microseconds
from archiver.warc.reader import Format, Problem
from archiver.warc.scan import Scan
from pipelines import quarantine
from pipelines.deposit import upload
from pipelines.importing.sources import Source
from pipelines.importing.unpacking import FREE_BYTES, TooLarge, Unpacker
from pipelines.importing.wrappers import Kind, kind_of
from pipelines.register import register
from pipelines.scratch import local_copy, scratch

_ENDING = re.compile(r"(\.(w?arc|wacz|zip|gz|open|invalid))*$", re.I)
NOT_AN_ARCHIVE = "it holds no ARC or WARC record that can be read, and was not imported"


class Result(StrEnum):
    IMPORTED = "imported"
    #: The archive has these very bytes already.
    KNOWN = "known"
    #: The archive knew the file but had no sound copy, and now has.
    RESTORED = "restored"
    #: Found in a folder, and no archive file.
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Task:
    source: Source
    crawl: Crawl
    in_place: bool
    #: Names the run and then, after a colon, the task.
    claim: str


@dataclass(slots=True)
class Outcome:
    source: str
    crawl: str | None = None
    result: Result = Result.FAILED
    captures: int = 0
    #: The keys of what was stored.
    files: list[str] = field(default_factory=list)
    #: Each with the name of the file that its offset is in.
    problems: list[tuple[str, Problem]] = field(default_factory=list)

    @property
    def is_bad(self) -> bool:
        return any(problem.is_damage for _, problem in self.problems)

    def fail(self, cause: str) -> None:
        self.result = Result.FAILED
        self.problems.append((self.source, Problem(None, cause)))


def take(archive: Archive, task: Task) -> Outcome:
    """Trouble with the file is told in the outcome. Trouble with the archive is raised."""
    source = task.source
    outcome = Outcome(source.shown, task.crawl.name)
    with ExitStack() as stack:
        try:
            if not is_wanted(archive, source):
                return Outcome(source.shown, result=Result.SKIPPED)
            store, key = split_address(source.address)
            path = stack.enter_context(local_copy(archive, archive.store_at(store), key))
            sha256 = file_sha256(path)
        except (Missing, Unavailable, OSError) as error:
            outcome.fail(f"it cannot be read ({_cause(error)})")
            return outcome
        try:
            _Intake(archive, task, outcome).run(path, sha256)
        except TooLarge as error:
            outcome.fail(f"{error}, and was not unpacked further")
        except Damaged:
            outcome.fail("it changed while it was being read; import it once it is finished")
    return outcome


def is_wanted(archive: Archive, source: Source) -> bool:
    """False for the logs, indexes and notes that lie in a collection's folders."""
    try:
        return source.is_expected or kind_of(source.start(archive)) is not Kind.UNKNOWN
    except (Missing, Unavailable):
        # It may be an archive file, so the attempt to import it must say what is wrong.
        return True


def _cause(error: BaseException) -> str:
    reason = error.__cause__ if isinstance(error.__cause__, OSError) else error
    return (getattr(reason, "strerror", None) or str(reason)).rstrip(".")


class _Intake:
    def __init__(self, archive: Archive, task: Task, outcome: Outcome) -> None:
        self._archive, self._task, self._outcome = archive, task, outcome

    def run(self, path: Path, sha256: str) -> None:
        source, outcome = self._task.source, self._outcome
        location = source.address if self._task.in_place else None
        if location and re.search("[\ud800-\udfff]", location):
            return outcome.fail("its path is not UTF-8, so it cannot stay in place; rename it")
        outcome.result = Result.KNOWN
        if self._is_held(path, sha256, location) and not self._has_lost_parts(sha256):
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
            return outcome.fail(NOT_AN_ARCHIVE if source.size else "it is empty")
        outcome.result = Result.FAILED if outcome.problems else Result.SKIPPED
        return None

    def _keep_part(self, path: Path, name: str, found: Scan, original: str) -> None:
        sha256 = file_sha256(path)
        if not self._is_held(path, sha256, None):
            key = _key(layout.IMPORTED, sha256, name.rpartition("/")[2], found)
            manifest = self._manifest(key, path, sha256, None)
            self._keep(path, replace(manifest, source=name, made_from=original), found)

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

    def _keep(self, path: Path, wanted: Manifest, found: Scan | None) -> None:
        if manifest := self._claim(wanted):
            upload(self._archive, path, manifest)
            with self._archive.catalog.write() as connection:
                register(connection, manifest, found.found if found else [])
            self._outcome.result = Result.IMPORTED
            self._outcome.files.append(manifest.file)
            self._outcome.captures += len(found.found) if found else 0

    def _claim(self, manifest: Manifest) -> Manifest | None:
        """The manifest to store under, or None if another task has the same bytes in hand."""
        archive, crawl, claim = self._archive, self._task.crawl, self._task.claim
        stores = archive.writable_stores()
        with archive.catalog.write() as connection:
            files.take_turn(connection)
            for file in files.find(connection, state=None, sha256=manifest.sha256):
                same_run = (file.writer or "").partition(":")[0] == claim.partition(":")[0]
                if file.state is FileState.STORED or (same_run and file.writer != claim):
                    return None
                # A killed import may have left its copy and manifest, which must not stay behind.
                if file.key.startswith(layout.IN_PLACE) != manifest.file.startswith(
                    layout.IN_PLACE
                ):
                    stores.delete(file.key + layout.MANIFEST_SUFFIX)
                    files.remove(connection, file.id)
                else:
                    manifest = replace(manifest, file=file.key)
            # A crawl is made with its first file, so an import that adds nothing leaves nothing.
            if existing := crawls.named(connection, crawl.name):
                manifest = replace(manifest, crawl=existing.uid)
            else:
                stores.put(layout.crawl_key(crawl.uid), crawl_records.encode(crawl))
                crawls.save(connection, crawl)
            manifest = replace(manifest, sequence=microseconds())
            files.record(connection, manifest, FileState.ARRIVING, claim)
        return manifest

    def _is_held(self, path: Path, sha256: str, location: str | None) -> bool:
        """Whether the archive has these bytes. If it has lost its copy, this one replaces it."""
        with self._archive.catalog.read() as connection:
            held = files.find(connection, sha256=sha256)
        for file in held[:1]:
            if not self._is_sound(file):
                self._restore(file, path, location)
        return bool(held)

    def _has_lost_parts(self, sha256: str) -> bool:
        with self._archive.catalog.read() as connection:
            (original, *_) = files.find(connection, sha256=sha256)
            parts = files.find(connection, made_from=original.key)
        return not all(map(self._is_sound, parts))

    def _is_sound(self, file: File) -> bool:
        """As far as its size, and the last `verify`, can tell."""
        stores, key = self._archive.copies(file.key)
        with self._archive.catalog.read() as connection:
            if stores.primary.url in [check.store for check in fixity.unsound(connection, file.id)]:
                return False
        try:
            return stores.primary.size(key) == file.size
        except Unavailable:
            if file.location:
                return False
            raise

    def _restore(self, file: File, path: Path, location: str | None) -> None:
        stores, manifest = self._archive.writable_stores(), file.manifest
        if file.location is None:
            quarantine.replace_file(stores.primary, file.key, path, manifest.sha256)
        elif location:
            manifest = replace(manifest, location=location)
            stores.put(file.key + layout.MANIFEST_SUFFIX, encode(manifest))
        else:
            text = f"it is registered in place at {file.location}, which is gone or damaged"
            return self._outcome.fail(f"{text}; to point to this copy, add --in-place")
        with self._archive.catalog.write() as connection:
            files.record(connection, manifest, FileState.STORED)
            fixity.forget(connection, file.id)
        self._outcome.result = Result.RESTORED
        return None


def _key(folder: str, sha256: str, name: str, found: Scan | None = None) -> str:
    """The content names the file, so two with one name never meet. The rest is for people."""
    if found and (first := found.first):
        ending = ".arc" if first.record.header.is_arc else ".warc"
        ending += ".gz" if first.format is Format.GZIP else ""
        name = _ENDING.sub("", name[:150], count=1) + ending
    return f"{folder}{sha256[:2]}/{sha256[:20]}-{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-160:]}"
