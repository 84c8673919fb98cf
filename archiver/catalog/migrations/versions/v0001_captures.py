"""Crawls, files, captures, logs and rules."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "crawls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uid", KEY, nullable=False),
        sa.Column("name", KEY, nullable=False),
        sa.Column("series", KEY, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started", KEY, nullable=False),
        sa.Column("finished", KEY),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sa.UniqueConstraint("uid"),
    )
    op.create_table(
        "files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", KEY, nullable=False),
        sa.Column("crawl_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", KEY),
        sa.Column("writer", sa.Text()),
        sa.Column("location", sa.Text()),
        sa.Column("stored", KEY),
        sa.Column("source", sa.Text()),
        sa.Column("made_from", KEY),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
    )
    op.create_index("ix_files_crawl_id", "files", ["crawl_id"])
    op.create_index("ix_files_made_from", "files", ["made_from"])
    op.create_index("ix_files_sha256", "files", ["sha256"])
    op.create_index("ix_files_state", "files", ["state"])
    op.create_table(
        "captures",
        sa.Column("file_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("offset", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.Column("urlkey", KEY, nullable=False),
        sa.Column("timestamp", KEY, nullable=False),
        sa.Column("url", KEY, nullable=False),
        sa.Column("status", sa.Integer()),
        sa.Column("mime", sa.Text(), nullable=False),
        sa.Column("digest", KEY, nullable=False),
        sa.Column("sha256", KEY),
        sa.Column("size", sa.BigInteger()),
        sa.Column("scope", sa.Text()),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("redirect", sa.Text()),
        sa.Column("self_redirect", sa.Boolean(), nullable=False),
        sa.Column("truncated", sa.Text()),
        sa.Column("framing", sa.Text()),
        sa.Column("declared_digest", KEY),
        sa.Column("revisit", sa.Boolean(), nullable=False),
        sa.Column("original_file_id", sa.Integer()),
        sa.Column("original_offset", sa.BigInteger()),
        sa.Column("original_length", sa.BigInteger()),
        sa.Column("original_url", sa.Text()),
        sa.Column("original_timestamp", KEY),
        sa.Column("record_id", KEY),
        sa.Column("request_offset", sa.BigInteger()),
        sa.Column("request_length", sa.BigInteger()),
        sa.PrimaryKeyConstraint("file_id", "offset"),
    )
    op.create_index("captures_by_content", "captures", ["sha256", "framing"])
    op.create_index(
        "captures_by_declared_digest",
        "captures",
        ["declared_digest"],
        sqlite_where=sa.text("declared_digest IS NOT NULL"),
        postgresql_where=sa.text("declared_digest IS NOT NULL"),
    )
    op.create_index(
        "captures_by_digest",
        "captures",
        ["digest"],
        sqlite_where=sa.text("scope IS NULL AND NOT revisit"),
        postgresql_where=sa.text("scope IS NULL AND NOT revisit"),
    )
    op.create_index(
        "captures_by_record_id",
        "captures",
        ["record_id"],
        sqlite_where=sa.text("record_id IS NOT NULL"),
        postgresql_where=sa.text("record_id IS NOT NULL"),
    )
    op.create_index("captures_by_url", "captures", ["urlkey", "timestamp"])
    op.create_table(
        "revisit_references",
        sa.Column("file_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("offset", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("urlkey", KEY, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("timestamp", KEY),
        sa.Column("record_id", KEY),
        sa.Column("digest", KEY),
        sa.Column("awaited", KEY),
        sa.Column("etag", sa.Text()),
        sa.Column("status", sa.Integer()),
        sa.Column("mime", sa.Text()),
        sa.Column("due", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("file_id", "offset"),
    )
    op.create_index("ix_revisit_references_awaited", "revisit_references", ["awaited"])
    op.create_index("ix_revisit_references_due", "revisit_references", ["due"])
    op.create_index("ix_revisit_references_record_id", "revisit_references", ["record_id"])
    op.create_index("ix_revisit_references_urlkey", "revisit_references", ["urlkey"])
    op.create_table(
        "fetches",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("urlkey", KEY, nullable=False),
        sa.Column("url", KEY, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("via", sa.Text()),
        sa.Column("hop", sa.Text()),
        sa.Column("depth", sa.Integer()),
        sa.Column("status", sa.Integer()),
        sa.Column("mime", sa.Text()),
        sa.Column("size", sa.BigInteger()),
        sa.Column("digest", sa.Text()),
        sa.Column("duration", sa.Integer()),
        sa.Column("address", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("notes", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_fetches_file_id", "fetches", ["file_id"])
    op.create_index("ix_fetches_urlkey", "fetches", ["urlkey"])
    op.create_table(
        "rules",
        sa.Column("id", KEY, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("version"),
    )
