"""How much a crawl brought in."""

import sqlalchemy as sa

from archiver.catalog.files import FileState
from archiver.catalog.schema import captures, crawls, files


def contents(connection: sa.Connection, crawl: str) -> int:
    """The named crawl's captures with status 200, revisits included."""
    of_crawl = (
        sa.select(files.c.id)
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(crawls.c.name == crawl, files.c.state == FileState.STORED)
    )
    query = sa.select(sa.func.count()).where(
        captures.c.file_id.in_(of_crawl), captures.c.status == 200
    )
    return connection.execute(query).scalar_one()
