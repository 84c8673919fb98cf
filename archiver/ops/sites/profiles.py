"""What holds for each site: its table in archive.toml together with its record in the store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archiver.errors import ArchiverError, UsageError
from archiver.model.logins import Login, LoginKind
from archiver.ops.sites.cookie_files import read_cookies
from archiver.ops.sites.login_input import checked_login
from archiver.settings import Settings
from archiver.settings.sites import INHERITED_KEYS, SiteSettings, SiteTable, sites_above
from archiver.storage.login_key import LoginKey
from archiver.storage.sites import SITES, SiteRecord, site_records
from archiver.storage.storage import Storage
from archiver.urls import site as host_of
from archiver.userfiles.text import read_bytes

_NOT_CONFIGURED = SiteSettings.model_construct()


@dataclass(frozen=True, slots=True)
class SiteProfile:
    """One site's settings and login. Where both have a value, that of archive.toml holds."""

    record: SiteRecord
    configured: SiteSettings

    @property
    def site(self) -> str:
        return self.record.site

    @property
    def values(self) -> dict[str, Any]:
        """The settings in force, which hold no secret."""
        if unknown := self.record.values.keys() - set(INHERITED_KEYS):
            raise UsageError(
                f"The site {self.site} has the setting {min(unknown)}, which this archiver does "
                "not know. Upgrade archiver."
            )
        return self.record.values | self.configured.open_values()

    @property
    def is_empty(self) -> bool:
        return not (self.values or self.login_kind)

    @property
    def reason(self) -> str:
        changes = self.record.changes
        return changes[-1].reason if changes else self.configured.reason

    @property
    def agreed_by(self) -> str:
        changes = self.record.changes
        return changes[-1].agreed_by if changes else self.configured.agreed_by

    @property
    def login_kind(self) -> LoginKind | None:
        if not (given := self.configured).has_login:
            return self.record.login.kind if self.record.login else None
        if given.username:
            return LoginKind.FORM if given.form_url else LoginKind.BASIC
        return LoginKind.COOKIES if given.cookies else LoginKind.HEADERS

    @property
    def is_public(self) -> bool:
        """Whether the public may see what is captured with its login."""
        if self.configured.has_login:
            return self.configured.public
        return bool(self.record.login and self.record.login.is_public)

    @property
    def problem(self) -> str | None:
        """What went wrong when its login was last used."""
        return self.record.check.problem if self.login_kind and self.record.check else None

    def login(self, root: Path) -> Login:
        """Read its secrets. Raises if this machine lacks the key, the variable or the file."""
        if not (given := self.configured).has_login:
            assert self.record.login
            return LoginKey(root).decrypt(self.site, self.record.login.encrypted)
        password = os.environ.get(given.password_env, "") if given.password_env else ""
        if given.password_env and not password:
            raise UsageError(
                f"The variable {given.password_env} is not set. Put the password in it."
            )
        path = root / Path(given.cookies).expanduser() if given.cookies else None
        login = Login(
            username=given.username or "",
            password=password,
            form_url=given.form_url,
            headers=tuple(given.secret_headers.items()),
            cookies=read_cookies(str(path), read_bytes(path), self.site) if path else (),
            allow_http=given.allow_http,
            signed_out_text=given.signed_out_text,
            is_public=given.public,
        )
        return checked_login(self.site, login)


def site_profile(storage: Storage, settings: Settings, site: str) -> SiteProfile:
    return _profile(settings, site, SITES.get(storage, site))


def site_profiles(storage: Storage, settings: Settings) -> dict[str, SiteProfile]:
    """Every site that has settings or a login, in order of name."""
    records = site_records(storage)
    names = sorted(records.keys() | settings.sites.keys())
    profiles = (_profile(settings, name, records.get(name)) for name in names)
    return {profile.site: profile for profile in profiles if not profile.is_empty}


def login_profile(profiles: Mapping[str, SiteProfile], host: str) -> SiteProfile | None:
    """The nearest site that has a login for this host."""
    above = filter(None, map(profiles.get, sites_above(host)))
    return next((profile for profile in above if profile.login_kind), None)


def has_login(storage: Storage, settings: Settings, url: str) -> bool:
    return any(site_profile(storage, settings, x).login_kind for x in sites_above(host_of(url)))


def require_logins(storage: Storage, settings: Settings, seeds: Sequence[str]) -> None:
    """Raise if every seed has a login that cannot be read here. Other crawls go on without it."""
    profiles, errors = site_profiles(storage, settings), []
    for host in dict.fromkeys(map(host_of, seeds)):
        if (profile := login_profile(profiles, host)) is None:
            return
        try:
            profile.login(storage.root)
        except ArchiverError as error:
            errors.append(f"The login for {profile.site} cannot be read. {error}")
        else:
            return
    if errors:
        raise UsageError("\n".join(dict.fromkeys(errors)))


def site_table(settings: Settings, profiles: Mapping[str, SiteProfile]) -> SiteTable:
    found = {name: values for name, each in profiles.items() if (values := each.values)}
    return SiteTable(settings.crawl, found)


def _profile(settings: Settings, site: str, record: SiteRecord | None) -> SiteProfile:
    return SiteProfile(record or SiteRecord(site=site), settings.sites.get(site, _NOT_CONFIGURED))
