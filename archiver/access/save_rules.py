"""The URLs that a save must not fetch: its own, a redirect's target, or an embed."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from archiver.model import dates
from archiver.model.crawl_log import FetchFailure, Refusal
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.model.rules import AccessFilter, AccessRule, Restriction, Visitor
from archiver.settings import Settings
from archiver.urls import has_public_suffix, site, surt_key, without_www


class SaveRules:
    """Applies the blocks and erasures that were in force when it was made."""

    def __init__(
        self, settings: Settings, rules: Iterable[AccessRule], erasures: Iterable[Erasure]
    ) -> None:
        # An embargo or a reading room limits who sees a page, and not whether it is kept.
        blocks = (
            rule
            for rule in rules
            if rule.url and rule.restriction is Restriction.BLOCKED and rule.embargo_days is None
        )
        self._blocks = AccessFilter.of(blocks, Visitor())
        self._erased = ErasedUrls.barred_by(erasures)
        serve, console = settings.serve, settings.console
        own = serve.portal_url, serve.replay_url, console.url, console.replay_url
        self._own_hosts = {without_www(site(url)) for url in own if url}

    def refusal(self, url: str, *, by_visitor: bool) -> str | None:
        """The reason, as a crawl's log has it."""
        key, now, host = surt_key(url), dates.now(), site(url)
        if self._erased.covers(key, now):
            return Refusal.ERASED
        if self._blocks.hides(key, now, None):
            return Refusal.BLOCKED
        if by_visitor and without_www(host) in self._own_hosts:
            return Refusal.BLOCKED
        if by_visitor and not _may_be_public(host):
            return FetchFailure.PRIVATE_ADDRESS
        return None


def _may_be_public(host: str) -> bool:
    """A proxy resolves names, so the address guard cannot see where `intranet` leads."""
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_global
    return has_public_suffix(host) and not host.endswith(".arpa")
