"""The console's sessions and sign-in."""

from typing import Self

import ada_url
from pydantic import Field, field_validator, model_validator

from archiver.settings.section import Section

_LOOPBACK = ("127.0.0.1", "[::1]", "localhost")


class ConsoleSettings(Section):
    """How staff sign in to the console."""

    url: str | None = Field(
        None,
        description="The address at which staff open the console. OpenID Connect needs it.",
        examples=["https://console.archive.example"],
    )
    replay_url: str | None = Field(
        None,
        description="The address of staff replay, on a host name of its own. Not needed while the "
        "console is opened on the loopback.",
        examples=["https://staff-replay.example"],
    )
    idle_minutes: int = Field(
        120, ge=1, le=525_600, description="A session ends after this long with no use."
    )
    session_hours: int = Field(
        12, ge=1, le=8760, description="A session ends this long after its sign-in."
    )
    openid_issuer: str | None = Field(
        None,
        description="The OpenID Connect provider. The client's secret is read from "
        "$ARCHIVER_OPENID_SECRET.",
        examples=["https://login.library.example/realms/staff"],
    )
    openid_client_id: str | None = Field(
        None, description="The console's client id at the provider.", examples=["archiver"]
    )
    openid_claim: str = Field(
        "email", min_length=1, description="The provider's claim that holds an account's name."
    )

    @field_validator("url", "replay_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if ada_url.check_url(url) and (parts := ada_url.URL(url)).href == f"{parts.origin}/":
            return parts.origin
        raise ValueError("write an address with no path, like https://console.archive.example")

    @field_validator("openid_issuer")
    @classmethod
    def _check_issuer(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if ada_url.check_url(url):
            parts = ada_url.URL(url)
            is_local = parts.protocol == "http:" and parts.hostname in _LOOPBACK
            if parts.protocol == "https:" or is_local:
                return url.strip().removesuffix("/.well-known/openid-configuration").rstrip("/")
        raise ValueError("write the provider's issuer, which begins with https://")

    @model_validator(mode="after")
    def _check_replay_host(self) -> Self:
        hosts = {ada_url.URL(url).hostname for url in (self.url, self.replay_url) if url}
        if self.replay_url and len(hosts) < 2:
            raise ValueError(
                "replay_url needs url too, and another host name, or the scripts of archived "
                "pages could reach the console's cookies"
            )
        return self

    @model_validator(mode="after")
    def _check_openid(self) -> Self:
        if self.openid_issuer and not (self.url and self.openid_client_id):
            raise ValueError("openid_issuer needs url and openid_client_id too")
        return self
