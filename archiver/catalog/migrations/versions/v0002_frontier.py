"""The frontier and its leases."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("crawl_uid", KEY, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("orders", sa.JSON(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("crawl_uid"),
    )
    op.create_table(
        "workers",
        sa.Column("id", KEY, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("stop", sa.Boolean(), nullable=False),
        sa.Column("heartbeat", sa.BigInteger(), nullable=False),
        sa.Column("expires", sa.BigInteger(), nullable=False),
        sa.Column("commits", sa.BigInteger(), nullable=False),
        sa.Column("granted", sa.BigInteger(), nullable=False),
        sa.Column("rate", sa.Float(), nullable=False),
        sa.Column("fetched", sa.BigInteger(), nullable=False),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.Column("captured", sa.BigInteger(), nullable=False),
        sa.Column("duplicates", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("refused", sa.BigInteger(), nullable=False),
        sa.Column("too_deep", sa.BigInteger(), nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("saved", sa.BigInteger(), nullable=False),
        sa.Column("written", sa.BigInteger(), nullable=False),
        sa.Column("sites", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_workers_run", "workers", ["run"])
    op.create_table(
        "leases",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("worker", KEY),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("run", "part"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "frontier_mail",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("letter", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "frontier_sites",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("host", KEY, nullable=False),
        sa.Column("domain", KEY, nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.Column("urgent", sa.BigInteger(), nullable=False),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.Column("embeds", sa.BigInteger(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.BigInteger(), nullable=False),
        sa.Column("ended", sa.Double(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("delay", sa.Double(), nullable=False),
        sa.Column("watch", sa.Text()),
        sa.PrimaryKeyConstraint("run", "host"),
        sqlite_with_rowid=False,
    )
    op.create_index("frontier_sites_by_domain", "frontier_sites", ["run", "domain"])
    op.create_index(
        "frontier_sites_waiting",
        "frontier_sites",
        ["run", "turn", "part", "urgent"],
        sqlite_where=sa.text("queued > 0"),
        postgresql_where=sa.text("queued > 0"),
    )
    op.create_table(
        "frontier_urls",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("host", KEY, nullable=False),
        sa.Column("hash", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("claims", sa.Integer(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("redirects", sa.Integer(), nullable=False),
        sa.Column("via", sa.Text()),
        sa.Column("hop", sa.Text()),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("rank", sa.BigInteger()),
        sa.Column("found", sa.Integer(), nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run", "host", "hash"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "frontier_queue",
        "frontier_urls",
        ["run", "host", "rank"],
        sqlite_where=sa.text("rank IS NOT NULL"),
        postgresql_where=sa.text("rank IS NOT NULL"),
    )
    op.create_index(
        "frontier_stale",
        "frontier_urls",
        ["run", "host"],
        sqlite_where=sa.text("stale"),
        postgresql_where=sa.text("stale"),
    )
    op.create_table(
        "frontier_roots",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("site", KEY, nullable=False),
        sa.Column("folders", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run", "site"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "frontier_robots",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("host", KEY, nullable=False),
        sa.Column("hash", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.Column("rules", sa.Text()),
        sa.Column("target", sa.Text()),
        sa.Column("failure", sa.Text()),
        sa.PrimaryKeyConstraint("run", "host", "hash"),
        sqlite_with_rowid=False,
    )
