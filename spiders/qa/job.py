"""A run of QA: checking each site's sample, and saving each result at once."""

import asyncio
import fcntl
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from archiver.access.view import CaptureView
from archiver.errors import ArchiverError, Damaged, Missing, NotArchived
from archiver.model import dates
from archiver.model.crawl import Crawl, with_patches
from archiver.model.qa import MissingCause, MissingResource, PageCheck, QaRun, SiteCheck
from archiver.model.rules import UNRESTRICTED
from archiver.ops.sites.profiles import site_profiles, site_table
from archiver.settings import Settings
from archiver.settings.command import ArchiveCommand
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from spiders.frontier import exclusions
from spiders.patch.history import CrawlHistory
from spiders.qa.causes import CauseFinder
from spiders.qa.sample import SampledPage, sample_pages
from spiders.qa.server import ReplayServer, replay_server
from spiders.qa.viewer import PAGE_SECONDS, PageViewer
from spiders.qa.words import CapturedWords

Samples = Mapping[str, Sequence[SampledPage]]


@dataclass(frozen=True, slots=True, kw_only=True)
class QaOptions:
    """How a run is carried out."""

    #: Called with each result, and the number of sites that are left.
    on_checked: Callable[[SiteCheck, int], None] = lambda check, left: None
    workers: int = 1
    #: No site is begun after it. By the monotonic clock.
    deadline: float = float("inf")
    page_seconds: float = PAGE_SECONDS


class QaJob:
    """Checks the sites of one crawl, together with its patches."""

    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        command: ArchiveCommand,
        crawl: Crawl,
        options: QaOptions,
    ) -> None:
        every = storage.crawls()
        self._crawls = with_patches(every, crawl)
        self._storage, self._settings, self._command = storage, settings, command
        self._options, self._view = options, CaptureView(storage, UNRESTRICTED)
        history, excluded = CrawlHistory(storage, self._crawls), exclusions.in_force(every)
        sites = site_table(settings, site_profiles(storage, settings))
        self._causes = CauseFinder(self._view, history, settings, sites, excluded)
        self._results = QaResults(storage.writable_stores(), self._crawls[0].uid)

    def check_crawl(self, size: int) -> QaRun:
        """Check every site, or the rest of them if the last run with this size was stopped."""
        samples = self._sample(size)
        with _only_one(self._storage.root, self._crawls[0]):
            run = self._results.run()
            if run is None or run.is_finished or run.sample != size:
                run = QaRun(id=secrets.token_hex(4), sample=size, sites=0)
            self._results.save_run(run := replace(run, sites=len(samples)))
            done = {check.site for check in self._results.sites() if check.run == run.id}
            left = {site: pages for site, pages in samples.items() if site not in done}
            if len(self._check(left, run.id)) == len(left):
                self._results.save_run(run := replace(run, is_finished=True))
        return run

    def check_sites(self, sites: Sequence[str], size: int) -> list[SiteCheck]:
        samples = self._sample(size, sites)
        if unknown := [site for site in sites if site not in samples]:
            raise NotArchived(f"The crawl {self._crawls[0].name!r} has no page of {unknown[0]}.")
        return self._check_apart(samples)

    def check_again(self, earlier: Sequence[SiteCheck]) -> list[SiteCheck]:
        return self._check_apart(
            {c.site: [SampledPage(page.url, page.timestamp) for page in c.pages] for c in earlier}
        )

    def _sample(self, size: int, sites: Sequence[str] = ()) -> Samples:
        samples = sample_pages(self._storage.catalog, self._crawls, size, set(sites))
        if not (samples or sites):
            raise NotArchived(f"The crawl {self._crawls[0].name!r} has no stored page to check.")
        return samples

    def _check_apart(self, samples: Samples) -> list[SiteCheck]:
        with _only_one(self._storage.root, self._crawls[0]):
            run = self._results.run()
            return self._check(samples, run.id if run else "")

    def _check(self, samples: Samples, run: str) -> list[SiteCheck]:
        queue, checks = iter(samples.items()), list[SiteCheck]()

        async def work(server: ReplayServer) -> None:
            sandbox, seconds = self._settings.crawl.browser_sandbox, self._options.page_seconds
            viewer = PageViewer(server, sandbox=sandbox, seconds=seconds)
            try:
                for site, pages in queue:
                    checks.append(await self._check_site(viewer, site, pages, run))
                    self._options.on_checked(checks[-1], len(samples) - len(checks))
                    if time.monotonic() > self._options.deadline:
                        return
            finally:
                await viewer.close()

        async def work_together(server: ReplayServer) -> None:
            workers = (work(server) for _ in range(self._options.workers))
            # Each closes its own browser before any error is raised.
            for error in filter(None, await asyncio.gather(*workers, return_exceptions=True)):
                raise error

        if samples:
            with replay_server(self._command) as server:
                asyncio.run(work_together(server))
        return checks

    async def _check_site(
        self, viewer: PageViewer, site: str, pages: Sequence[SampledPage], run: str
    ) -> SiteCheck:
        screenshots = dict([await self._check_page(viewer, page) for page in pages])
        check = SiteCheck(site=site, run=run, checked=dates.now(), pages=tuple(screenshots))
        # An outage of the store must not be recorded as the site's losses.
        self._view.check_store()
        self._results.save(check, screenshots[check.worst_page])
        return check

    async def _check_page(
        self, viewer: PageViewer, sampled: SampledPage
    ) -> tuple[PageCheck, bytes | None]:
        url, timestamp = sampled
        try:
            captured = CapturedWords.of(self._view, self._view.find(url, timestamp))
        except (Damaged, Missing, NotArchived) as error:
            lost = (MissingResource(url, MissingCause.UNREADABLE),)
            why = str(error).partition("\n")[0]
            return PageCheck(
                url=url, timestamp=timestamp, text_match=0, missing=lost, error=why
            ), None
        replayed = await viewer.replay(sampled)
        page = replayed.page
        check = PageCheck(
            url=url,
            timestamp=timestamp,
            text_match=round(captured.match(page.title, page.text, page.html), 3) if page else 0,
            rendered=captured.rendered,
            loaded=len(replayed.loaded),
            missing=tuple(
                MissingResource(each.url, self._causes.cause(each, timestamp), each.method)
                for _, each in sorted(replayed.failed.items())
            ),
            error=replayed.error,
        )
        return check, replayed.screenshot


@contextmanager
def _only_one(root: Path, crawl: Crawl) -> Iterator[None]:
    """Two runs would overwrite each other's results."""
    (root / "run").mkdir(exist_ok=True)
    with (root / "run" / f"qa-{crawl.uid}.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ArchiverError(
                f"QA of {crawl.name!r} is already running. Wait for it to end."
            ) from None
        yield
