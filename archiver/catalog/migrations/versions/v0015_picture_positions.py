"""Where a photograph was taken."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for name in ("latitude", "longitude"):
        op.add_column("picture_contents", sa.Column(name, sa.Float()))
    # The rows are a cache, and these were read without their positions.
    op.execute("DELETE FROM picture_contents")
