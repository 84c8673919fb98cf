"""The settings for indexing and other batch jobs."""

from typing import Literal

from pydantic import Field

from archiver.settings.section import Section


class IndexSettings(Section):
    """How text and links are extracted from captures."""

    language_detector: Literal["both", "cld2", "langdetect"] = Field(
        "both",
        description="The language detector, which crawls also use: cld2, langdetect, or both, "
        "which uses langdetect only if cld2 is unsure.",
    )
    max_bytes: int = Field(
        100_000_000,
        gt=0,
        description="The largest PDF, office file or archive whose text is read. "
        "Of a page or a text file, a tenth of this is read.",
    )
    max_characters: int = Field(
        1_000_000, gt=0, description="How much of one document's text is kept for search."
    )
    max_links: int = Field(10_000, gt=0, description="How many of one page's links are kept.")
    document_seconds: float = Field(
        60, gt=0, description="The time limit for extracting one PDF, office file or archive."
    )


class ComputeSettings(Section):
    """Where import, index, verify, rebuild and map do their work."""

    scheduler: str | None = Field(
        None,
        description="A Dask scheduler's address. Unset, the work is done by local processes.",
        examples=["tcp://dask.example:8786"],
    )
    workers: int | None = Field(
        None,
        gt=0,
        description="The number of local processes. Unset, one for each core.",
        examples=[4],
    )
