"""The settings for one site, and the table that finds those of a host."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from archiver.errors import UsageError
from archiver.settings.crawling import CrawlSettings, Patterns
from archiver.urls import normalize, site, typed_url

#: The `[crawl]` settings that can differ by site.
CRAWL_KEYS = (
    *("min_delay", "delay_factor", "max_delay", "max_wait", "retries", "max_failures"),
    *("robots", "obey_rel_nofollow", "path_ascent", "user_agent"),
    *("max_pages_per_site", "max_embeds_per_site", "max_pages_per_domain", "max_sites_per_domain"),
    *("max_depth", "max_bytes", "timeout", "stall_timeout", "min_speed"),
    *("browser", "browser_timeout", "max_browser_pages_per_site"),
    *("max_url_length", "max_segment_repeats", "max_query_combinations", "max_barren_pages"),
)
#: What a site takes over from the sites above it. A login is never put together from several.
INHERITED_KEYS = (*CRAWL_KEYS, "exclude", "headers")
#: Headers that let nobody in. Any other is taken for a secret.
OPEN_HEADERS = frozenset(
    {"accept", "accept-language", "cache-control", "dnt", "from", "origin", "referer", "user-agent"}
)
#: The HTTP client relies on its own values for these.
_RESERVED_HEADERS = frozenset({
    "accept-encoding", "connection", "content-length", "expect", "host", "proxy-authorization",
    "range", "te", "transfer-encoding", "upgrade",
})  # fmt: skip
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HOST = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")


def site_name(text: str) -> str:
    """The host in what a user typed: a name, `*.name` or a URL."""
    url = normalize(typed_url(text.strip().removeprefix("*.").lstrip(".")))
    if not url or not _HOST.fullmatch(host := site(url)):
        raise UsageError("That is not the name of a site. Write it like example.pt.")
    return host


def check_header(name: str, value: str) -> None:
    """No message quotes the value, nor a name that is malformed and so may hold a value."""
    if not _HEADER_NAME.fullmatch(name):
        raise UsageError("A header's name must be one word, like X-Api-Key.")
    if name.lower() in _RESERVED_HEADERS:
        raise UsageError(f"The crawler sets the header {name} itself.")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"The value of {name} must be one line of ASCII.")


class SiteSettings(CrawlSettings):
    """For one host and all under it. Only the keys that are given count."""

    reason: str = Field("", description="Why the site has settings of its own.")
    agreed_by: str = Field("", description="Who agreed to them, at the site or in the library.")
    exclude: Patterns = Field(
        (), description="Regular expressions. A URL of the site in which one is found is skipped."
    )
    headers: dict[str, str] = Field(
        {},
        repr=False,
        description="Headers for each request. All but Accept, Accept-Language, Cache-Control, "
        "DNT, From, Origin, Referer and User-Agent are treated as a login.",
    )
    cookies: str | None = Field(None, description="A cookies.txt file.")
    username: str | None = Field(
        None, repr=False, description="For HTTP Basic authentication, or for the login form."
    )
    password_env: str | None = Field(
        None, description="The environment variable that holds the password."
    )
    form_url: str | None = Field(
        None, description="The page with the login form, which the browser fills in."
    )
    signed_out_text: str = Field(
        "", description="Text that pages show only to a visitor who is not signed in."
    )
    allow_http: bool | None = Field(
        None,
        description="Whether the login is sent over http. By default it is, only to a host that "
        "has no https. With `true` it is also sent despite a certificate that is not valid.",
    )
    public: bool = Field(
        False, description="Whether the public may see what is captured with the login."
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key == "password":
                raise ValueError("put the password in a variable, and name that in password_env")
            if key in CrawlSettings.model_fields and key not in CRAWL_KEYS:
                raise ValueError(f"the key {key} cannot differ by site. Set it under [crawl]")
        return values

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.password_env or self.form_url) and not (self.username and self.password_env):
            raise ValueError("give both username and password_env")
        if self.username and not self.password_env:
            raise ValueError("give password_env too: the variable that holds the password")
        if self.password_env and not self.password_env.isidentifier():
            raise ValueError("password_env is the name of a variable, like PAPER_PASSWORD")
        return self

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            check_header(name, value)
        return headers

    @property
    def secret_headers(self) -> dict[str, str]:
        return {n: value for n, value in self.headers.items() if n.lower() not in OPEN_HEADERS}

    @property
    def has_login(self) -> bool:
        return bool(self.username or self.cookies or self.secret_headers)

    def excludes(self, url: str) -> bool:
        return any(re.search(pattern, url) for pattern in self.exclude)

    def open_values(self) -> dict[str, Any]:
        """The settings that were given, without the login."""
        values = self.model_dump(mode="json", include=set(INHERITED_KEYS), exclude_unset=True)
        headers = values.pop("headers", {})
        headers = {n: value for n, value in headers.items() if n.lower() in OPEN_HEADERS}
        return values | ({"headers": headers} if headers else {})


#: The keys that only a site has.
OWN_KEYS = tuple(key for key in SiteSettings.model_fields if key not in CrawlSettings.model_fields)


def by_site_name(tables: Any) -> Any:
    """`[sites]` by host. TOML reads an unquoted `[sites.example.pt]` as one table in another."""
    if not isinstance(tables, dict):
        return tables
    found: dict[str, dict[str, Any]] = {}
    for typed, values in tables.items():
        if not isinstance(values, dict):
            raise ValueError('write each site as a table, like [sites."example.pt"]')
        for name, own in _flattened(typed, values):
            name = name.replace('"', "")
            if "/" in name.rstrip("/") or ":" in name:
                raise ValueError('name each site by its host alone, like [sites."example.pt"]')
            found.setdefault(site_name(name), {}).update(own)
    return found


def _flattened(name: str, values: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    tables = (key for key, value in values.items() if isinstance(value, dict))
    labels = [key for key in tables if key not in SiteSettings.model_fields]
    if own := {key: value for key, value in values.items() if key not in labels}:
        yield name, own
    for label in labels:
        yield from _flattened(f"{name}.{label}", values[label])


def sites_above(host: str) -> Iterator[str]:
    """`www.a.pt`, `a.pt`, `pt`."""
    while host:
        yield host
        host = host.partition(".")[2]


class SiteTable:
    """The crawl settings of each host: `[crawl]`, changed by those of each site that it is in."""

    def __init__(
        self, default: CrawlSettings, sites: Mapping[str, Mapping[str, Any]] | None = None
    ) -> None:
        """`sites` has each site's `open_values`."""
        self.default = default
        self.sites = dict(sites or {})
        self._merged: dict[str, SiteSettings] = {}
        self._nearest = lru_cache(maxsize=20_000)(self._find_nearest)

    def crawl(self, host: str) -> CrawlSettings:
        return (self._nearest(host) or self.default) if self.sites else self.default

    def find(self, host: str) -> SiteSettings | None:
        """None if the host is in no site that has settings."""
        return self._nearest(host) if self.sites else None

    def change(self, name: str, values: Mapping[str, Any]) -> None:
        self.sites[name] = values
        self._merged.clear()
        self._nearest.cache_clear()

    def _find_nearest(self, host: str) -> SiteSettings | None:
        names = [name for name in sites_above(host) if name in self.sites]
        if names and names[0] not in self._merged:
            values: dict[str, Any] = dict(self.default) | {"headers": {}, "exclude": ()}
            for name in reversed(names):
                for key, value in self.sites[name].items():
                    values[key] = _merged(values[key], value)
            self._merged[names[0]] = SiteSettings.model_construct(**values)
        return self._merged[names[0]] if names else None


def _merged(wider: Any, nearer: Any) -> Any:
    if isinstance(wider, dict):
        return wider | nearer
    return (*wider, *nearer) if isinstance(wider, tuple) else nearer
