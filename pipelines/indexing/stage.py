"""Stages: what is derived from the tables, and kept up to date through the change log."""

from collections.abc import Callable, Sequence
from typing import Protocol

from archiver.catalog import Catalog, changes, files, totals
from archiver.catalog.changes import Change
from archiver.catalog.files import CatalogFile

#: Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

#: A stage is given about this many captures or URL keys at a time.
ROUND_SIZE = 50_000
_MAX_ENTRIES = 10_000


class Stage(Protocol):
    """Something derived from the archive's files, such as the index of their text.

    Both operations are durable when they return. After a kill they are called again with the same
    arguments, so they must be safe to repeat.
    """

    #: Names its entries in the change log.
    name: str

    def process(self, stored: Sequence[CatalogFile]) -> None:
        """Derive from these files, which are new or have changed. Their tables are written."""

    def delete(self, keys: Sequence[str]) -> None:
        """Delete what came from those captures of these URL keys that the catalog no longer has."""


def register(catalog: Catalog, stage: Stage) -> None:
    """Start a stage's log, if it is new to this archive."""
    with catalog.read() as connection:
        is_known = stage.name in changes.stages(connection)
    if not is_known:
        with catalog.write() as connection:
            changes.add_stage(connection, stage.name)


def apply_changes(catalog: Catalog, stage: Stage) -> None:
    """Give a stage the entries of its log, until there are none."""
    while True:
        with catalog.read() as connection:
            entries = changes.oldest(connection, stage.name, _MAX_ENTRIES)
            ids = {entry.file_id for entry in entries if entry.file_id is not None}
            entries = _one_round(entries, totals.captures_by_file(connection, ids))
            stored = files.find(connection, ids=ids & {entry.file_id for entry in entries})
        if not entries:
            return
        if keys := [entry.urlkey for entry in entries if entry.urlkey is not None]:
            stage.delete(keys)
        if stored:
            stage.process(stored)
        with catalog.write() as connection:
            changes.finish(connection, entries)


def _one_round(entries: list[Change], captures: dict[int, int]) -> list[Change]:
    size = 0
    for count, entry in enumerate(entries, 1):
        size += 1 if entry.file_id is None else captures.get(entry.file_id, 0)
        if size >= ROUND_SIZE:
            return entries[:count]
    return entries
