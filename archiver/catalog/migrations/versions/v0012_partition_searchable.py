"""On PostgreSQL, the table of searchable captures is partitioned by file."""

from alembic import op

from archiver.catalog.migrations.versions.v0009_partitions import partition

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        partition("searchable", "file_id")
        op.execute('ALTER TABLE searchable ADD PRIMARY KEY (file_id, "offset")')
