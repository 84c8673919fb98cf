"""A worker's settings and logins for single sites, which follow a curator's changes."""

import time
from typing import Any

from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, CrawlKind
from archiver.model.progress import CrawlConfig
from archiver.ops.sites.profiles import SiteProfile, site_profile, site_profiles
from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from archiver.storage.storage import Storage
from spiders.logins.crawl_logins import CrawlLogins
from spiders.worker.options import RunOptions

_RETRY_SECONDS = 60


class CrawlSites:
    """Reads every site's settings at the start, and later those that the crawl's config names."""

    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        crawl: Crawl,
        config: CrawlConfig,
        options: RunOptions,
    ) -> None:
        self._storage, self._settings, self._crawl = storage, settings, crawl
        self._options = options
        self._changes_read, self._next_try = len(config.changed_sites), 0.0
        self._profiles = site_profiles(storage, settings)
        found = {name: self._values(profile) for name, profile in self._profiles.items()}
        self.table = SiteTable(settings.crawl, {name: v for name, v in found.items() if v})
        self.logins = CrawlLogins(storage, crawl, options.credentials, options.say_once)
        for profile in self._profiles.values():
            self._use_login(profile)

    def follow(self, config: CrawlConfig) -> bool:
        """Returns whether any site has changed."""
        names = config.changed_sites[self._changes_read :]
        if not names or time.monotonic() < self._next_try:
            return False
        try:
            for name in dict.fromkeys(names):
                self._change(site_profile(self._storage, self._settings, name))
        except ArchiverError as error:
            self._next_try = time.monotonic() + _RETRY_SECONDS
            self._options.say_once(f"{error}\nThe crawl goes on with its earlier site settings.")
        else:
            self._changes_read += len(names)
        return True

    @property
    def robots_exceptions(self) -> str | None:
        """For warcinfo: the sites that have a robots policy of their own."""
        sites = self.table.sites.items()
        return ", ".join(f"{name} {v['robots']}" for name, v in sites if "robots" in v) or None

    def _change(self, profile: SiteProfile) -> None:
        old = self._profiles.get(profile.site)
        self.table.change(profile.site, self._values(profile))
        if old is None or old.record.login != profile.record.login:
            self._use_login(profile)
        self._profiles[profile.site] = profile

    def _use_login(self, profile: SiteProfile) -> None:
        """A saved page is public, and anyone may have chosen its URL."""
        if self._crawl.kind is not CrawlKind.SAVE:
            self.logins.change(profile)

    def _values(self, profile: SiteProfile) -> dict[str, Any]:
        values = profile.values
        if self._crawl.kind is CrawlKind.REFRESH:
            # Its depth is refresh.max_depth, or it would grow into a whole crawl.
            values.pop("max_depth", None)
        return values
