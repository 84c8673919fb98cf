"""The stage that keeps the search index up to date. It can be stopped at any point and rerun."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial

from archiver.catalog import changes, media_links, searchable, upgrades
from archiver.catalog.files import CatalogFile
from archiver.catalog.upgrades import Upgrade
from archiver.extract.places import finder
from archiver.search.analysis import stemming
from archiver.search.backends import fields
from archiver.search.backends.clauses import EVERYTHING, OneOf
from archiver.search.backends.factory import open_snapshot
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.settings import Settings
from archiver.spill import SpilledList, batches
from pipelines.executor import Executor
from pipelines.indexing import coordinates_upgrade, stage
from pipelines.indexing.link_analysis.results import LinkAnalysis
from pipelines.indexing.search import state
from pipelines.indexing.search.texts import make_entries, send_entries
from pipelines.indexing.search.versions import ExpectedVersion, VersionRules, expected_versions
from pipelines.indexing.search.writer import IndexWriter

_COMMIT_SECONDS = 30
_KEYS_A_TASK = 1000
#: A sweep sorts, and saves its place, after so many rounds.
_ROUNDS_A_SORT = 40
#: A task analyses up to this many versions, or bytes of them. Most of a large file is not text.
_VERSIONS_A_TASK, _BYTES_A_TASK, _MAX_TEXT_BYTES = 400, 20_000_000, 1_000_000
#: Working out one URL's stamps costs about as much as reading this many bytes of WARC.
_BYTES_PER_KEY = 200


class SearchStage:
    """The `Stage` of text search. It compares URLs with the index, and writes what differs."""

    name = "search"

    def __init__(
        self, executor: Executor, settings: Settings, writer: IndexWriter, progress: stage.Progress
    ) -> None:
        self._executor, self._catalog = executor, executor.storage.catalog
        self._settings, self._writer, self._progress = settings.search, writer, progress
        self._extraction = settings.index
        self._national = tuple(settings.scope.languages)
        self._finder = finder.PlaceFinder.of(settings)
        places = finder.VERSION, self._finder, coordinates_upgrade.is_done(self._catalog)
        self._format = f"{fields.FORMAT} {stemming.signature(self._national)} {places}"
        self._committed = time.monotonic()
        self._was_interrupted = False
        #: The pages updated since a sweep compared them, whose findings are out of date.
        self._updated_meanwhile: set[int] | None = None
        #: The versions that it has written and removed.
        self.written = self.removed = 0

    def process(self, stored: Sequence[CatalogFile]) -> None:
        with self._catalog.read() as connection:
            keys = {key for file in stored for key in searchable.keys_of_file(connection, file.id)}
            keys.update(*(media_links.keys_of_file(connection, file.id) for file in stored))
            keys = media_links.with_recordings(connection, keys)
        self._update(keys)

    def process_early(self, stored: Sequence[CatalogFile], executor: Executor) -> None:
        """As `process`, and it may be called between two tasks of another update."""
        self._commit()
        # That update may be about to write a version that this one writes first.
        self._was_interrupted = True
        early = copy(self)
        early._executor, early._progress = executor, lambda *_: None
        early.process(stored)
        self.written, self.removed = early.written, early.removed

    def delete(self, keys: Sequence[str]) -> None:
        if self._snapshot().count(EVERYTHING):
            with self._catalog.read() as connection:
                changed = media_links.with_recordings(connection, keys)
            self._update(changed)

    def check_index(self) -> None:
        """Start a sweep if the index, or a setting that goes into it, is not as it was left."""
        settings = self._settings
        signature = fields.label(
            f"{self._format} {settings.pagerank} {settings.persistence} {settings.url}"
        )
        with self._catalog.read() as connection:
            last = state.load(connection)
            is_outdated = upgrades.is_pending(connection, Upgrade.SEARCH) and last.swept is None
        is_same = self._has(last.witness) if last.witness else not self._any_stamp()
        if is_outdated or not is_same or last.signature != signature:
            witness = self._any_stamp()
            with self._catalog.write() as connection:
                state.change(connection, signature=signature, witness=witness, swept="")

    def sweep(self, between_rounds: Callable[[], None]) -> None:
        """Go on with the comparison of every URL, if one has been started."""
        with self._catalog.read() as connection:
            swept = state.load(connection).swept
        if swept == "":
            with self._catalog.write() as connection:
                changes.finish_files(connection, self.name)
        while swept is not None:
            swept = self._sweep_from(swept, between_rounds)
            with self._catalog.write() as connection:
                state.change(connection, swept=swept)
                if swept is None:
                    upgrades.finish(connection, Upgrade.SEARCH)

    def _sweep_from(self, swept: str, between_rounds: Callable[[], None]) -> str | None:
        """Compare many rounds of keys, then write. Gives the last key, or None at the end.

        Neighbouring keys have their documents all over the tables. So the stale versions are sorted
        on disk by document, or each round would read nearly every row group again.
        """
        sorted_runs: list[SpilledList[ExpectedVersion]] = []
        obsolete = SpilledList[tuple[int, int]]()
        rules = self._rules()
        updated: set[int] = set()
        self._updated_meanwhile = updated
        for number in range(_ROUNDS_A_SORT):
            if swept:
                between_rounds()
            with self._catalog.read() as connection:
                keys = searchable.keys_after(connection, swept, stage.ROUND_SIZE)
            is_last = len(keys) < stage.ROUND_SIZE
            if is_last and not number:
                self._updated_meanwhile = None
                self._update(keys)
                return None
            swept = max(keys, default=swept)
            # A key is listed for each of its captures, and two tasks must not both get it.
            keys = sorted(set(keys), reverse=True)
            while keys:
                found, gone = self._compare(keys, rules, self._is_empty())
                sorted_runs.append(SpilledList(sorted(found), in_memory=_VERSIONS_A_TASK))
                obsolete.extend(gone)
            if is_last:
                break
        for batch in batches(heapq.merge(*sorted_runs), stage.ROUND_SIZE):
            between_rounds()
            self._apply([each for each in batch if each.page not in updated], [], self._is_empty())
        self._apply([], (pair for pair in obsolete if pair[0] not in updated), is_empty=False)
        self._updated_meanwhile = None
        return None if is_last else swept

    def _update(self, keys: Iterable[str]) -> None:
        """Make the index hold exactly the versions that these URLs have."""
        rules, waiting = self._rules(), sorted(set(keys), reverse=True)
        if self._updated_meanwhile is not None:
            self._updated_meanwhile.update(map(fields.number, waiting))
        while waiting:
            is_empty = self._is_empty()
            self._apply(*self._compare(waiting, rules, is_empty), is_empty)

    def _rules(self) -> VersionRules:
        with self._catalog.read() as connection:
            analysis = LinkAnalysis.load(connection)
        weights = self._settings.pagerank, self._settings.persistence
        return VersionRules(self._format, *weights, analysis)

    def _is_empty(self) -> bool:
        return not self._snapshot().count(EVERYTHING)

    def _apply(
        self, stale: list[ExpectedVersion], obsolete: Iterable[tuple[int, int]], is_empty: bool
    ) -> None:
        if stale:
            self._write(stale, is_empty)
        if stamps := [stamp for _, stamp in obsolete]:
            self._remove(stamps)
        if stale or stamps:
            self._keep_witness(stale[-1].stamp if stale else None)

    def _compare(
        self, waiting: list[str], rules: VersionRules, is_empty: bool
    ) -> tuple[list[ExpectedVersion], list[tuple[int, int]]]:
        """The versions to write, and the pages and stamps to remove, for the keys that it pops."""
        stale: list[ExpectedVersion] = []
        obsolete: list[tuple[int, int]] = []

        def tasks() -> Iterator[list[str]]:
            while waiting and len(stale) < stage.ROUND_SIZE:
                yield [waiting.pop() for _ in range(min(_KEYS_A_TASK, len(waiting)))]

        snapshot, size = self._snapshot(), len(waiting) * _BYTES_PER_KEY
        task = partial(expected_versions, rules=rules)
        for _, expected in self._executor.each(task, tasks(), size=size):
            indexed: dict[int, int] = {}
            if not is_empty:
                of_pages = OneOf(IndexField.PAGE, expected.pages)
                columns = snapshot.columns(of_pages, [IndexField.STAMP, IndexField.PAGE])
                indexed.update(zip(*columns, strict=True))
            stale += (version for version in expected.versions if version.stamp not in indexed)
            # A version whose rendered text is unreadable is written with its last bit changed.
            wanted = {version.stamp >> 1 for version in expected.versions}
            obsolete += (
                (page, stamp) for stamp, page in indexed.items() if stamp >> 1 not in wanted
            )
        return stale, obsolete

    def _write(self, stale: list[ExpectedVersion], is_empty: bool) -> None:
        total = self.written + len(stale)
        task = partial(
            make_entries, national=self._national, extraction=self._extraction, finder=self._finder
        )
        if self._settings.url:
            task = partial(
                send_entries,
                national=self._national,
                extraction=self._extraction,
                finder=self._finder,
                settings=self._settings,
            )
        size = sum(min(version.size, _MAX_TEXT_BYTES) for version in stale) // 4
        for versions, entries in self._executor.each(task, _in_tasks(sorted(stale)), size=size):
            for entry in entries:
                self._writer.put(entry, replacing=self._was_interrupted or not is_empty)
            self.written += len(versions)
            if time.monotonic() - self._committed > _COMMIT_SECONDS:
                self._commit()
            self._progress("Updating search", self.written, total)
        self._commit()

    def _remove(self, stamps: list[int]) -> None:
        """Most were replaced by `_write`. Those that are left are versions that are gone."""
        snapshot = self._snapshot()
        before = self.removed
        for batch in batches(stamps, 10_000):
            if left := snapshot.count(OneOf(IndexField.STAMP, batch)):
                self._writer.remove(batch)
                self.removed += left
        if self.removed > before:
            self._commit()

    def _commit(self) -> None:
        self._writer.commit()
        self._committed = time.monotonic()

    def _keep_witness(self, stamp: int | None) -> None:
        witness = stamp if stamp and self._has(stamp) else self._any_stamp()
        with self._catalog.write() as connection:
            state.change(connection, witness=witness)

    def _has(self, stamp: int) -> bool:
        return self._snapshot().count(OneOf(IndexField.STAMP, [stamp])) > 0

    def _any_stamp(self) -> int | None:
        snapshot = self._snapshot()
        if match := next(snapshot.ranked(EVERYTHING, 1), None):
            return snapshot.columns(OneOf(IndexField.PAGE, [match.page]), [IndexField.STAMP])[0][0]
        return None

    def _snapshot(self) -> IndexSnapshot:
        return open_snapshot(self._executor.storage.root, self._settings)


def _in_tasks(versions: list[ExpectedVersion]) -> Iterator[list[ExpectedVersion]]:
    task: list[ExpectedVersion] = []
    size = 0
    for version in versions:
        if len(task) == _VERSIONS_A_TASK or size > _BYTES_A_TASK:
            yield task
            task, size = [], 0
        task.append(version)
        size += min(version.size, _MAX_TEXT_BYTES)
    yield task
