"""Where the archive's files and its catalog are kept."""

from pydantic import Field

from archiver.settings.section import Section, Texts


class StoreSettings(Section):
    """The store holds the WARC files and everything else that cannot be rebuilt."""

    url: str = Field("store", min_length=1, description="A folder, or s3://bucket/prefix.")
    endpoint: str | None = Field(
        None,
        description="An S3-compatible service. Credentials come from boto3's usual places, never "
        "from this file. Any s3:// address can name its own, as ?endpoint=...&profile=...",
        examples=["http://127.0.0.1:8333"],
    )
    replicas: Texts = Field((), description="Additional stores, each holding a copy of every file.")
    max_expansion: int = Field(
        200,
        ge=1,
        description="How many times its own size an imported file may unpack to, beyond 256 MB. "
        "It limits the disk space that a WACZ, or a file compressed as a whole, can use.",
    )


class CatalogSettings(Section):
    """The catalog finds captures by URL, and holds the frontier of each crawl."""

    url: str | None = Field(
        None,
        description="A PostgreSQL database. Unset, the catalog is SQLite in the archive's folder.",
        examples=["postgresql://archiver@db.example/archive"],
    )
