"""The change log, the searchable captures, and totals for each file."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_COUNTS = ("captures", "revisits", "waiting_revisits", "content_bytes", "saved_bytes", "successful")
_FILE_TOTALS = """
INSERT INTO file_totals
SELECT files.id, files.source IS NOT NULL, count(c.file_id), count(*) FILTER (WHERE c.revisit),
    count(c.file_id) FILTER (WHERE c.sha256 IS NULL), coalesce(sum(c.size), 0),
    coalesce(sum(c.size) FILTER (WHERE c.revisit), 0), count(*) FILTER (WHERE c.status = 200)
FROM files LEFT JOIN captures c ON c.file_id = files.id AND c.url < 'urn:'
WHERE files.state = 'stored' GROUP BY files.id
"""
_DUPLICATE_TOTALS = """
INSERT INTO duplicate_totals
SELECT coalesce(sum(copies), 0), coalesce(sum(content), 0), coalesce(sum(length), 0) FROM (
    SELECT count(*) - 1 AS copies, sum(c.size) - max(c.size) AS content,
        sum(c.length) - min(c.length) AS length
    FROM files JOIN captures c ON c.file_id = files.id AND c.url < 'urn:'
    WHERE files.state = 'stored' AND files.source IS NOT NULL AND NOT c.revisit AND c.size > 0
    GROUP BY c.sha256
) AS surplus
"""
_STAGES = (
    "INSERT INTO upgrades SELECT 'searchable' WHERE EXISTS (SELECT 1 FROM indexed)",
    "UPDATE indexed SET slices = '[0]'",
    # Revisits of these files have found their originals since they were indexed.
    """UPDATE indexed SET stage = 'waiting'
    WHERE waiting <> (SELECT waiting_revisits FROM file_totals t WHERE t.file_id = indexed.file_id)
    """,
    # A file that was reopened has no row, but may have documents, all in one part.
    """INSERT INTO indexed (file_id, stage, waiting, slices)
    SELECT file_id, 'waiting', 0, '[0]' FROM (SELECT DISTINCT file_id FROM parsed) p
    WHERE NOT EXISTS (SELECT 1 FROM indexed WHERE indexed.file_id = p.file_id)
    """,
    """INSERT INTO indexed (file_id, stage, waiting) SELECT id, 'waiting', 0 FROM files
    WHERE state = 'stored' AND NOT EXISTS (SELECT 1 FROM indexed WHERE file_id = files.id)
    """,
)


def _file_id() -> sa.Column[int]:
    return sa.Column("file_id", sa.Integer(), primary_key=True, autoincrement=False)


def _numbers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False) for name in names]


def upgrade() -> None:
    imported: sa.Column[bool] = sa.Column("imported", sa.Boolean(), nullable=False)
    op.create_table("file_totals", _file_id(), imported, *_numbers(*_COUNTS))
    op.create_table("duplicate_totals", *_numbers("captures", "content_bytes", "stored_bytes"))
    op.create_table("change_readers", sa.Column("stage", KEY, primary_key=True))
    op.create_table(
        "changes",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("stage", KEY, nullable=False),
        sa.Column("file_id", sa.Integer()),
        sa.Column("urlkey", KEY),
    )
    op.create_index("changes_by_stage", "changes", ["stage", "id"])
    op.create_table(
        "index_state",
        sa.Column("name", KEY, primary_key=True),
        sa.Column("value", sa.JSON(), nullable=False),
    )
    op.create_table(
        "searchable",
        _file_id(),
        sa.Column("offset", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("document_file_id", sa.Integer(), nullable=False),
        *_numbers("document_offset"),
        sqlite_with_rowid=False,
    )
    op.add_column("indexed", sa.Column("slices", sa.JSON()))
    op.create_index("ix_indexed_stage", "indexed", ["stage"])
    for statement in (_FILE_TOTALS, _DUPLICATE_TOTALS, *_STAGES):
        op.execute(statement)
    with op.batch_alter_table("indexed") as table:
        table.drop_column("waiting")
