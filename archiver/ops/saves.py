"""Asking for a page to be saved. Nothing here fetches, so the public server may use it."""

import secrets
import time

import sqlalchemy as sa

from archiver.access.rulebook import Rulebook
from archiver.access.save_rules import SaveRules
from archiver.catalog import locks, saves
from archiver.errors import ArchiverError, UsageError
from archiver.model.crawl_log import Refusal
from archiver.model.nomination import MAX_URL
from archiver.model.save import Save, SaveState
from archiver.model.userinfo import mask_passwords
from archiver.settings import Settings
from archiver.storage import erasures, nominations
from archiver.storage.storage import Storage
from archiver.urls import registered_domain, site, typed_url, typed_url_with_userinfo

#: The limits on visitors.
MAX_WAITING, PER_SITE_HOUR = 100, 30
#: For so many seconds, a visitor who asks for the same URL is shown the earlier save.
SAME_SAVE = 300
KEPT_DAYS = 7


class SaveRefused(ArchiverError):
    """The URL may not be saved."""


class SaveQueueFull(ArchiverError):
    """No visitor's request is taken until some have been carried out."""


class SiteSavedTooOften(ArchiverError):
    """Visitors have used this hour's saves of one site."""


class SaveQueue:
    """Checks requests, and records them in the catalog for `archiver save` to carry out."""

    def __init__(self, storage: Storage, settings: Settings) -> None:
        self._storage, self._settings, self._catalog = storage, settings, storage.catalog
        self._rulebook = Rulebook(storage.catalog, storage.writable_stores)

    def rules(self) -> SaveRules:
        return SaveRules(self._settings, self._rulebook.rules(), erasures.every(self._storage))

    def checked_url(self, typed: str, *, by_visitor: bool = False) -> str:
        """The URL as a save has it. Raises if it may not be saved."""
        url = nominations.public_url(typed) if by_visitor else _staff_url(typed)
        if reason := self.rules().refusal(typed_url(url), by_visitor=by_visitor):
            how = "was erased" if reason is Refusal.ERASED else "is blocked"
            listing = "erasures" if reason is Refusal.ERASED else "rules"
            raise SaveRefused(f"{url} {how}, so it is not saved. To see why: archiver {listing}")
        return url

    def add(self, typed: str, *, by_visitor: bool) -> Save:
        url, now = self.checked_url(typed, by_visitor=by_visitor), int(time.time())
        new = Save(
            id=secrets.token_hex(12),
            url=url,
            site=registered_domain(site(typed_url(url))),
            by_visitor=by_visitor,
            state=SaveState.QUEUED,
            requested=now,
            updated=now,
        )
        # Tried first without the catalog's write lock, which crawls need.
        with self._catalog.read() as connection:
            if earlier := _within_limits(connection, new):
                return earlier
        with self._catalog.write() as connection:
            locks.lock_for_transaction(connection, locks.SAVES)
            if earlier := _within_limits(connection, new):
                return earlier
            saves.delete_older(connection, now - KEPT_DAYS * 86_400)
            saves.add(connection, new)
        return new

    def find(self, save_id: str) -> Save | None:
        if not (save_id.isascii() and save_id.isalnum()):
            return None
        with self._catalog.read() as connection:
            return saves.get(connection, save_id)

    def ahead_of(self, save: Save) -> int:
        """How many visitors' requests wait before this one."""
        with self._catalog.read() as connection:
            ids = [s.id for s in saves.in_state(connection, SaveState.QUEUED) if s.by_visitor]
        return ids.index(save.id) if save.id in ids else 0

    def latest(self, limit: int) -> list[Save]:
        with self._catalog.read() as connection:
            return saves.latest(connection, limit)


def _staff_url(typed: str) -> str:
    typed = typed.strip()
    if len(typed) > MAX_URL or len(typed.split()) != 1:
        raise UsageError(
            f"Give one address of at most {MAX_URL:,} characters, like https://example.pt/page."
        )
    try:
        url = typed_url_with_userinfo(typed)
    except UsageError as error:
        raise UsageError(mask_passwords(str(error))) from None
    if url != typed_url(typed):
        raise UsageError(
            "A saved page is public, so a save never signs in. Leave out the name and password, "
            "or use: archiver crawl --scope page"
        )
    # Without a scheme, the crawler tries each.
    return url if typed.lower().startswith(("http:", "https:")) else url.removeprefix("http://")


def _within_limits(connection: sa.Connection, new: Save) -> Save | None:
    """The earlier save that stands for a visitor's request, if any. Raises beyond a limit."""
    if not new.by_visitor:
        return None
    active = saves.in_state(connection, SaveState.QUEUED, SaveState.FETCHING)
    waiting = [each for each in active if each.by_visitor]
    recent = [s for s in saves.of_site(connection, new.site, new.requested - 3600) if s.by_visitor]
    fresh = (s for s in recent if s.is_captured and s.updated > new.requested - SAME_SAVE)
    if same := next((each for each in (*waiting, *fresh) if each.url == new.url), None):
        return same
    if len(recent) >= PER_SITE_HOUR:
        raise SiteSavedTooOften(f"{new.site} was saved {PER_SITE_HOUR} times in the last hour.")
    if len(waiting) >= MAX_WAITING:
        raise SaveQueueFull(f"{MAX_WAITING} pages wait to be saved.")
    return None
