"""Search by words."""

from pydantic import Field

from archiver.settings.section import Section


class SearchSettings(Section):
    """Search by words."""

    url: str | None = Field(
        None,
        description="An OpenSearch address. Unset, the index is Tantivy in the archive's folder.",
        examples=["http://search.example:9200/archive"],
    )
