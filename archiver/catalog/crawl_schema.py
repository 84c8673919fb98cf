"""The tables of frontiers and workers. `rebuild` does not change them."""

import sqlalchemy as sa

from archiver.catalog.schema import Key, Serial, metadata, partial_index


def indexed(database: sa.Engine | sa.Connection, table: str, index: str) -> str:
    """A frontier table for a FROM clause. Without a hint, SQLite scans the primary key."""
    hint = f" INDEXED BY frontier_{index}" if database.dialect.name == "sqlite" else ""
    return f"frontier_{table}{hint}"


def _run() -> sa.Column[int]:
    return sa.Column("run", sa.Integer, primary_key=True, autoincrement=False)


def _counts(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger, nullable=False) for name in names]


# One row for each crawl. It has its own id, since `rebuild` renumbers the crawls.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("crawl_uid", Key, nullable=False, unique=True),
    # Increases with each change that workers must read.
    sa.Column("version", sa.Integer, nullable=False),
    # The `CrawlConfig`.
    sa.Column("orders", sa.JSON, nullable=False),
    sa.Column("closed", sa.Boolean, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", Key, primary_key=True),
    sa.Column("run", sa.Integer, nullable=False, index=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("present", sa.Boolean, nullable=False),
    sa.Column("stop", sa.Boolean, nullable=False),
    # Times are milliseconds by the database's clock, which all workers share.
    *_counts("heartbeat", "expires", "commits", "granted"),
    sa.Column("rate", sa.Float, nullable=False),
    *_counts("fetched", "pages", "captured", "duplicates", "failed", "refused", "too_deep"),
    *_counts("received", "saved", "written", "sites", "queued"),
)

leases = sa.Table(
    "leases",
    metadata,
    _run(),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("worker", Key),
    sa.Column("epoch", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

# URL batches for the worker that holds their partition. Only that worker writes its rows.
url_batches = sa.Table(
    "frontier_mail",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("run", sa.Integer, nullable=False),
    sa.Column("part", sa.Integer, nullable=False),
    sa.Column("count", sa.Integer, nullable=False),
    # The encoded batch.
    sa.Column("letter", sa.LargeBinary, nullable=False),
)

sites = sa.Table(
    "frontier_sites",
    metadata,
    _run(),
    sa.Column("host", Key, primary_key=True),
    sa.Column("domain", Key, nullable=False),
    sa.Column("part", sa.Integer, nullable=False),
    *_counts("queued", "urgent", "pages", "embeds", "sequence", "turn", "failures"),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("ended", "not_before", "delay")),
    sa.Column("watch", sa.Text),
    # If set, the reason why the site's URLs are refused without a request.
    sa.Column("set_aside", sa.Text),
    sa.Column("session", sa.Text),
    sa.Column("visits", sa.Integer, nullable=False, server_default="0"),
    sa.Column("needs_browser", sa.Boolean, nullable=False, server_default=sa.false()),
    partial_index("frontier_sites_waiting", "run", "turn", "part", "urgent", where="queued > 0"),
    sa.Index("frontier_sites_by_domain", "run", "domain"),
    sqlite_with_rowid=False,
)

# Keyed by site, so that the rows which one page touches lie together.
urls = sa.Table(
    "frontier_urls",
    metadata,
    _run(),
    sa.Column("host", Key, primary_key=True),
    sa.Column("hash", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("url", sa.Text, nullable=False),
    *(sa.Column(n, sa.Integer, nullable=False) for n in ("claims", "depth", "level", "redirects")),
    sa.Column("via", sa.Text),
    sa.Column("hop", sa.Text),
    sa.Column("weight", sa.Double, nullable=False),
    # Its place in its site's queue; null unless it is queued.
    sa.Column("rank", sa.BigInteger),
    sa.Column("found", sa.Integer, nullable=False),
    sa.Column("target", sa.Text),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("counted", sa.Boolean, nullable=False),
    sa.Column("stale", sa.Boolean, nullable=False),
    partial_index("frontier_queue", "run", "host", "rank", where="rank IS NOT NULL"),
    partial_index("frontier_stale", "run", "host", where="stale"),
    sqlite_with_rowid=False,
)

# The domains, sites and folders that seeds have brought into scope.
roots = sa.Table(
    "frontier_roots",
    metadata,
    _run(),
    sa.Column("site", Key, primary_key=True),
    sa.Column("folders", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)

robots = sa.Table(
    "frontier_robots",
    metadata,
    _run(),
    sa.Column("host", Key, primary_key=True),
    sa.Column("hash", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("expires", sa.Double, nullable=False),
    sa.Column("rules", sa.Text),
    sa.Column("target", sa.Text),
    sa.Column("failure", sa.Text),
    sqlite_with_rowid=False,
)
