"""The steps of one `index` run, in order: the tables, link analysis, and the stages."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Self

from archiver.access.rulebook import Rulebook
from archiver.catalog.files import CatalogFile
from archiver.catalog.indexing import IndexStage
from archiver.model.rules import Visitor
from archiver.settings import Settings
from archiver.storage.storage import Storage
from pipelines.executor import Executor
from pipelines.indexing import coordinates_upgrade, passes, stage
from pipelines.indexing.link_analysis import schedule
from pipelines.indexing.link_analysis.results import LinkAnalysis
from pipelines.indexing.media.upgrade import reopen_files
from pipelines.indexing.pictures.update import PictureStage
from pipelines.indexing.saved_pages import InterruptibleExecutor, SavedPages
from pipelines.indexing.search import state as search_state
from pipelines.indexing.search.update import SearchStage
from pipelines.indexing.search.writer import open_writer
from pipelines.indexing.stage import Progress, Stage
from pipelines.indexing.summary import IndexSummary

#: An analysis of more links takes a minute or longer. New pages do not wait for it, although most
#: are then written twice.
LONG_ANALYSIS = 10_000_000


class IndexRun:
    """One run of `index`, for a caller that holds the indexing lock."""

    def __init__(
        self,
        executor: InterruptibleExecutor,
        settings: Settings,
        progress: Progress,
        held: ExitStack,
    ) -> None:
        self._executor, self._storage = executor, executor.storage
        self._settings, self._progress, self._held = settings, progress, held
        self._reads_files = False
        self.summary = IndexSummary()
        self._saved = SavedPages(self._storage, settings, self.summary, self._search_early)

    @classmethod
    @contextmanager
    def start(cls, storage: Storage, settings: Settings, progress: Progress) -> Iterator[Self]:
        with ExitStack() as held:
            executor = InterruptibleExecutor(storage, settings.compute)
            held.enter_context(executor.keeping_workers())
            passes.upgrade_searchable(executor, settings, progress)
            yield cls(executor, settings, progress, held)

    def update_tables(self) -> None:
        self._reads_files = True
        reopen_files(self._executor, self._progress)
        passes.reopen_missing_parts(self._storage, IndexStage.READ)
        if passes.has_lost_tables(self._storage):
            passes.reopen_missing_parts(self._storage, IndexStage.DONE)
        self._executor.after_task = self._saved.take_if_due
        with coordinates_upgrade.reading_again(self._storage.catalog):
            self._update_files()

    def update_saves(self) -> None:
        """Index the pages that were just saved, and nothing else."""
        if files := self._saved.take():
            self._pictures.process(files)

    def apply_changes(self) -> None:
        """Give every stage what the change log holds for it."""
        self._drop_lost_analysis()
        for each in self._stages:
            stage.apply_changes(self._storage.catalog, each)
        self.summary.search_written = self._search.written
        self.summary.search_removed = self._search.removed

    def update_stages(self, *, force_analysis: bool = False) -> None:
        """Like `apply_changes`, with a link analysis if one is due, and any sweep of search."""
        last = self._drop_lost_analysis()
        rulebook = Rulebook(self._storage.catalog, self._storage.writable_stores)
        has_embargo = any(rule.embargo_days and not rule.lifted for rule in rulebook.rules())
        with self._storage.catalog.write() as connection:
            schedule.count_changed_rules(connection, last)
            is_due = schedule.is_due(connection, last, has_embargo)
        if is_due or force_analysis:
            self._analyse_links(rulebook, is_long=bool(last and last.links > LONG_ANALYSIS))
        self._search.sweep(between_rounds=self._take_new_files)
        self.apply_changes()

    def update_vectors(self) -> None:
        """After `update_stages`: it reads the search index, and is too slow to go before any."""
        if self._settings.search.model:
            from pipelines.indexing.vectors.update import VectorStage

            settings = self._settings.search
            vectors = VectorStage(self._executor, settings, self._search, self._progress)
            vectors.check_index()
            stage.apply_changes(self._storage.catalog, vectors)

    def _take_new_files(self) -> None:
        """The files that a crawl stores do not wait for work on the whole archive."""
        if self._reads_files:
            self._update_files()
        self.apply_changes()

    def _update_files(self) -> None:
        self._saved.take()
        taken = self._saved.taken
        passes.update_tables(self._executor, self._settings, self.summary, self._progress, taken)

    def _search_early(self, files: Sequence[CatalogFile], executor: Executor) -> None:
        if files:
            self._drop_lost_analysis()
            self._search.process_early(files, executor)

    def _analyse_links(self, rulebook: Rulebook, *, is_long: bool) -> None:
        from pipelines.indexing.link_analysis.job import analyse, delete_unused

        if self._reads_files and passes.reopen_missing_parts(self._storage, IndexStage.DONE):
            self.update_tables()
        hidden = rulebook.access_filter(Visitor()).conditions
        with self._storage.catalog.read() as connection:
            changes_seen = schedule.changed_rows(connection)
        between_steps = self._take_new_files if is_long else lambda: None
        analysis = analyse(self._executor, self._settings, hidden, self._progress, between_steps)
        with self._storage.catalog.write() as connection:
            schedule.record(connection, analysis, changes_seen)
            search_state.start_sweep(connection)
        delete_unused(self._storage.stores.primary, analysis)
        self.summary.links_analysed = analysis is not None

    def _drop_lost_analysis(self) -> LinkAnalysis | None:
        """Gives the analysis that is in force."""
        with self._storage.catalog.read() as connection:
            last = LinkAnalysis.load(connection)
        if last and self._storage.stores.primary.size(last.layout.result("ranks", 0)) is None:
            with self._storage.catalog.write() as connection:
                LinkAnalysis.save(connection, None)
            return None
        return last

    @cached_property
    def _search(self) -> SearchStage:
        cores = self._executor.local_workers
        opening = open_writer(self._storage.root, self._settings.search, cores)
        writer = self._held.enter_context(opening)
        search = SearchStage(self._executor, self._settings, writer, self._progress)
        stage.register(self._storage.catalog, search)
        search.check_index()
        return search

    @cached_property
    def _pictures(self) -> PictureStage:
        pictures = PictureStage(self._executor, self._settings, self._held, self._progress)
        pictures.check_index()
        return pictures

    @property
    def _stages(self) -> list[Stage]:
        """Pictures are read from the stored files, which a search must not wait for."""
        return [self._search, self._pictures] if self._reads_files else [self._search]
