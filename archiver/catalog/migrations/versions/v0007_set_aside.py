"""Why a crawl has stopped asking a site, and the session that it holds there."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("frontier_sites", sa.Column("set_aside", sa.Text()))
    op.add_column("frontier_sites", sa.Column("session", sa.Text()))
