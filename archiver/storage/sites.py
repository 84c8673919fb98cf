"""The settings and logins that curators give to single sites, as the store keeps them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from archiver.model.logins import LoginKind
from archiver.storage.json_folder import JsonFolder
from archiver.storage.storage import Storage
from archiver.store import layout

_READERS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredLogin:
    """An encrypted `Login`, with what staff may see of it."""

    encrypted: str = field(repr=False)
    kind: LoginKind
    form_url: str | None = None
    signed_out_text: str = ""
    allow_http: bool | None = None
    is_public: bool = False
    recorded: str


@dataclass(frozen=True, slots=True, kw_only=True)
class LoginCheck:
    """How a site's login fared when it was last used."""

    time: str
    #: None if the site accepted it.
    problem: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteChange:
    """One change to a site's settings or login."""

    time: str
    author: str
    reason: str
    agreed_by: str = ""
    #: The new value of each setting that changed, None for one that was removed. The key `login`
    #: has the login's kind.
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteRecord:
    """What the store holds for one site."""

    site: str
    #: As in `[sites]` of archive.toml, without any secret.
    values: dict[str, Any] = field(default_factory=dict)
    login: StoredLogin | None = None
    #: Also for a login that archive.toml gives.
    check: LoginCheck | None = None
    #: Oldest first.
    changes: tuple[SiteChange, ...] = ()


SITES = JsonFolder(layout.SITES, SiteRecord)


def site_records(storage: Storage) -> dict[str, SiteRecord]:
    names = SITES.names(storage)
    with ThreadPoolExecutor(_READERS) as readers:
        found = readers.map(partial(SITES.get, storage), names)
        return {name: record for name, record in zip(names, found, strict=True) if record}
