"""Changes to a site's settings and login. Each keeps its reason, and reaches running crawls."""

import difflib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from archiver.catalog import crawls, runs
from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.crawl import CrawlState
from archiver.model.logins import Login
from archiver.ops.sites.login_input import checked_login
from archiver.settings import Settings
from archiver.settings.sites import INHERITED_KEYS, SiteSettings
from archiver.storage.login_key import LoginKey
from archiver.storage.sites import (
    SITES,
    LoginCheck,
    SiteChange,
    SiteRecord,
    StoredLogin,
    site_records,
)
from archiver.storage.storage import Storage
from archiver.translation import _


@dataclass(frozen=True, slots=True)
class SiteEditor:
    """Makes one person's changes to one site."""

    storage: Storage
    settings: Settings
    site: str
    author: str
    reason: str
    agreed_by: str = ""

    def set(self, values: Mapping[str, Any]) -> None:
        """Change these settings. None removes one."""
        checked = _checked({key: value for key, value in values.items() if value is not None})
        if self._configured and (fixed := checked.keys() & self._configured.open_values().keys()):
            raise UsageError(
                _("archive.toml sets %(key)s for this site. Change it there.", key=min(fixed))
            )
        _check_keys(values)

        def change(record: SiteRecord) -> SiteRecord:
            kept = {key: value for key, value in record.values.items() if key not in values}
            return replace(record, values=kept | checked)

        self._save(change)

    def record_login(self, login: Login) -> None:
        """Encrypt and store it, in place of any earlier one."""
        self._check_reason()
        self._refuse_configured_login()
        login, key = checked_login(self.site, login), LoginKey(self.storage.root)
        if login.cookies and all(c.expires and c.expires < time.time() for c in login.cookies):
            raise UsageError(_("All those cookies have expired. Sign in and export them again."))
        records = site_records(self.storage)
        if other := next((r for r in records.values() if r.login and r.site != self.site), None):
            # With a second key, no machine could read all the logins.
            assert other.login
            key.decrypt(other.site, other.login.encrypted)
        elif not key.exists:
            key.create()
        stored = StoredLogin(
            encrypted=key.encrypt(self.site, login),
            kind=login.kind,
            form_url=login.form_url,
            signed_out_text=login.signed_out_text,
            allow_http=login.allow_http,
            is_public=login.is_public,
            recorded=dates.now(),
        )
        self._save(lambda record: replace(record, login=stored, check=None))

    def remove(self, *, only_login: bool = False) -> None:
        """Remove the login, and the settings too. The list of changes stays."""
        self._refuse_configured_login()

        def change(record: SiteRecord) -> SiteRecord:
            if not (record.login or (record.values and not only_login)):
                raise NotArchived(
                    _("The store has nothing to remove for %(site)s.", site=self.site)
                )
            return replace(
                record, values=record.values if only_login else {}, login=None, check=None
            )

        self._save(change)

    @property
    def _configured(self) -> SiteSettings | None:
        return self.settings.sites.get(self.site)

    def _refuse_configured_login(self) -> None:
        if self._configured and self._configured.has_login:
            raise UsageError(_("archive.toml gives this site's login. Change it there."))

    def _check_reason(self) -> None:
        if not self.reason.strip():
            raise UsageError(_("Give the reason for this change."))

    def _save(self, change: Callable[[SiteRecord], SiteRecord]) -> None:
        self._check_reason()

        def with_history(stored: SiteRecord | None) -> SiteRecord:
            old = stored or SiteRecord(site=self.site)
            new = change(old)
            keys = sorted(old.values.keys() | new.values.keys())
            values = {k: new.values.get(k) for k in keys if old.values.get(k) != new.values.get(k)}
            if new.login != old.login:
                values["login"] = new.login.kind.value if new.login else None
            entry = SiteChange(
                time=dates.now(),
                author=self.author,
                reason=self.reason.strip(),
                agreed_by=self.agreed_by.strip(),
                values=values,
            )
            return replace(new, changes=(*old.changes, entry))

        SITES.update(self.storage, self.site, with_history)
        _tell_crawls(self.storage, self.site)


def record_check(storage: Storage, site: str, problem: str | None) -> None:
    """Note how the site's login fared just now."""
    check = LoginCheck(time=dates.now(), problem=problem)
    SITES.update(storage, site, lambda old: replace(old or SiteRecord(site=site), check=check))


def _check_keys(values: Mapping[str, Any]) -> None:
    for key in values.keys() - set(INHERITED_KEYS):
        near = difflib.get_close_matches(key, INHERITED_KEYS, 1)
        hint = f"Did you mean {near[0]}?" if near else f"These are: {', '.join(INHERITED_KEYS)}."
        raise UsageError(f"{key} is not a setting that can be stored for a site. {hint}")


def _checked(values: dict[str, Any]) -> dict[str, Any]:
    _check_keys(values)
    try:
        settings = SiteSettings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise UsageError(
            _("The value of %(key)s is wrong: %(cause)s.", key=problem["loc"][0], cause=cause)
        ) from None
    if settings.secret_headers:
        raise UsageError(
            _(
                "The header %(name)s may be a secret. Record it as a login.",
                name=min(settings.secret_headers),
            )
        )
    return settings.open_values()


def _tell_crawls(storage: Storage, site: str) -> None:
    """Workers watch their crawl's config, and so need not poll the store."""
    with storage.catalog.write() as connection:
        for crawl in crawls.every(connection):
            if crawl.state is not CrawlState.COMPLETE:
                runs.edit_config(
                    connection,
                    crawl.uid,
                    lambda old: replace(old, changed_sites=(*old.changed_sites, site)),
                )
