"""The `[crawl]` settings for a single fetch, and for trap detection."""

import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, field_validator

from archiver.settings.section import Section, Words
from archiver.version import __version__

_DEFAULT_MAX_BYTES = 1_000_000_000
_PRODUCT_TOKEN = re.compile(r"(?:Mozilla/.*?\bcompatible; *)?([A-Za-z][\w-]*)")


class FetchSettings(Section):
    """The part of `[crawl]` that the HTTP client and trap detection use."""

    user_agent: str = Field(
        f"archiver/{__version__}",
        max_length=500,
        description="The crawler's name, to which the contact is added. Its first word, or the one "
        'after "Mozilla/5.0 (compatible;", is the name that robots.txt addresses.',
    )
    proxy: str | None = Field(
        None,
        description="An HTTP proxy that every request goes through. Names are then not resolved "
        "on this machine.",
        examples=["http://127.0.0.1:3128"],
    )
    dns_servers: Words = Field(
        (), description="Name servers to ask instead of the system's, as address or address:port."
    )
    private_networks: Words = Field(
        (),
        description="Loopback, private or link-local networks that links, redirects and DNS "
        'answers may lead to, such as ["10.1.0.0/16"]. All others are refused.',
    )
    connections: int = Field(
        1000, ge=1, description="The maximum sockets that a worker keeps open."
    )
    max_per_address: int = Field(
        4, ge=1, description="The maximum concurrent requests from one worker to one IP address."
    )
    address_delay: float = Field(
        0.05,
        ge=0,
        description="The minimum seconds between requests to one IP address, or min_delay if that "
        "is less.",
    )
    max_bandwidth: int = Field(
        0, ge=0, description="The maximum bytes per second that a worker downloads; 0 for no limit."
    )
    timeout: float = Field(1200, gt=0, description="The time limit for a whole fetch, in seconds.")
    stall_timeout: float = Field(
        60, gt=0, description="Seconds for which a server may be silent, or slower than min_speed."
    )
    min_speed: int = Field(
        100, ge=0, description="Bytes per second. A slower response counts as stalled."
    )
    max_bytes: dict[str, PositiveInt] = Field(
        {"text/html": 5_000_000, "*": _DEFAULT_MAX_BYTES},
        description='The maximum body size, by media type, "video/*" or "*". A longer body is '
        "truncated, and its record says so.",
    )
    max_url_length: int = Field(2083, ge=1, description="A longer URL is treated as a trap.")
    max_segment_repeats: int = Field(
        3, ge=1, description="How often one folder name may occur in a path."
    )
    max_query_combinations: int = Field(
        200,
        ge=1,
        description="The maximum pages of one path that only recombine parameters already seen, "
        "beyond five for each distinct value.",
    )
    max_barren_pages: int = Field(
        50,
        ge=1,
        description="After this many pages in a row that differ from earlier ones only by a date "
        "or a session token, such pages' links are no longer followed.",
    )

    @field_validator("user_agent")
    @classmethod
    def _check_agent(cls, agent: str) -> str:
        if not (agent.isascii() and agent.isprintable() and _PRODUCT_TOKEN.match(agent)):
            raise ValueError("write a name in ASCII that starts with a letter, like pt-webarchive")
        return agent.strip()

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str | None) -> str | None:
        if not proxy:
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        parts = urlsplit(proxy)
        if parts.scheme != "http" or not parts.hostname or parts.port == 0:
            raise ValueError("write an HTTP proxy as http://host:port")
        return proxy

    @field_validator("dns_servers")
    @classmethod
    def _check_servers(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        for server in servers:
            is_bare_ipv6 = server.count(":") > 1 and "[" not in server
            parts = urlsplit(f"//[{server}]" if is_bare_ipv6 else f"//{server}")
            ip_address(parts.hostname or "")
            if parts.port == 0:
                raise ValueError("write a name server as 192.0.2.1 or 192.0.2.1:53")
        return servers

    @field_validator("private_networks")
    @classmethod
    def _check_networks(cls, networks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(ip_network(network, strict=False)) for network in networks)

    @field_validator("max_bytes")
    @classmethod
    def _check_types(cls, limits: dict[str, int]) -> dict[str, int]:
        if invalid := [kind for kind in limits if kind != "*" and "/" not in kind]:
            raise ValueError(f'{invalid[0]!r} is not a media type like "text/html" or "video/*"')
        return {kind.lower().replace("*/*", "*"): limit for kind, limit in limits.items()}

    @property
    def robots_token(self) -> str:
        """The crawler's name in robots.txt, in lower case."""
        found = _PRODUCT_TOKEN.match(self.user_agent)
        assert found
        return found[1].lower()

    def longest_body(self, mime: str) -> int:
        limits = self.max_bytes
        family = mime.partition("/")[0] + "/*"
        return limits.get(mime) or limits.get(family) or limits.get("*", _DEFAULT_MAX_BYTES)
