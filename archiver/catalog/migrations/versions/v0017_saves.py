"""The queue of pages to save."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "saves",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("id", KEY, nullable=False, unique=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("site", KEY, nullable=False, index=True),
        sa.Column("by_visitor", sa.Boolean(), nullable=False),
        sa.Column("state", KEY, nullable=False, index=True),
        sa.Column("requested", sa.BigInteger(), nullable=False, index=True),
        sa.Column("updated", sa.BigInteger(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("captures", sa.Integer(), nullable=False),
        sa.Column("final_url", sa.Text()),
        sa.Column("timestamp", sa.Text()),
        sa.Column("status", sa.Integer()),
        sa.Column("reason", sa.Text()),
    )
