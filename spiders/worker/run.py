"""Working on a crawl until it ends or is stopped, alone or with other local processes."""

import dataclasses
import gc
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import uvloop
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings as ScrapySettings

from archiver.archive import Archive
from archiver.catalog import crawls, frontier, runs
from archiver.catalog.runs import CrawlRun
from archiver.catalog.workers import LeaseLost
from archiver.errors import ArchiverError, Unavailable
from archiver.model.crawl import Crawl, CrawlState
from archiver.warc.writer import timestamp_at
from spiders.frontier.crawl_log import CrawlClock
from spiders.national import NationalSpider
from spiders.seeds import passwords
from spiders.worker import exclusions
from spiders.worker.worker import CrawlWorker, RunOptions

#: Tells a process that `--workers` started whose helper it is.
PARENT = "ARCHIVER_PARENT"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def work(
    archive: Archive,
    crawl: Crawl,
    run: CrawlRun,
    terms: RunOptions,
    *,
    helpers: int = 0,
    scrapy_settings: ScrapySettings | None = None,
) -> CrawlState:
    """Gives the state in which this process leaves the crawl. Others may still be at work."""
    ending = CrawlState.COMPLETE if run.closed else CrawlState.INTERRUPTED
    secrets = passwords.serialize(terms.credentials)
    try:
        with (
            _stopped_by_signals(terms),
            _helped(archive, crawl, 0 if run.closed else helpers, secrets),
        ):
            if not run.closed:
                ending = _work(archive, crawl, run, terms, scrapy_settings or _scrapy_settings())
    except BaseException:
        with suppress(ArchiverError, OSError):
            _conclude(archive, crawl, ending)
        raise
    return _conclude(archive, crawl, ending)


def _work(
    archive: Archive, crawl: Crawl, run: CrawlRun, terms: RunOptions, settings: ScrapySettings
) -> CrawlState:
    while True:
        worker = CrawlWorker(archive, crawl, run, terms)
        try:
            with worker.taking_part(), _rare_collections():
                uvloop.run(_crawl(worker, settings))
        except LeaseLost as error:
            terms.say(f"{error} It starts afresh, and nothing is lost.")
        else:
            return worker.ending or CrawlState.INTERRUPTED


async def _crawl(worker: CrawlWorker, settings: ScrapySettings) -> None:
    runner = AsyncCrawlerRunner(settings)
    crawler = runner.create_crawler(NationalSpider)
    await runner.crawl(crawler, worker)
    assert isinstance(crawler.spider, NationalSpider)
    if crawler.spider.error:
        raise crawler.spider.error


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Most of what is alive now stays to the end, and little of what follows has cycles."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _scrapy_settings() -> ScrapySettings:
    settings = ScrapySettings()
    settings.setmodule("spiders.settings", priority="project")
    return settings


@contextmanager
def _stopped_by_signals(terms: RunOptions) -> Iterator[None]:
    """The first Ctrl-C ends the work in good order. A second one ends the process at once."""
    received: list[int] = []
    parent = int(os.environ.get(PARENT, 0))

    def stop(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)

    # Under nohup a hang-up is to be ignored.
    heeded = [
        n for n in _STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, stop) for number in heeded}
    terms.must_stop = lambda: bool(received) or (parent != 0 and os.getppid() != parent)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _helped(archive: Archive, crawl: Crawl, count: int, secrets: bytes) -> Iterator[None]:
    """Run more workers. Each reads `secrets` from its standard input, which no file holds."""
    command = archive.command("crawl", f"--crawl={crawl.name}", "--no-index")
    environment = {**os.environ, PARENT: str(os.getpid())}
    # In groups of their own, so that Ctrl-C reaches them only through this process.
    processes = [
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, process_group=0)
        for _ in range(count)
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


def _conclude(archive: Archive, crawl: Crawl, ending: CrawlState) -> CrawlState:
    """The last to leave records the crawl's state."""
    with archive.storage.catalog.read() as connection:
        run = runs.find(connection, crawl.uid)
        assert run
        has_company = bool(runs.progress_of(connection, run).workers)
        # Read again, since it may have been renamed.
        crawl = next(each for each in crawls.every(connection) if each.uid == crawl.uid)
    crawl = exclusions.recorded(crawl, run.config.exclusions)
    state = CrawlState.COMPLETE if run.closed else ending
    if crawl.state is not CrawlState.COMPLETE and (run.closed or not has_company):
        now = timestamp_at(CrawlClock(archive.settings.crawl.simulated_date)())
        finished = None if state is CrawlState.INTERRUPTED else max(now, crawl.started)
        _save(archive, dataclasses.replace(crawl, state=state, finished=finished))
    is_left = run.closed
    while is_left:
        with archive.storage.catalog.write() as connection:
            is_left = frontier.clear_some(connection, run.id)
    return state


def _save(archive: Archive, crawl: Crawl) -> None:
    try:
        archive.storage.save_crawl(crawl)
    except Unavailable:
        with archive.storage.catalog.write() as connection:
            crawls.save(
                connection, dataclasses.replace(crawl, state=CrawlState.INTERRUPTED, finished=None)
            )
        raise
