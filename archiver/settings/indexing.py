"""Batch work, and the indexing that it does."""

from pydantic import Field

from archiver.settings.section import Section


class IndexSettings(Section):
    """How text and links are taken from captures."""


class ComputeSettings(Section):
    """Where import, index, verify, rebuild and map do their work."""

    scheduler: str | None = Field(
        None,
        description="A Dask scheduler's address. Unset, the work is done by local processes.",
        examples=["tcp://dask.example:8786"],
    )
