"""`Archive`, the public Python interface. Only commands and users hold one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from archiver.access.rulebook import Rulebook
from archiver.errors import ArchiverError, Damaged
from archiver.model.capture import Capture, Selection
from archiver.model.rules import Visitor
from archiver.model.versions import with_variants
from archiver.settings import Settings, loading
from archiver.settings.command import ArchiveCommand
from archiver.storage.storage import Storage
from archiver.store import FolderStore, layout
from archiver.urls import Match
from archiver.view import View, ViewFactory

if TYPE_CHECKING:
    from archiver.search import SearchIndex
    from archiver.search.results.types import Hit
    from archiver.tables import Tables


class Archive:
    """An open archive. It is thread-safe, and a pickled copy opens its own connections."""

    def __init__(self, root: Path, settings: Settings, overrides: Mapping[str, Any]) -> None:
        self.root = root
        self.settings = settings
        self.overrides = dict(overrides)
        self.command = ArchiveCommand(root, self.overrides)
        self.storage = Storage(root, settings.store, settings.catalog)
        self.views = ViewFactory(self.storage, lambda: self.rulebook, lambda: self.search_index)

    @classmethod
    def open(
        cls, folder: str | Path | None = None, overrides: Mapping[str, Any] | None = None
    ) -> Self:
        """The archive in `folder`, else in `$ARCHIVER_HOME`, else in the current folder.

        `overrides` replaces settings by their dotted keys: `{"crawl.min_delay": 2}`.
        """
        root = Path(folder or os.environ.get("ARCHIVER_HOME") or ".").expanduser().absolute()
        if not (root / loading.FILE_NAME).is_file():
            raise ArchiverError(
                f"There is no archive in {root}: it has no {loading.FILE_NAME}.\n"
                "Name one with -C DIR, or make one: archiver init DIR --country pt --contact EMAIL"
            )
        archive = cls(
            root, loading.load(root / loading.FILE_NAME, overrides or {}), overrides or {}
        )
        store = archive.storage.stores.primary
        if isinstance(store, FolderStore) and store.root.is_dir():
            # `verify --repair` must run despite a damaged format marker. Each write checks it.
            with suppress(Damaged):
                layout.check_format(store)
        return archive

    @classmethod
    def create(
        cls, folder: Path, country: str, contact: str, settings: Mapping[str, Any] | None = None
    ) -> Self:
        """A new archive, with `settings` (by dotted key) in force. No server is contacted."""
        from archiver.ops import init

        init.write_settings(folder, country, contact, settings)
        archive = cls.open(folder)
        store = archive.storage.stores.primary
        if isinstance(store, FolderStore) and store.root.is_relative_to(archive.root):
            # Readers treat a missing folder as a disk that is not mounted.
            store.create()
        return archive

    def captures(
        self,
        url: str | None = None,
        *,
        match: Match | str | None = None,
        crawl: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Iterator[Capture]:
        """The captures that match a URL, or all captures, by URL key and then by time."""
        if crawl is not None:
            self.storage.crawl(crawl)
        selection = Selection.typed(url, match=match, since=since, until=until, crawl=crawl)
        return with_variants(self.unrestricted.captures(selection))

    def get(self, url: str, at: str | None = None) -> bytes:
        """The decoded body of the best capture near a date, by default the latest."""
        view = self.unrestricted
        with view.open(view.find(url, at)) as response:
            return b"".join(response.body())

    def search(
        self, query: str, *, since: str | None = None, until: str | None = None, limit: int = 10
    ) -> list["Hit"]:
        """The best pages for a query within the dates, one hit a page."""
        from archiver.search.query.request import SearchQuery

        request = SearchQuery(query, since, until)
        results = self.unrestricted.search.search(request, limit=limit, per_site=None)
        return list(results.hits)

    def view(self, visitor: Visitor) -> View:
        """What the access rules let this visitor see now. Make a new view for each request."""
        return self.views.for_visitor(visitor)

    @property
    def unrestricted(self) -> View:
        """The operator's view, to which no rule applies."""
        return self.views.unrestricted

    @cached_property
    def rulebook(self) -> Rulebook:
        """The access rules."""
        return Rulebook(self.storage.catalog, self.storage.writable_stores)

    @cached_property
    def tables(self) -> "Tables":
        """The Parquet tables."""
        from archiver.tables import Tables

        return Tables(self.storage, self.settings.tables)

    @cached_property
    def search_index(self) -> "SearchIndex":
        from archiver.search import SearchIndex

        return SearchIndex.of(self.storage, self.settings, self.command)

    def close(self) -> None:
        self.storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.root, self.settings, self.overrides)
