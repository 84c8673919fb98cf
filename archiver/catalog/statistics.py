"""Counts over the whole catalog that yearly statistics need."""

import sqlalchemy as sa

from archiver.catalog.files import FileState
from archiver.catalog.fixity import CopyCondition, checks
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import captures, files
from archiver.catalog.searchable import searchable
from archiver.model.dates import Period


def stored_files(connection: sa.Connection) -> sa.Result[*tuple[object, ...]]:
    """Each stored file's key, size and time, and its sound, bad and unreachable copies."""
    copies = (
        sa.func.count().filter(checks.c.condition.in_(conditions))
        for conditions in (
            [CopyCondition.SOUND],
            [CopyCondition.MISSING, CopyCondition.DAMAGED],
            [CopyCondition.UNREACHABLE],
        )
    )
    described = files.c["key", "size", "stored"]
    query = (
        sa.select(*described, *copies)
        .outerjoin(checks, checks.c.file_id == files.c.id)
        .where(files.c.state == FileState.STORED)
        .group_by(*described)
    )
    return connection.execute(query, execution_options={"stream_results": True})


def searchable_captures(connection: sa.Connection, period: Period) -> int:
    """How many captures of this period have their text in the search index."""
    is_it = (searchable.c.file_id == captures.c.file_id) & (
        searchable.c.offset == captures.c.offset
    )
    query = (
        sa.select(sa.func.count())
        .select_from(searchable.join(captures, is_it).join(files, files.c.id == captures.c.file_id))
        .where(files.c.state == FileState.STORED, ~IS_RENDERING)
        .where(captures.c.timestamp.between(period.first, period.last))
    )
    return connection.scalar(query) or 0
