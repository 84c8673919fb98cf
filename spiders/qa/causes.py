"""Deciding whether a request that failed in replay is a loss, and why."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from archiver.access.view import CaptureView, LookupPurpose
from archiver.errors import ArchiverError, NotArchived
from archiver.model.crawl_log import PASSING_STATUSES, FetchFailure, Refusal
from archiver.model.progress import Exclusion
from archiver.model.qa import MissingCause
from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from archiver.urls import site
from spiders.patch.history import CrawlHistory
from spiders.qa.viewer import FailedRequest
from spiders.robots.rules import RobotsRules, robots_url, rules_from
from spiders.scope.excluded import ExcludedUrls

_BY_LOGGED_REASON: dict[str, MissingCause] = {
    Refusal.ROBOTS: MissingCause.ROBOTS,
    FetchFailure.NO_SUCH_HOST: MissingCause.BROKEN_LIVE,
    **dict.fromkeys(
        (
            Refusal.ERASED,
            Refusal.BLOCKED,
            *(Refusal.EXCLUDED, Refusal.LOGOUT, Refusal.MEDIA_TYPE, Refusal.DROPPED),
            *(failure for failure in FetchFailure if failure.is_refusal),
        ),
        MissingCause.EXCLUDED,
    ),
}


class CauseFinder:
    """Finds the cause of a failed request in the crawl's log, its rules and the archive."""

    def __init__(
        self,
        view: CaptureView,
        history: CrawlHistory,
        settings: Settings,
        sites: SiteTable,
        exclusions: Iterable[Exclusion],
    ) -> None:
        self._view, self._history, self._sites = view, history, sites
        self._excluded = ExcludedUrls(settings.scope.exclude, exclusions)
        self._robots = lru_cache(maxsize=256)(self._archived_robots)

    def cause(self, request: FailedRequest, timestamp: str) -> MissingCause:
        status = request.status or 0
        if request.is_archived:
            if status < 500 and status not in PASSING_STATUSES:
                return MissingCause.BROKEN_LIVE
            return self._kept_out(request.url) or MissingCause.SERVER_ERROR
        if status >= 500:
            return MissingCause.UNREADABLE
        if request.status is None:
            with suppress(NotArchived):
                found = self._view.nearest(request.url, timestamp, purpose=LookupPurpose.EMBED)
                is_error = (found.status or 200) >= 400
                return MissingCause.BROKEN_LIVE if is_error else MissingCause.NOT_REWRITTEN
        return self._kept_out(request.url) or MissingCause.NOT_ARCHIVED

    def _kept_out(self, url: str) -> MissingCause | None:
        entries = self._history.entries(url)
        if entries and (logged := _BY_LOGGED_REASON.get(entries[-1].reason)):
            return logged
        # A crawl with no browser never saw the URL, but the same rules would have refused it.
        if self._excluded.by_address(url) or self._excluded.by_pattern(url):
            return MissingCause.EXCLUDED
        if (own := self._sites.find(site(url))) and own.excludes(url):
            return MissingCause.EXCLUDED
        is_obeyed = self._sites.crawl(site(url)).robots == "obey"
        rules = self._robots(robots_url(url)) if is_obeyed else None
        return MissingCause.ROBOTS if rules and not rules.allows(url) else None

    def _archived_robots(self, url: str) -> RobotsRules | None:
        with suppress(ArchiverError), self._view.open(self._view.nearest(url)) as response:
            body = b"".join(response.body())
            return rules_from(response.head.status, body, self._sites.crawl(site(url)).robots_token)
        return None
