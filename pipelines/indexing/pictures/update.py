"""The stage that keeps the picture index up to date. It can be stopped at any point and rerun."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial

from archiver.catalog import changes, index_state, pictures
from archiver.catalog.files import CatalogFile
from archiver.errors import Unavailable
from archiver.extract.places import finder
from archiver.search.analysis import stemming
from archiver.search.backends import fields
from archiver.search.backends.clauses import EVERYTHING, Clause, OneOf, one_of
from archiver.search.backends.factory import open_snapshot
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.pictures import entry
from archiver.search.pictures.entry import PictureEntry, target_label
from archiver.search.query.version import PageVersion
from archiver.settings import Settings
from archiver.spill import batches
from archiver.urls import surt_key
from pipelines.executor import Executor
from pipelines.indexing.pictures.entries import picture_entries
from pipelines.indexing.pictures.expected import ExpectedPicture, expected_pictures
from pipelines.indexing.pictures.references import record_references
from pipelines.indexing.search.writer import IndexWriter, clear, open_writer
from pipelines.indexing.stage import Progress

_URLS_A_TASK, _URLS_A_ROUND, _ENTRIES_A_TASK = 500, 4000, 1000
#: One URL or entry costs about as much as reading this many bytes of WARC.
_BYTES_PER_URL, _BYTES_PER_ENTRY = 10_000, 2000


class PictureStage:
    """The `Stage` of picture search. It works by the URLs of pictures, as their `targets`."""

    name = "pictures"

    def __init__(
        self, executor: Executor, settings: Settings, held: ExitStack, progress: Progress
    ) -> None:
        """`held` closes the index, which is opened only if there is something to write."""
        self._executor, self._catalog = executor, executor.storage.catalog
        self._settings, self._held, self._progress = settings, held, progress
        self._location = entry.location(executor.storage.root, settings.search)
        stemmers = stemming.signature(settings.scope.languages)
        self._finder = finder.PlaceFinder.of(settings)
        formats = fields.FORMAT, entry.FORMAT, finder.VERSION, self._finder
        self._signature = fields.label(f"{formats} {stemmers} {settings.search.url}")

    def check_index(self) -> None:
        """Start again from every file, unless the index is as the last update left it."""
        with self._catalog.read() as connection:
            signature, witness = index_state.load(connection, self.name) or ("", None)
        if signature == self._signature and (witness is None or self._has(witness)):
            return
        clear(*self._location)
        with self._catalog.write() as connection:
            changes.restart_stage(connection, self.name)
            index_state.save(connection, self.name, [self._signature, None])

    def process(self, stored: Sequence[CatalogFile]) -> None:
        task = partial(record_references, obeys_noindex=self._settings.crawl.robots != "ignore")
        results = self._executor.each(task, stored, size=sum(file.size for file in stored) // 100)
        changed = {target for _, targets in results for target in targets}
        with self._catalog.read() as connection:
            locations = pictures.redirected_to(connection, changed)
        self._update(changed | {fields.number(surt_key(url)) for url in locations})

    def delete(self, keys: Sequence[str]) -> None:
        """A key may be a picture's, or that of a page or a redirect which led to some."""
        targets = set(map(fields.number, keys))
        with self._catalog.write() as connection:
            pictures.forget(connection, targets)
        of_pages = one_of(IndexField.LINKS, set(map(fields.label, keys)))
        self._update(targets | {fields.number(v.urlkey) for v, _ in self._stored(of_pages)})

    def _update(self, targets: Collection[int]) -> None:
        """Make the index hold exactly the entries that these URLs have."""
        for number, some in enumerate(batches(sorted(targets), _URLS_A_ROUND)):
            self._progress("Indexing pictures", number * _URLS_A_ROUND, len(targets))
            stale, obsolete = self._compare(some)
            if stale or obsolete:
                self._write(stale, obsolete)

    def _compare(self, targets: Sequence[int]) -> tuple[list[ExpectedPicture], list[int]]:
        """The entries to write, and the stamps to remove."""
        expected: dict[int, ExpectedPicture] = {}
        task = partial(expected_pictures, settings=self._settings.index)
        tasks, size = batches(targets, _URLS_A_TASK), len(targets) * _BYTES_PER_URL
        for _, found in self._executor.each(task, tasks, size=size):
            expected |= {each.stamp: each for each in found.entries}
            with self._catalog.write() as connection:
                pictures.add_contents(connection, found.decoded)
        of_urls = OneOf(IndexField.LINKS, list(map(target_label, targets)))
        indexed = set[int](*self._snapshot().columns(of_urls, [IndexField.STAMP]))
        stale = {each.label: each for stamp, each in expected.items() if stamp not in indexed}
        obsolete = list(indexed - expected.keys())
        # A page that was only captured again is not read again.
        for version, old in self._stored(one_of(IndexField.STAMP, obsolete)):
            if same := stale.get(old.label(version.urlkey, version.sha256)):
                same.set_text(old.text)
        return list(stale.values()), obsolete

    def _write(self, stale: list[ExpectedPicture], obsolete: list[int]) -> None:
        writer, witness = self._writer, None
        if obsolete:
            self._keep_witness(None)
        # So that one task has all the pictures of a page, and reads it once.
        stale.sort(key=lambda e: (e.unread.file_id, e.unread.offset) if e.unread else (0, 0))
        languages = tuple(self._settings.scope.languages)
        task = partial(
            picture_entries, languages=languages, settings=self._settings.index, finder=self._finder
        )
        tasks, size = batches(stale, _ENTRIES_A_TASK), len(stale) * _BYTES_PER_ENTRY
        for _, entries in self._executor.each(task, tasks, size=size):
            for each in entries:
                writer.put(each, replacing=True)
                witness = each[IndexField.STAMP]
        for stamps in batches(obsolete, 10_000):
            writer.remove(stamps)
        writer.commit()
        self._keep_witness(witness or next((v.stamp for v, _ in self._stored(EVERYTHING)), None))

    def _keep_witness(self, stamp: object) -> None:
        """An index that lacks this stamp was deleted, restored or replaced."""
        with self._catalog.write() as connection:
            index_state.save(connection, self.name, [self._signature, stamp])

    def _has(self, stamp: int) -> bool:
        try:
            return self._snapshot().count(OneOf(IndexField.STAMP, [stamp])) > 0
        except Unavailable:
            # A cluster may answer later. A folder that cannot be read is damaged.
            if self._settings.search.url:
                raise
            return False

    def _stored(self, clause: Clause) -> Iterator[tuple[PageVersion, PictureEntry]]:
        snapshot = self._snapshot()
        for matches in batches(snapshot.ranked(clause, 1000), 500):
            for record, text in snapshot.load(matches):
                yield PageVersion.decode(record), PictureEntry.decode(text)

    @cached_property
    def _writer(self) -> IndexWriter:
        folder, settings = self._location
        if settings.url is None:
            folder.mkdir(exist_ok=True)
        return self._held.enter_context(open_writer(folder, settings))

    def _snapshot(self) -> IndexSnapshot:
        return open_snapshot(*self._location)
