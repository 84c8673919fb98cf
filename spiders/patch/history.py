"""What a crawl and its patches did with each URL."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from archiver.access.view import CaptureView
from archiver.catalog import fetches, runs
from archiver.model.capture import ScopeReason, Selection
from archiver.model.collection import CuratedSeed, SeedScope
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import (
    CUT_SHORT,
    PASSING_STATUSES,
    FetchOutcome,
    LogEntry,
)
from archiver.model.rules import UNRESTRICTED
from archiver.storage import collections
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, registered_domain, site, surt_key
from spiders.fetch.guard import names_private_address
from spiders.frontier.plan import endpoint_of
from spiders.scope.claims import WIDER_SCOPES, ScopeClaim
from spiders.scope.rules import path_of, same_site
from spiders.worker.retry_rounds import TEMPORARY_FAILURES


class CrawlHistory:
    """The logs and captures of a crawl together with those of its patches."""

    def __init__(self, storage: Storage, crawls: Sequence[Crawl]) -> None:
        """`crawls` are the crawl and then its patches."""
        self.crawl, self._crawls = crawls[0], crawls
        self._catalog, self._view = storage.catalog, CaptureView(storage, UNRESTRICTED)
        self._seeds: dict[str, list[CuratedSeed]] = {}
        for collection in collections.every(storage):
            for seed in collection.seeds if collection.series == self.crawl.series else ():
                self._seeds.setdefault(registered_domain(site(seed.url)), []).append(seed)

    def wider_claim(self, url: str) -> ScopeClaim:
        """In a collection's crawl, the scopes of the seeds that take in a URL."""
        claims = ScopeClaim.NONE
        for seed in self._seeds.get(registered_domain(site(url)), ()):
            folder = path_of(seed.url).rpartition("/")[0] if seed.scope is SeedScope.FOLDER else ""
            is_within = same_site(seed.url, url) and path_of(url).startswith(f"{folder}/")
            if is_within or seed.scope is SeedScope.DOMAIN:
                claims |= WIDER_SCOPES[seed.scope]
        return claims

    def entries(self, url: str) -> list[LogEntry]:
        """All that was logged for any spelling of a URL, oldest first."""
        uids = {crawl.uid for crawl in self._crawls}
        with self._catalog.read() as connection:
            logged = fetches.of_key(connection, surt_key(url))
        return [entry for uid, entry in logged if uid in uids]

    def has_capture(self, url: str) -> bool:
        """Whether there is a capture that another try would not improve."""
        names = {crawl.name for crawl in self._crawls}
        selection = Selection(keys=(KeyRange.exactly(surt_key(url)),), since=self.crawl.started)
        with closing(self._view.captures(selection)) as captures:
            return any(
                capture.crawl in names
                and capture.status not in PASSING_STATUSES
                and capture.truncated in (None, "length")
                and not capture.is_self_redirect
                for capture in captures
            )

    def failures(self) -> Iterator[LogEntry]:
        """The URLs that were given up for a cause that may have passed, and never got since."""
        with self._catalog.read() as connection:
            given_up = {
                entry.url: entry
                for crawl in self._crawls
                for entry in fetches.given_up(connection, crawl.uid, TEMPORARY_FAILURES, 0)
            }
        for url, entry in given_up.items():
            # A robots.txt is requested again when a page needs it.
            if not url.endswith("/robots.txt") and not self._is_settled(url):
                yield entry

    def private_seeds(self, urls: Iterator[str]) -> set[str]:
        """The private addresses among these that the operator gave as the crawl's seeds."""
        with self._catalog.read() as connection:
            run = runs.find(connection, self.crawl.uid)
        if run:
            return set(run.config.private_seeds)
        # A rebuilt catalog has no config, but the log still shows which sites were seeds.
        return {
            endpoint_of(url)
            for url in filter(names_private_address, urls)
            if any(entry.reason == ScopeReason.SEED for entry in self._of_endpoint(url))
        }

    def password_seeds(self) -> tuple[str, ...]:
        with self._catalog.read() as connection:
            run = runs.find(connection, self.crawl.uid)
        return run.config.password_seeds if run else ()

    def _of_endpoint(self, url: str) -> list[LogEntry]:
        return self.entries(url[: url.find("/", 8) + 1]) + self.entries(url)

    def _is_settled(self, url: str) -> bool:
        """Whether it has had a proper answer, or its last try ended in a way that will not pass."""
        entries = self.entries(url)
        if any(_is_answer(each) and (each.url == url or each.status == 200) for each in entries):
            return True
        last = next(entry for entry in reversed(entries) if entry.url == url)
        return not (last.status or last.reason in TEMPORARY_FAILURES)


def _is_answer(entry: LogEntry) -> bool:
    return (
        entry.status is not None
        and entry.outcome is not FetchOutcome.FAILED
        and entry.status not in PASSING_STATUSES
        and CUT_SHORT not in (entry.notes or "")
    )
