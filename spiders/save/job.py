"""Carrying out one save: fetching the page, storing it and making it searchable."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from archiver.catalog import saves
from archiver.errors import ArchiverError, Unavailable
from archiver.model.capture import Capture
from archiver.model.crawl import CrawlState
from archiver.model.crawl_log import FetchFailure, Refusal
from archiver.model.progress import CrawlProgress
from archiver.model.save import OUR_FAULT, STOPPED, Save, SaveState
from archiver.ops.saves import SaveQueue
from archiver.settings import Settings
from archiver.storage.index_lock import IndexingBusy
from archiver.storage.storage import Storage
from archiver.urls import typed_url
from archiver.warc.writer import timestamp_at
from pipelines import indexing
from spiders.frontier.crawl_log import CrawlClock
from spiders.frontier.plan import SeedList
from spiders.save import runs
from spiders.save.limits import MAX_SECONDS, save_settings
from spiders.save.outcome import outcome
from spiders.scope.rules import FetchRole
from spiders.scrapy_ext.project import apply_settings, project_settings
from spiders.seeds.lists import Seed, parse_seed
from spiders.worker.options import RunOptions
from spiders.worker.run import run_alone

#: How long it waits for another process to make its page searchable.
_INDEX_SECONDS = 60
_POLL_SECONDS = 0.2


def save_page(
    storage: Storage, settings: Settings, url: str, say: Callable[[str], None] = lambda _: None
) -> Save:
    """Save a page for the staff. Call it from the main thread."""
    queued = SaveQueue(storage, settings).add(url, by_visitor=False)
    return SaveJob(storage, settings, start(storage, queued), say).run()


def start(storage: Storage, save: Save) -> Save:
    """Take a request off the queue."""
    with storage.catalog.write() as connection:
        is_queued = save.state is SaveState.QUEUED
        values = {"state": SaveState.FETCHING, "tries": save.tries + 1}
        if is_queued and (started := saves.change(connection, save, **values)):
            return started
    raise ArchiverError("Another process has taken that request.")


class SaveJob:
    """Carries out a save that has been started, and keeps its row in the catalog up to date."""

    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        save: Save,
        say: Callable[[str], None],
        show: Callable[[CrawlProgress], None] = lambda _: None,
    ) -> None:
        self._storage, self._settings, self._save = storage, settings, save
        self._say, self._show = say, show
        self._captures = 0

    def run(self) -> Save:
        try:
            found = self._fetch()
        except BaseException as error:
            with suppress(ArchiverError):
                self._fail(STOPPED if isinstance(error, KeyboardInterrupt) else OUR_FAULT)
            raise
        if isinstance(found, Capture):
            where = {"final_url": found.url, "timestamp": found.timestamp, "status": found.status}
            self._change(state=SaveState.INDEXING, captures=self._captures, **where)
            self._index()
        else:
            self._fail(found)
        return self._save

    def _fetch(self) -> Capture | str:
        storage, by_visitor = self._storage, self._save.by_visitor
        settings = save_settings(self._settings, by_visitor=by_visitor)
        seed = parse_seed(self._save.url) or Seed(typed_url(self._save.url))
        seeds, rules = SeedList.of([seed]), SaveQueue(storage, settings).rules()
        if by_visitor:
            seeds.private.clear()

        def refuses(url: str, role: FetchRole) -> str | None:
            if role is FetchRole.SITEMAP:
                return Refusal.OUT_OF_SCOPE
            return rules.refusal(url, by_visitor=by_visitor)

        if reason := refuses(seed.url, FetchRole.PAGE):
            return reason
        apply_settings(scrapy_settings := project_settings(storage.root))
        since = CrawlClock(settings.crawl.simulated_date)()
        crawl, run = runs.begin(storage, settings, seeds, timestamp_at(int(since)))
        options = RunOptions(self._say, self._progress, time.monotonic() + MAX_SECONDS)
        options.refuses = refuses
        try:
            worker = run_alone(storage, settings, scrapy_settings, crawl, run, options)
        finally:
            with suppress(Unavailable), storage.catalog.write() as connection:
                runs.delete_ended(connection)
        self._captures = worker.memory.counts.captured
        if worker.ending is CrawlState.INTERRUPTED:
            return STOPPED
        found = outcome(storage, crawl, seed.url, since - 0.001, worker.id)
        if found == Refusal.TOO_MANY_REDIRECTS and worker.ending is CrawlState.BOUNDED:
            return FetchFailure.TIMEOUT
        return found

    def _progress(self, progress: CrawlProgress) -> None:
        self._show(progress)
        if int(time.time()) != self._save.updated:
            with suppress(Unavailable):
                self._change(captures=progress.counts.captured)

    def _index(self) -> None:
        """If another process is indexing, that one takes the page between two of its tasks."""
        deadline = time.monotonic() + _INDEX_SECONDS
        while True:
            try:
                indexing.index_saves(self._storage, self._settings)
            except IndexingBusy:
                pass
            except ArchiverError as error:
                self._say(f"The page is stored, but could not be indexed. {error}")
                return
            with self._storage.catalog.read() as connection:
                latest = saves.get(connection, self._save.id)
            self._save = latest or self._save
            if not latest or latest.state is SaveState.SAVED or time.monotonic() > deadline:
                return
            time.sleep(_POLL_SECONDS)

    def _fail(self, reason: str) -> None:
        if reason == STOPPED and self._save.by_visitor:
            self._change(state=SaveState.QUEUED, tries=self._save.tries - 1)
        else:
            self._change(state=SaveState.FAILED, reason=str(reason))

    def _change(self, **values: Any) -> None:
        with self._storage.catalog.write() as connection:
            changed = saves.change(connection, self._save, **values)
        self._save = changed or replace(self._save, updated=int(time.time()), **values)
