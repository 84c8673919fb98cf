"""`Archive`: an archive's folder, opened. It sees everything; visitors get a `View` of it."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from archiver.access.view import View
from archiver.catalog import Catalog, crawls, files
from archiver.errors import ArchiverError, Damaged, NotArchived, Unavailable
from archiver.model.capture import Capture, Selection
from archiver.model.crawl import Crawl
from archiver.model.rules import UNRESTRICTED, Visitor
from archiver.model.versions import with_variants
from archiver.settings import Settings, loading
from archiver.settings.manual import toml_value
from archiver.store import FolderStore, Store, crawl_records, layout, open_store, split_address
from archiver.store.replicated import Stores
from archiver.urls import Match

if TYPE_CHECKING:
    from archiver.access.rulebook import Rulebook
    from archiver.search.results.types import Hit


class Archive:
    """Safe to share between threads. It can be pickled, and then opens its own connections."""

    def __init__(self, root: Path, settings: Settings, overrides: Mapping[str, Any]) -> None:
        self.root = root
        self.settings = settings
        self.overrides = dict(overrides)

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
        store = archive.stores.primary
        if isinstance(store, FolderStore) and store.root.is_dir():
            # A damaged mark must not keep `verify --repair` out. Each write checks it again.
            with suppress(Damaged):
                layout.check_format(store)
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
        """The captures of a URL, or of all that `match` makes it stand for, or all of them."""
        if crawl is not None:
            self.crawl(crawl)
        wanted = Selection.typed(url, match=match, since=since, until=until, crawl=crawl)
        return with_variants(self.unrestricted.captures(wanted))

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

        question = SearchQuery(query, since, until)
        results = self.unrestricted.search.search(question, limit=limit, per_site=None)
        return list(results.hits)

    def view(self, visitor: Visitor) -> View:
        """What the access rules let this visitor see now. Take a new view for each request."""
        return View(self, self.rulebook.gate(visitor))

    @property
    def unrestricted(self) -> View:
        """The operator's view, which no rule narrows."""
        return View(self, UNRESTRICTED)

    @cached_property
    def rulebook(self) -> "Rulebook":
        from archiver.access.rulebook import Rulebook

        return Rulebook(self.catalog, self.writable_stores)

    def crawls(self) -> list[Crawl]:
        """Oldest first."""
        with self.catalog.read() as connection:
            return crawls.every(connection)

    def crawl(self, name: str) -> Crawl:
        with self.catalog.read() as connection:
            found = crawls.named(connection, name)
        if found is None:
            raise NotArchived(f"There is no crawl named {name!r}. To list them: archiver status")
        return found

    def save_crawl(self, crawl: Crawl) -> None:
        """Record a new or changed crawl: in the store first, since the store is the truth."""
        self.writable_stores().put(layout.crawl_key(crawl.uid), crawl_records.encode(crawl))
        with self.catalog.write() as connection:
            crawls.save(connection, crawl)

    @cached_property
    def catalog(self) -> Catalog:
        catalog = Catalog(self.settings.catalog.url, self.root)
        # Asked twice, since another worker may begin both while the store is being looked at.
        if catalog.revision() is None and self._store_has_history() and catalog.revision() is None:
            # An empty catalog would answer "not archived", and would know no access rule.
            raise Unavailable(
                f"The catalog at {catalog.url} is empty, but the store holds an archive.\n"
                "Nothing is lost. To make the catalog again, run: archiver rebuild"
            )
        catalog.migrate()
        return catalog

    @cached_property
    def stores(self) -> Stores:
        """For reading. To write, use `writable_stores`."""
        settings = self.settings.store
        return Stores(self.store_at(settings.url), [self.store_at(u) for u in settings.replicas])

    def store_at(self, url: str) -> Store:
        return open_store(url, base=self.root, endpoint=self.settings.store.endpoint)

    def writable_stores(self) -> Stores:
        """The stores, once the primary is known to be there and to be in our format."""
        primary = self.stores.primary
        with self.catalog.read() as connection:
            is_new = not crawls.every(connection)
        if is_new:
            layout.mark(primary)
        elif not layout.check_format(primary):
            raise Unavailable(
                f"The store at {primary.url} is empty, but the catalog lists crawls. Nothing was "
                "written. Check store.url and that its disk is mounted.\n"
                "To fill it again from a replica, run: archiver verify --repair"
            )
        return self.stores

    def copies(self, key: str) -> tuple[Stores, str]:
        """The stores that hold a WARC file, and its key in them."""
        if not key.startswith(layout.IN_PLACE):
            return self.stores, key
        with self.catalog.read() as connection:
            (file,) = files.find(connection, key=key, state=None)
        url, name = split_address(file.location or "")
        return Stores(self.store_at(url)), name

    def command(self, *arguments: str) -> list[str]:
        """The command line that runs `archiver` on this archive with these same overrides."""
        settings = [f"--set={key}={toml_value(value)}" for key, value in self.overrides.items()]
        return [sys.executable, "-P", "-m", "archiver", "-C", str(self.root), *settings, *arguments]

    def close(self) -> None:
        if catalog := self.__dict__.get("catalog"):
            catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.root, self.settings, self.overrides)

    def _store_has_history(self) -> bool:
        if _has_history(self.stores.primary):
            return True
        for replica in self.stores.replicas:
            with suppress(Unavailable):
                if _has_history(replica):
                    return True
        return False


def _has_history(store: Store) -> bool:
    if isinstance(store, FolderStore) and not store.root.exists():
        return False
    layout.check_format(store)
    return any(any(store.list(folder)) for folder in (layout.CRAWLS, layout.RULES))
