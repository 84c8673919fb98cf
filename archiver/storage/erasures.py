"""The records of erasures: in the store, which is authoritative, and in the catalog."""

from archiver.catalog import erasures, rewrites
from archiver.errors import NotArchived
from archiver.model import dates
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import surt_key, typed_url


def every(storage: Storage) -> list[Erasure]:
    """Oldest first."""
    with storage.catalog.read() as connection:
        return erasures.every(connection)


def get(storage: Storage, erasure_id: str) -> Erasure:
    for erasure in every(storage):
        if erasure.id == erasure_id.strip().lower():
            return erasure
    raise NotArchived(f"There is no erasure {erasure_id!r}. To list them: archiver erasures")


def save(storage: Storage, erasure: Erasure) -> None:
    """Running crawls apply it within a second."""
    storage.writable_stores().put(layout.erasure_key(erasure.id), erasures.encode(erasure).encode())
    with storage.catalog.write() as connection:
        erasures.save(connection, erasure)
    rewrites.notify_workers(storage.catalog)


def is_erased(storage: Storage, url: str) -> bool:
    """Whether an erasure forbids capturing this URL now."""
    barred = ErasedUrls.barred_by(every(storage))
    return bool(barred) and barred.covers(surt_key(typed_url(url)), dates.now())
