"""What the catalog remembers of the search index, to tell whether the change log is enough."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from archiver.catalog import index_state

_NAME = "search"


@dataclass(frozen=True, slots=True)
class SearchState:
    """The search index as the last update left it."""

    #: A hash of the format and the settings that it was written with.
    signature: str = ""
    #: A stamp that was written last. An index without it was deleted, restored or replaced.
    witness: int | None = None
    #: A sweep compares every URL with the index. This is the last key that it has done, "" before
    #: the first, and None if no sweep is under way.
    swept: str | None = None


def load(connection: sa.Connection) -> SearchState:
    return SearchState(**index_state.load(connection, _NAME) or {})


def change(connection: sa.Connection, **values: Any) -> None:
    index_state.save(connection, _NAME, asdict(replace(load(connection), **values)))


def start_sweep(connection: sa.Connection) -> None:
    change(connection, swept="")
