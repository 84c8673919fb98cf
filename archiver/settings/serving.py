"""The public servers."""

from pydantic import Field

from archiver.settings.section import Section, Words


class ServeSettings(Section):
    """The servers of the portal, the APIs and replay."""

    trusted_proxies: Words = Field(
        (), description="The proxies, by address or network, whose forwarded addresses we believe."
    )
