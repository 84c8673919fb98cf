"""`Storage`: the stores together with the catalog."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from archiver.catalog import Catalog, crawls, files
from archiver.errors import NotArchived, Unavailable
from archiver.model.crawl import Crawl
from archiver.settings.storage import CatalogSettings, StoreSettings
from archiver.store import FolderStore, Store, crawl_records, layout, open_store, split_address
from archiver.store.replicated import Stores


class Storage:
    """An archive's stores, and the catalog that lists what they hold.

    Safe to share between threads. It can be pickled, and then opens its own connections.
    """

    def __init__(self, root: Path, store: StoreSettings, catalog: CatalogSettings) -> None:
        self.root = root
        self.store_settings = store
        self.catalog_settings = catalog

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
        """Save a crawl. The store comes first, since the catalog can be rebuilt from it."""
        self.writable_stores().put(layout.crawl_key(crawl.uid), crawl_records.encode(crawl))
        with self.catalog.write() as connection:
            crawls.save(connection, crawl)

    @cached_property
    def catalog(self) -> Catalog:
        catalog = Catalog(self.catalog_settings.url, self.root)
        # Check the revision twice: another worker may create the catalog and the store while this
        # one reads the store.
        if (
            catalog.revision() is None
            and self._stores_hold_an_archive()
            and catalog.revision() is None
        ):
            # An empty catalog would answer "not archived", and would apply no access rule.
            raise Unavailable(
                f"The catalog at {catalog.url} is empty, but the store holds an archive.\n"
                "Nothing is lost. To make the catalog again, run: archiver rebuild"
            )
        catalog.migrate()
        return catalog

    @cached_property
    def stores(self) -> Stores:
        """For reading. To write, use `writable_stores`."""
        settings = self.store_settings
        return Stores(self.store_at(settings.url), [self.store_at(u) for u in settings.replicas])

    def store_at(self, url: str) -> Store:
        return open_store(url, base=self.root, endpoint=self.store_settings.endpoint)

    def writable_stores(self) -> Stores:
        """The stores, after checking that the primary exists and has our format."""
        primary = self.stores.primary
        with self.catalog.read() as connection:
            is_new = not crawls.every(connection, with_erased=True)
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

    def close(self) -> None:
        if catalog := self.__dict__.get("catalog"):
            catalog.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.root, self.store_settings, self.catalog_settings)

    def _stores_hold_an_archive(self) -> bool:
        if _holds_an_archive(self.stores.primary):
            return True
        for replica in self.stores.replicas:
            with suppress(Unavailable):
                if _holds_an_archive(replica):
                    return True
        return False


def _holds_an_archive(store: Store) -> bool:
    if isinstance(store, FolderStore) and not store.root.exists():
        return False
    layout.check_format(store)
    return any(any(store.list(folder)) for folder in (layout.CRAWLS, layout.RULES, layout.ERASURES))
