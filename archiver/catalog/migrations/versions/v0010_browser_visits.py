"""How many of a site's pages a crawl has loaded in the browser, and whether the site needs it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for column in (
        sa.Column("visits", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("needs_browser", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("frontier_sites", column)
