"""What must change together with a stored file's captures: totals, indexing and the change log."""

import sqlalchemy as sa

from archiver.catalog import changes, indexing, media_links, searchable, totals
from archiver.catalog import files as file_rows
from archiver.catalog.files import FileState
from archiver.catalog.schema import files, references


def added(connection: sa.Connection, file_id: int) -> None:
    """Call it in the transaction that stores a file, once its captures are in."""
    totals.add_file(connection, file_id)
    indexing.reopen(connection, file_id)


def changed(connection: sa.Connection, file_id: int) -> None:
    """Call it in the transaction that gives a file's revisits other originals."""
    totals.recount_file(connection, file_id)
    indexing.reopen(connection, file_id)


def drop_rows(connection: sa.Connection, file_id: int) -> None:
    """Delete a file's captures and log entries, and undo all that counted on them."""
    if totals.subtract_file(connection, file_id):
        changes.add_keys_of(connection, file_id)
        indexing.release(connection, file_id)
        searchable.replace(connection, file_id, [])
        media_links.replace(connection, file_id, [])
    file_rows.drop_rows(connection, file_id)


def remove(connection: sa.Connection, file_id: int) -> None:
    """Take a stored file out of the catalog. The next `index` deletes all derived from it.

    The caller sees to the store, and to any revisit whose payload is in this file.
    """
    drop_rows(connection, file_id)
    connection.execute(references.delete().where(references.c.file_id == file_id))
    connection.execute(files.update().where(files.c.id == file_id).values(state=FileState.LOST))
