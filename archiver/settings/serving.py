"""The public servers."""

import ipaddress
from typing import Self

import ada_url
from pydantic import Field, field_validator, model_validator

from archiver.settings.section import Section, Words


class ServeSettings(Section):
    """The servers of the portal, the APIs and replay."""

    host: str = Field(
        "127.0.0.1", min_length=1, description='The address to listen on; "0.0.0.0" for all.'
    )
    portal_url: str | None = Field(
        None,
        description="The portal's public address, behind a reverse proxy.",
        examples=["https://archive.example"],
    )
    replay_url: str | None = Field(
        None,
        description="Replay's public address. It must not share the portal's host and port.",
        examples=["https://archive-replay.example"],
    )
    trusted_proxies: Words = Field(
        (), description="The proxies, by address or network, whose forwarding headers are trusted."
    )
    workers: int = Field(2, ge=1, le=256, description="Server processes; at most one per core.")
    threads: int = Field(16, ge=1, le=512, description="Requests that a process serves at once.")
    requests_per_minute: int = Field(
        300,
        ge=0,
        description="The rate limit for one client of the portal and the APIs; 0 for no limit.",
    )
    replay_requests_per_minute: int = Field(
        6000, ge=0, description="The same for replay, where every picture is a request."
    )
    max_rows: int = Field(100_000, ge=1, description="The maximum captures in one CDX response.")
    max_rewrite_bytes: int = Field(
        30_000_000,
        ge=0,
        description="A larger page, style sheet or script is replayed without rewriting its links.",
    )
    cache_bytes: int = Field(
        64_000_000, ge=0, description="The size of each process's response cache."
    )

    @field_validator("trusted_proxies")
    @classmethod
    def _check_networks(cls, proxies: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(ipaddress.ip_network(proxy, strict=False)) for proxy in proxies)

    @field_validator("portal_url", "replay_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if url.lower().startswith(("http://", "https://")) and ada_url.check_url(url):
            parts = ada_url.URL(url)
            if not (parts.search or parts.hash or parts.username):
                return parts.origin + parts.pathname.rstrip("/")
        raise ValueError("write a public address like https://archive.example")

    @model_validator(mode="after")
    def _check_separate_origins(self) -> Self:
        origins = [ada_url.URL(url).origin for url in (self.portal_url, self.replay_url) if url]
        if len(origins) == 1:
            raise ValueError("set both portal_url and replay_url, or neither")
        if len(set(origins)) == 1:
            raise ValueError(
                "replay_url needs a host or port of its own, or the scripts of archived pages "
                "could use the portal"
            )
        return self
