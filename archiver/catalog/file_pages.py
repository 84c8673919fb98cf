"""Lists all of an archive's files a page at a time, so that neither memory nor a query is held."""

from collections.abc import Iterator

import sqlalchemy as sa

from archiver.catalog import files, schema
from archiver.catalog.database import Catalog
from archiver.catalog.files import CatalogFile, FileState

PAGE_SIZE = 1000
_id = schema.files.c.id


def every(catalog: Catalog, state: FileState | None = FileState.STORED) -> Iterator[CatalogFile]:
    """In the order in which they were begun."""
    query, after = sa.select(_id).order_by(_id).limit(PAGE_SIZE), 0
    while True:
        with catalog.read() as connection:
            if not (ids := connection.scalars(query.where(_id > after)).all()):
                return
            page = files.find(connection, state=state, ids=ids)
        yield from page
        after = ids[-1]
