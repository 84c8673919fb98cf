"""Erasures, and the replacement of stored files."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _partial_index(name: str, table: str, column: str, where: str) -> None:
    condition = sa.text(where)
    op.create_index(name, table, [column], sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    op.add_column("files", sa.Column("replaces", KEY))
    op.add_column("files", sa.Column("erasure", KEY))
    op.add_column(
        "files", sa.Column("rewriting", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _partial_index("files_by_erasure", "files", "erasure", "erasure IS NOT NULL")
    _partial_index("files_being_rewritten", "files", "id", "rewriting")
    _partial_index(
        "captures_by_original", "captures", "original_file_id", "original_file_id IS NOT NULL"
    )
    op.create_table(
        "erasures",
        sa.Column("id", KEY, primary_key=True),
        sa.Column("erasure", sa.Text(), nullable=False),
    )
    op.create_table(
        "erased_captures",
        sa.Column("file_id", sa.Integer(), nullable=False, index=True),
        sa.Column("number", sa.BigInteger(), nullable=False, index=True),
        sa.Column("is_rendering", sa.Boolean(), nullable=False),
    )
