"""Working on a crawl until it ends or is stopped, alone or with other local processes."""

import dataclasses
import gc
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType

import uvloop
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings as ScrapySettings

from archiver.catalog import crawls, frontier, runs
from archiver.catalog.runs import CrawlRun
from archiver.catalog.workers import LeaseLost
from archiver.errors import ArchiverError, Unavailable
from archiver.model.crawl import Crawl, CrawlState
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.warc.writer import timestamp_at
from spiders.frontier import exclusions
from spiders.frontier.crawl_log import CrawlClock
from spiders.national import NationalSpider
from spiders.scrapy_ext.crawler import DownloadOptions, WorkerCrawler
from spiders.seeds import passwords
from spiders.worker.dispatcher import RequestDispatcher
from spiders.worker.options import RunOptions
from spiders.worker.visits import CrawlVisits
from spiders.worker.worker import CrawlWorker

#: The environment variable that gives a process started by `--workers` its parent's id.
PARENT = "ARCHIVER_PARENT"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_worker(
    storage: Storage,
    settings: Settings,
    scrapy_settings: ScrapySettings,
    crawl: Crawl,
    run: CrawlRun,
    options: RunOptions,
    child_commands: Sequence[list[str]] = (),
) -> CrawlState:
    """Returns the state in which this process leaves the crawl. Others may still be running."""
    ending = CrawlState.COMPLETE if run.closed else CrawlState.INTERRUPTED
    secrets = passwords.serialize(options.credentials)
    clock = CrawlClock(settings.crawl.simulated_date)
    try:
        with _stopped_by_signals(options), _children(() if run.closed else child_commands, secrets):
            if not run.closed:
                worker = _work(storage, settings, scrapy_settings, crawl, run, options)
                ending = worker.ending or CrawlState.INTERRUPTED
    except BaseException:
        with suppress(ArchiverError, OSError):
            _record_ending(storage, clock, crawl, ending)
        raise
    return _record_ending(storage, clock, crawl, ending)


def run_alone(
    storage: Storage,
    settings: Settings,
    scrapy_settings: ScrapySettings,
    crawl: Crawl,
    run: CrawlRun,
    options: RunOptions,
) -> CrawlWorker:
    """For a run that adds to a crawl and leaves its state as it is. Returns the ended worker."""
    with _stopped_by_signals(options):
        return _work(storage, settings, scrapy_settings, crawl, run, options)


def _work(
    storage: Storage,
    settings: Settings,
    scrapy_settings: ScrapySettings,
    crawl: Crawl,
    run: CrawlRun,
    options: RunOptions,
) -> CrawlWorker:
    while True:
        worker = CrawlWorker(storage, settings, crawl, run, options)
        try:
            with worker.joined(), _rare_collections():
                uvloop.run(_run_engine(worker, settings, scrapy_settings))
        except LeaseLost as error:
            options.say(f"{error} It starts afresh, and nothing is lost.")
        else:
            return worker


async def _run_engine(
    worker: CrawlWorker, settings: Settings, scrapy_settings: ScrapySettings
) -> None:
    parser, spool = worker.memory.parser, worker.spool
    dispatcher = RequestDispatcher(worker, settings.crawl)
    visits = CrawlVisits(worker, settings.crawl, dispatcher.wake)
    await visits.check_browser()
    download = DownloadOptions(
        settings,
        spool.scratch,
        worker.sites.table,
        worker.sites.logins,
        parser.longest_body,
        visits,
    )
    crawler = WorkerCrawler(NationalSpider, scrapy_settings, dispatcher, spool, download)
    await AsyncCrawlerRunner(scrapy_settings).crawl(crawler, parser, worker.memory.visit_parser)
    if worker.error:
        raise worker.error


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Collect garbage less often: existing objects last, and few new ones have cycles."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


@contextmanager
def _stopped_by_signals(options: RunOptions) -> Iterator[None]:
    """The first Ctrl-C stops the worker cleanly. A second one ends the process at once."""
    received: list[int] = []
    parent = int(os.environ.get(PARENT, 0))

    def stop(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)

    # Under nohup a hang-up is to be ignored.
    handled = [
        n for n in _STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, stop) for number in handled}
    options.must_stop = lambda: bool(received) or (parent != 0 and os.getppid() != parent)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _children(commands: Sequence[list[str]], secrets: bytes) -> Iterator[None]:
    """Run more workers. Each reads `secrets` from its standard input, so no file holds them."""
    environment = {**os.environ, PARENT: str(os.getpid())}
    # In groups of their own, so that Ctrl-C reaches them only through this process.
    processes = [
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, process_group=0)
        for command in commands
    ]
    try:
        for process in processes:
            assert process.stdin
            with suppress(BrokenPipeError), process.stdin as pipe:
                pipe.write(secrets)
        yield
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()


def _record_ending(
    storage: Storage, clock: CrawlClock, crawl: Crawl, ending: CrawlState
) -> CrawlState:
    """The last worker to leave records the crawl's state."""
    with storage.catalog.read() as connection:
        run = runs.find(connection, crawl.uid)
        assert run
        has_other_workers = bool(runs.progress_of(connection, run).workers)
        # Read again, since it may have been renamed.
        crawl = next(each for each in crawls.every(connection) if each.uid == crawl.uid)
    crawl = exclusions.recorded(crawl, run.config.exclusions)
    state = CrawlState.COMPLETE if run.closed else ending
    if crawl.state is not CrawlState.COMPLETE and (run.closed or not has_other_workers):
        now = timestamp_at(clock())
        finished = None if state is CrawlState.INTERRUPTED else max(now, crawl.started)
        _save(storage, dataclasses.replace(crawl, state=state, finished=finished))
    has_rows = run.closed
    while has_rows:
        with storage.catalog.write() as connection:
            has_rows = frontier.clear_some(connection, run.id)
    return state


def _save(storage: Storage, crawl: Crawl) -> None:
    try:
        storage.save_crawl(crawl)
    except Unavailable:
        with storage.catalog.write() as connection:
            crawls.save(
                connection, dataclasses.replace(crawl, state=CrawlState.INTERRUPTED, finished=None)
            )
        raise
