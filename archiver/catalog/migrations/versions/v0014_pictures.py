"""The pictures, and the pages that refer to them. The next `index` fills these tables."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for name in ("picture_captures", "picture_pages"):
        op.create_table(
            name,
            sa.Column("target", sa.BigInteger(), primary_key=True, autoincrement=False),
            sa.Column("file_id", sa.Integer(), primary_key=True, autoincrement=False, index=True),
            sa.Column("offset", sa.BigInteger(), primary_key=True, autoincrement=False),
            sqlite_with_rowid=False,
        )
    op.create_table(
        "picture_contents",
        sa.Column("sha256", KEY, primary_key=True),
        sa.Column("target", sa.BigInteger(), nullable=False, index=True),
        sa.Column("mime", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("metadata", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
    )
