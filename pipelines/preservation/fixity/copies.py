"""Checking every copy of one file and of its manifest, and mending the bad from the sound."""

import dataclasses
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from archiver.archive import Archive
from archiver.catalog import fetches, fixity
from archiver.catalog.files import CatalogFile
from archiver.catalog.fixity import CopyCondition, FixityCheck
from archiver.errors import Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.store import Store, layout, manifest
from archiver.store.replicated import is_gone
from archiver.warc.streams import BLOCK
from pipelines.executor.scratch import local_copy
from pipelines.preservation import quarantine
from pipelines.preservation.fixity import records
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.metadata_files import CATALOG


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckOptions:
    """Stores are named by their place in `Stores.all`, since a task may go to another machine."""

    run: int
    reachable: tuple[int, ...]
    mend: tuple[int, ...] = ()
    records: bool = False


def check_file(archive: Archive, file: CatalogFile, orders: CheckOptions) -> list[FixityFinding]:
    every = archive.storage.stores.all
    stores = [every[number] for number in orders.reachable]
    mend = [every[number] for number in orders.mend]
    holders, key = archive.storage.copies(file.key)
    # A file in place is someone else's to write to.
    faults = {s: _fault(s, key, file) for s in (holders.all if file.location else stores)}
    sound = next((store for store, found in faults.items() if found is None), None)
    findings = {}
    for store, found in faults.items():
        if found and sound and found.trouble is not FindingKind.UNREACHABLE:
            found = dataclasses.replace(found, remedy=sound.url)
            if store in mend:
                found = found.mended(partial(_copy, archive, file, sound, store))
        if found:
            findings[store] = found
    _save(archive, file, orders.run, {store: findings.get(store) for store in faults})
    result = [*findings.values(), *_check_manifests(archive, file, stores, mend)]
    # Where no copy is sound, this tells which records the damage has touched.
    damaged = (store for store, found in findings.items() if found.trouble is FindingKind.DAMAGED)
    if (
        orders.records
        and not layout.is_original(file.key)
        and (read := sound or next(damaged, None))
    ):
        result += records.check(archive, read, key, file.key)
    return result


def _fault(store: Store, key: str, file: CatalogFile) -> FixityFinding | None:
    """What is wrong with the copy that a store has under `key`."""
    finding = partial(FixityFinding, file=file.key, store=store.url)
    where = f"it should be at {file.location}" if file.location else ""
    try:
        size = None if is_gone(store) else store.size(key)
        if size is None:
            return finding(FindingKind.MISSING, detail=where)
        if size != file.size:
            detail = f"it has {size:,} bytes, and should have {file.size:,}"
        elif _sha256(store, key, size) != file.sha256:
            detail = "its SHA-256 is not the recorded one"
        else:
            return None
    except Missing:
        return finding(FindingKind.MISSING, detail=where)
    except Unavailable as error:
        return finding(FindingKind.UNREACHABLE, detail=f"it was not checked. {error}")
    return finding(FindingKind.DAMAGED, detail=f"{detail}; {where}".rstrip("; "))


def _sha256(store: Store, key: str, size: int) -> str:
    """Raises `Unavailable` unless all of the copy was read: a failed read is not damage."""
    digest, count = hashlib.sha256(), 0
    with store.open(key) as stream:
        while piece := stream.read(BLOCK):
            digest.update(piece)
            count += len(piece)
    if count != size:
        raise Unavailable(f"The store at {store.url} gave {count:,} of its {size:,} bytes.")
    return digest.hexdigest()


def _copy(archive: Archive, file: CatalogFile, sound: Store, bad: Store) -> str | None:
    with local_copy(archive, sound, file.key) as path:
        return quarantine.replace_file(bad, file.key, path, file.sha256 or "")


def _save(
    archive: Archive, file: CatalogFile, run: int, findings: dict[Store, FixityFinding | None]
) -> None:
    with archive.storage.catalog.write() as connection:
        earlier = {check.store: check for check in fixity.bad_copies(connection, file.id)}
        checks = []
        for store, found in findings.items():
            condition = CopyCondition(found.trouble if found and not found.repaired else "sound")
            check = FixityCheck(file.key, store.url, condition, dates.now())
            # Known damage stays on record until the copy has been read again.
            is_unread = condition is CopyCondition.UNREACHABLE
            checks.append(earlier.get(store.url, check) if is_unread else check)
        fixity.save(connection, file.id, run, checks)


def _check_manifests(
    archive: Archive, file: CatalogFile, stores: list[Store], mend: list[Store]
) -> Iterator[FixityFinding]:
    key = file.key + layout.MANIFEST_SUFFIX
    sound: dict[Store, bytes] = {}
    faults: dict[Store, tuple[FindingKind, str]] = {}
    for store in stores:
        try:
            if is_gone(store):
                raise Missing
            if manifest.check(key, data := store.get(key)) == file.manifest:
                sound[store] = data
            else:
                faults[store] = (FindingKind.DAMAGED, "it differs from the catalog's account")
        except Missing:
            faults[store] = (FindingKind.MISSING, "")
        except Damaged:
            faults[store] = (FindingKind.DAMAGED, "it cannot be read")
        except Unavailable as error:
            yield FixityFinding(FindingKind.UNREACHABLE, key, store.url, str(error))
    for store, (trouble, detail) in faults.items():
        source = next(iter(sound), None)
        found = FixityFinding(
            trouble, key, store.url, detail, remedy=source.url if source else CATALOG
        )
        if store in mend:
            data = sound[source] if source else _manifest_from_catalog(archive, file)
            found = found.mended(partial(quarantine.replace_data, store, key, data))
        yield found


def _manifest_from_catalog(archive: Archive, file: CatalogFile) -> bytes:
    with archive.storage.catalog.read() as connection:
        return manifest.encode(file.manifest, fetches.of_file(connection, file.id))
