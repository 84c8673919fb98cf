"""Captures of requests other than GET are told apart by their request's body."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("captures", sa.Column("request_key", KEY))
    has_request = sa.text("request_offset IS NOT NULL")
    op.create_index(
        "captures_by_request",
        "captures",
        ["request_key", "urlkey", "timestamp"],
        sqlite_where=has_request,
        postgresql_where=has_request,
    )
