"""The passwords in seeds: which ones a crawl needs, and how they reach its local workers.

A crawl's config lists the seeds that were given with a password, but never the password itself.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field
from urllib.parse import unquote, urlsplit

from archiver.errors import UsageError
from archiver.model.progress import CrawlConfig
from archiver.urls import key_ranges, surt_key, typed_url_with_userinfo

_MAX_SHOWN = 10


@dataclass(frozen=True, slots=True)
class SiteCredential:
    """A user name and password, not percent-encoded, for the site of `url`."""

    #: Normalized, without the user name and password.
    url: str
    username: str = field(repr=False)
    password: str = field(repr=False)


def credential_in(text: str, url: str) -> SiteCredential | None:
    """The `user:password@` in a seed as it was written. `url` is the normalized seed."""
    if "@" not in text:
        return None
    parts = urlsplit(typed_url_with_userinfo(text))
    if not (parts.username or parts.password):
        return None
    name, password = (
        unquote(part or "", errors="surrogateescape") for part in (parts.username, parts.password)
    )
    if (name, password) == ("USER", "PASSWORD"):
        raise UsageError(
            f"Replace USER and PASSWORD in {with_placeholder(url)} with the real ones."
        )
    return SiteCredential(url, name, password)


def on_other_sites(urls: Iterable[str], known: Iterable[str]) -> list[str]:
    """Those of `urls` whose scheme, host and port are not among those of `known`."""
    origins = {urlsplit(url)[:2] for url in known}
    return [url for url in urls if urlsplit(url)[:2] not in origins]


def require(
    crawl_name: str,
    config: CrawlConfig,
    given: Iterable[SiteCredential],
    has_login: Callable[[str], bool],
) -> None:
    """Raise `UsageError` if a password is missing: the site's pages would be lost as 401s."""
    excluded = [
        keys
        for each in config.exclusions
        if each.match
        for keys in key_ranges(each.text, each.match)
    ]
    missing = [
        url
        for url in on_other_sites(config.password_seeds, (each.url for each in given))
        if not (any(surt_key(url) in keys for keys in excluded) or has_login(url))
    ]
    if missing:
        shown = "".join(f"\n  {with_placeholder(url)}" for url in missing[:_MAX_SHOWN])
        more = f"\n  and {len(missing) - _MAX_SHOWN:,} more" if missing[_MAX_SHOWN:] else ""
        raise UsageError(
            f"The crawl {crawl_name!r} needs a password, and passwords are never stored. "
            f"Nothing is lost.\nTo go on, give these seeds again, exclude them, or record "
            f"their logins with `archiver sites login`:{shown}{more}"
        )


def with_placeholder(url: str) -> str:
    return url.replace("://", "://USER:PASSWORD@", 1)


def serialize(credentials: Iterable[SiteCredential]) -> bytes:
    return json.dumps([astuple(each) for each in credentials]).encode()


def deserialize(raw: bytes) -> tuple[SiteCredential, ...]:
    return tuple(SiteCredential(*values) for values in json.loads(raw or b"[]"))
