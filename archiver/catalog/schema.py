"""The tables of crawls, files, captures, logs and rules. A change here needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()

#: Text that sorts by its bytes. Under an ICU collation, ranges of URL keys would find nothing.
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

#: A primary key that the database numbers. SQLite does that only for the type INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

#: The condition for an imported capture that is not a revisit.
IMPORTED_NON_REVISIT = "scope IS NULL AND NOT revisit"


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


crawls = sa.Table(
    "crawls",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("uid", Key, nullable=False, unique=True),
    sa.Column("name", Key, nullable=False, unique=True),
    sa.Column("series", Key, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("started", Key, nullable=False),
    sa.Column("finished", Key),
    sa.Column("settings", sa.JSON, nullable=False),
)

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("key", Key, nullable=False, unique=True),
    sa.Column("crawl_id", sa.Integer, nullable=False, index=True),
    sa.Column("state", sa.Text, nullable=False, index=True),
    # While the file is open, its committed length.
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("sha256", Key, index=True),
    sa.Column("writer", sa.Text),
    sa.Column("location", sa.Text),
    sa.Column("stored", Key),
    sa.Column("source", sa.Text),
    sa.Column("made_from", Key, index=True),
    sa.Column("replaces", Key),
    # For a replaced file, the erasure that took records out of it.
    sa.Column("erasure", Key),
    # Held by a rewrite: see `archiver.catalog.rewrites`.
    sa.Column("rewriting", sa.Boolean, nullable=False, server_default=sa.false()),
    partial_index("files_by_erasure", "erasure", where="erasure IS NOT NULL"),
    partial_index("files_being_rewritten", "id", where="rewriting"),
)

#: A row for each stored file, with its `IndexStage`.
indexed = sa.Table(
    "indexed",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("stage", sa.Text, nullable=False, index=True),
    # The offsets at which its slices start. Each has its own part of `documents`, so once they
    # are set they stay.
    sa.Column("slices", sa.JSON(none_as_null=True)),
)

captures = sa.Table(
    "captures",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("offset", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("length", sa.BigInteger, nullable=False),
    sa.Column("urlkey", Key, nullable=False),
    sa.Column("timestamp", Key, nullable=False),
    sa.Column("url", Key, nullable=False),
    sa.Column("status", sa.Integer),
    sa.Column("mime", sa.Text, nullable=False),
    sa.Column("digest", Key, nullable=False),
    sa.Column("sha256", Key),
    sa.Column("size", sa.BigInteger),
    sa.Column("scope", sa.Text),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("redirect", sa.Text),
    # A redirect to another spelling of the same key, which replay must skip.
    sa.Column("self_redirect", sa.Boolean, nullable=False),
    sa.Column("truncated", sa.Text),
    sa.Column("framing", sa.Text),
    sa.Column("declared_digest", Key),
    sa.Column("revisit", sa.Boolean, nullable=False),
    sa.Column("original_file_id", sa.Integer),
    sa.Column("original_offset", sa.BigInteger),
    sa.Column("original_length", sa.BigInteger),
    sa.Column("original_url", sa.Text),
    sa.Column("original_timestamp", Key),
    # Kept for imported records only, since other tools' revisits may name nothing else.
    sa.Column("record_id", Key),
    # The request record of a capture that is not a GET, in the same file.
    sa.Column("request_offset", sa.BigInteger),
    sa.Column("request_length", sa.BigInteger),
    sa.Column("request_key", Key),
    sa.Index("captures_by_url", "urlkey", "timestamp"),
    sa.Index("captures_by_content", "sha256", "framing"),
    partial_index(
        "captures_by_request",
        *("request_key", "urlkey", "timestamp"),
        where="request_offset IS NOT NULL",
    ),
    partial_index("captures_by_original", "original_file_id", where="original_file_id IS NOT NULL"),
    # Our own crawls add nothing to these three.
    partial_index("captures_by_record_id", "record_id", where="record_id IS NOT NULL"),
    partial_index("captures_by_digest", "digest", where=IMPORTED_NON_REVISIT),
    partial_index(
        "captures_by_declared_digest", "declared_digest", where="declared_digest IS NOT NULL"
    ),
)

#: What a scanned revisit says of its original, until no later file could offer a better one.
references = sa.Table(
    "revisit_references",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("offset", sa.BigInteger, primary_key=True, autoincrement=False),
    # The key of the URL that it refers to, or else of its own.
    sa.Column("urlkey", Key, nullable=False, index=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("timestamp", Key),
    sa.Column("record_id", Key, index=True),
    sa.Column("digest", Key),
    # `digest` again, for as long as the revisit waits.
    sa.Column("awaited", Key, index=True),
    sa.Column("etag", sa.Text),
    # Those of the revisit's own head, unless that is a 304's.
    sa.Column("status", sa.Integer),
    sa.Column("mime", sa.Text),
    # Whether a file that could hold its original has arrived since the last search.
    sa.Column("due", sa.Boolean, nullable=False, index=True),
)

fetches = sa.Table(
    "fetches",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    # The file whose manifest holds this entry.
    sa.Column("file_id", sa.Integer, nullable=False, index=True),
    sa.Column("urlkey", Key, nullable=False, index=True),
    sa.Column("url", Key, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("via", sa.Text),
    sa.Column("hop", sa.Text),
    sa.Column("depth", sa.Integer),
    sa.Column("status", sa.Integer),
    sa.Column("mime", sa.Text),
    sa.Column("size", sa.BigInteger),
    sa.Column("digest", sa.Text),
    sa.Column("duration", sa.Integer),
    sa.Column("address", sa.Text),
    sa.Column("language", sa.Text),
    sa.Column("notes", sa.Text),
)

rules = sa.Table(
    "rules",
    metadata,
    sa.Column("id", Key, primary_key=True),
    # Increases with every change to any rule, so a server needs one query to detect a change.
    sa.Column("version", sa.Integer, nullable=False, unique=True),
    sa.Column("rule", sa.Text, nullable=False),
)
