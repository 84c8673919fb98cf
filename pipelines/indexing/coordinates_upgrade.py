"""Has an earlier release's files read again, once: its tables lack the pages' coordinates."""

from collections.abc import Iterator
from contextlib import contextmanager

from archiver.catalog import Catalog, files, index_state, indexing

_NAME, _REOPENED, _DONE = "coordinates", "reopened", "done"


@contextmanager
def reading_again(catalog: Catalog) -> Iterator[None]:
    """Around an update of the tables. One that is killed goes on with the files that are left."""
    if (state := _state(catalog)) is None:
        with catalog.write() as connection:
            for file in files.find(connection):
                indexing.reopen(connection, file.id)
            index_state.save(connection, _NAME, _REOPENED)
    yield
    if state != _DONE:
        with catalog.write() as connection:
            index_state.save(connection, _NAME, _DONE)


def is_done(catalog: Catalog) -> bool:
    """It is part of each stamp, so entries that were made from the old tables are made again."""
    return _state(catalog) == _DONE


def _state(catalog: Catalog) -> object:
    with catalog.read() as connection:
        return index_state.load(connection, _NAME)
