"""On PostgreSQL, the large tables are partitioned. Each old table becomes the first partition."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE indrelid = CAST(:table AS regclass) AND NOT indisprimary
"""
_GRANTS = """
    SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = CAST(:table AS regclass)
"""
_CREATE_DIGESTS = """
    CREATE TABLE capture_digests AS
    SELECT left(sha256, 16) AS prefix, coalesce(framing, '') AS framing, file_id, "offset", urlkey
    FROM captures WHERE sha256 IS NOT NULL
"""
_KEEP_DIGESTS = """
    CREATE FUNCTION keep_capture_digests() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP <> 'INSERT' AND OLD.sha256 IS NOT NULL THEN
            DELETE FROM capture_digests
            WHERE prefix = left(OLD.sha256, 16) AND framing = coalesce(OLD.framing, '')
                AND file_id = OLD.file_id AND "offset" = OLD."offset";
        END IF;
        IF TG_OP <> 'DELETE' AND NEW.sha256 IS NOT NULL THEN
            INSERT INTO capture_digests VALUES (
                left(NEW.sha256, 16), coalesce(NEW.framing, ''), NEW.file_id, NEW."offset",
                NEW.urlkey
            );
        END IF;
        RETURN NULL;
    END $$
"""


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    # No capture may be added between the copy of the digests and the trigger.
    op.execute("LOCK captures")
    op.execute(_CREATE_DIGESTS)
    op.execute('ALTER TABLE capture_digests ADD PRIMARY KEY (prefix, framing, file_id, "offset")')
    _copy_grants("captures", "capture_digests")
    partition("captures", "urlkey")
    partition("capture_digests", "prefix")
    partition("fetches", "urlkey")
    op.execute("ALTER SEQUENCE fetches_id_seq OWNED BY fetches.id")
    partition("parsed", "sha256")
    op.execute("ALTER TABLE parsed ADD PRIMARY KEY (sha256, mime)")
    op.execute(_KEEP_DIGESTS)
    op.execute(
        "CREATE TRIGGER keep_capture_digests "
        'AFTER INSERT OR DELETE OR UPDATE OF sha256, framing, file_id, "offset", urlkey '
        "ON captures FOR EACH ROW EXECUTE FUNCTION keep_capture_digests()"
    )


def partition(table: str, column: str) -> None:
    """No row is copied and no index is built. The primary key stays with the partition."""
    indexes = op.get_bind().execute(sa.text(_INDEXES), {"table": table}).all()
    first = f"{table}_p0"
    op.rename_table(table, first)
    op.execute(f"ALTER INDEX {table}_pkey RENAME TO {first}_pkey")
    op.execute(
        f"CREATE TABLE {table} (LIKE {first} INCLUDING DEFAULTS) PARTITION BY RANGE ({column})"
    )
    op.execute(
        f"ALTER TABLE {table} ATTACH PARTITION {first} FOR VALUES FROM (MINVALUE) TO (MAXVALUE)"
    )
    for name, definition in indexes:
        op.execute(f"ALTER INDEX {name} RENAME TO {name}_p0")
        op.execute(definition)
    _copy_grants(first, table)


def _copy_grants(source: str, target: str) -> None:
    for privilege, role in op.get_bind().execute(sa.text(_GRANTS), {"table": source}).all():
        op.execute(f"GRANT {privilege} ON {target} TO {role}")
