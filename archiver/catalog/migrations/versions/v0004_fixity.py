"""When each copy was last checked."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "checks",
        sa.Column("file_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("store", KEY, nullable=False),
        sa.Column("condition", sa.Text(), nullable=False),
        sa.Column("checked", KEY, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("file_id", "store"),
    )
