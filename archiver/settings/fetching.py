"""The part of `[crawl]` that governs a single fetch."""

from pydantic import Field

from archiver.settings.section import Section


class FetchSettings(Section):
    proxy: str | None = Field(
        None,
        description="An HTTP proxy that every request goes through. Names are then not resolved "
        "on this machine.",
        examples=["http://127.0.0.1:3128"],
    )
    timeout: float = Field(1200, gt=0, description="Seconds for one whole fetch.")
    max_bytes: dict[str, int] = Field(
        {"text/html": 5_000_000, "*": 1_000_000_000},
        description="The longest body, by media type. A longer one is cut, and its record says so.",
    )
