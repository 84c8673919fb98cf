"""What pages say of audio and video. Files with the newly read formats are indexed again."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "media_links",
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("urlkey", KEY, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("part", KEY),
        sa.Column("timestamp", KEY, nullable=False),
        sa.Column("source", KEY, nullable=False),
        sa.Column("sha256", KEY, nullable=False),
    )
    op.create_index("media_links_by_file", "media_links", ["file_id"])
    op.create_index("media_links_by_key", "media_links", ["urlkey", "timestamp"])
    op.create_index("media_links_by_part", "media_links", ["part"])
    op.execute("INSERT INTO upgrades SELECT 'formats' WHERE EXISTS (SELECT 1 FROM parsed)")
