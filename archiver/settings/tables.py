"""How the Parquet tables are queried."""

from pydantic import Field

from archiver.settings.section import Section


class TableSettings(Section):
    """DuckDB reads the Parquet tables for reports, sql and the search index."""

    memory_mb: int = Field(
        1000,
        ge=250,
        description="The megabytes that DuckDB may hold. Beyond that it spills to $TMPDIR.",
    )
