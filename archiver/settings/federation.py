"""The other archives that visitors may ask."""

from typing import Self

import ada_url
from pydantic import Field, field_validator, model_validator

from archiver.settings.section import Section


class OtherArchive(Section):
    """The addresses at which another archive answers."""

    timemap: str | None = None
    textsearch: str | None = None

    @field_validator("timemap")
    @classmethod
    def _check_timemap(cls, address: str | None) -> str | None:
        if address is None:
            return None
        before, place, _ = address.partition("{url}")
        # Before the path, the visitor's URL would choose the host that is asked.
        if not (place and before.count("/") > 2 and _is_plain_address(before)):
            raise ValueError("write it like https://archive.example/web/timemap/link/{url}")
        return address.strip()

    @field_validator("textsearch")
    @classmethod
    def _check_textsearch(cls, address: str | None) -> str | None:
        if address is not None and ("{" in address or not _is_plain_address(address)):
            raise ValueError("write it like https://archive.example/textsearch")
        return address and address.strip()

    @model_validator(mode="after")
    def _check_has_address(self) -> Self:
        if not (self.timemap or self.textsearch):
            raise ValueError("give it a timemap, a textsearch, or both")
        return self


class FederationSettings(Section):
    """Other archives, which the portal asks when a visitor chooses them."""

    archives: dict[str, OtherArchive] = Field(
        default_factory=dict,
        max_length=20,
        description="Up to 20 archives by name, each with a `timemap` address that has {url} in "
        "place, a `textsearch` address, or both.",
    )
    timeout: float = Field(
        10, gt=0, le=60, description="The seconds that an archive has for its whole answer."
    )
    proxy: str | None = Field(
        None,
        pattern=r"^http://[^/\s]+/?$",
        description="An HTTP proxy through which to ask them.",
        examples=["http://127.0.0.1:3128"],
    )

    @field_validator("archives")
    @classmethod
    def _check_names(cls, archives: dict[str, OtherArchive]) -> dict[str, OtherArchive]:
        if not all(name.strip() and name.isprintable() for name in archives):
            raise ValueError("each archive needs a name of one line, which visitors will see")
        return archives


def _is_plain_address(address: str) -> bool:
    if not ada_url.check_url(address):
        return False
    parts = ada_url.URL(address)
    is_web = parts.protocol in ("http:", "https:") and "://" in address
    return is_web and not (parts.username or parts.password or "#" in address)
