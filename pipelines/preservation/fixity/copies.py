"""Checking every copy of one file and its manifest, and repairing bad copies from a valid one."""

import dataclasses
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from archiver.catalog import fetches, files, fixity
from archiver.catalog.files import CatalogFile
from archiver.catalog.fixity import CopyCondition, FixityCheck
from archiver.errors import Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.storage.storage import Storage
from archiver.store import Store, layout, manifest
from archiver.store.replicated import is_gone
from archiver.warc.streams import BLOCK
from pipelines.executor.scratch import local_copy
from pipelines.preservation import quarantine
from pipelines.preservation.fixity import records
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.metadata_files import CATALOG
from pipelines.preservation.locking import content_lock


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckOptions:
    """What `check_file` checks and repairs."""

    run: int
    #: Stores are given by their index in `Stores.all`, since a task may run on another machine.
    reachable: tuple[int, ...]
    repair_stores: tuple[int, ...] = ()
    records: bool = False


def check_file(storage: Storage, file: CatalogFile, options: CheckOptions) -> list[FixityFinding]:
    """A file that has been replaced since it was listed is not checked, and never restored."""
    with content_lock(storage, file.sha256 or ""):
        with storage.catalog.read() as connection:
            is_stored = bool(files.find(connection, ids=[file.id]))
        return _check_file(storage, file, options) if is_stored else []


def _check_file(storage: Storage, file: CatalogFile, options: CheckOptions) -> list[FixityFinding]:
    all_stores = storage.stores.all
    stores = [all_stores[number] for number in options.reachable]
    repair_stores = [all_stores[number] for number in options.repair_stores]
    copies, key = storage.copies(file.key)
    # A file imported in place has one copy, outside the stores, which is never written to.
    problems = {s: _check_copy(s, key, file) for s in (copies.all if file.location else stores)}
    valid = next((store for store, finding in problems.items() if finding is None), None)
    findings = {}
    for store, finding in problems.items():
        if finding and valid and finding.trouble is not FindingKind.UNREACHABLE:
            finding = dataclasses.replace(finding, remedy=valid.url)
            if store in repair_stores:
                finding = finding.with_repair(partial(_replace_copy, storage, file, valid, store))
        if finding:
            findings[store] = finding
    result = [*findings.values(), *_check_manifests(storage, file, stores, repair_stores)]
    _record_checks(storage, file, options.run, [store.url for store in problems], result)
    # If no copy is valid, reading a damaged one shows which records are affected.
    damaged = (
        store for store, finding in findings.items() if finding.trouble is FindingKind.DAMAGED
    )
    if (
        options.records
        and not layout.is_original(file.key)
        and (to_read := valid or next(damaged, None))
    ):
        result += records.check(storage, to_read, key, file.key)
    return result


def _check_copy(store: Store, key: str, file: CatalogFile) -> FixityFinding | None:
    """What is wrong with the copy that a store has under `key`."""
    problem = partial(FixityFinding, file=file.key, store=store.url)
    where = f"it should be at {file.location}" if file.location else ""
    try:
        size = None if is_gone(store) else store.size(key)
        if size is None:
            return problem(FindingKind.MISSING, detail=where)
        if size != file.size:
            detail = f"it has {size:,} bytes, and should have {file.size:,}"
        elif _sha256(store, key, size) != file.sha256:
            detail = "its SHA-256 is not the recorded one"
        else:
            return None
    except Missing:
        return problem(FindingKind.MISSING, detail=where)
    except Unavailable as error:
        return problem(FindingKind.UNREACHABLE, detail=f"it was not checked. {error}")
    return problem(FindingKind.DAMAGED, detail=f"{detail}; {where}".rstrip("; "))


def _sha256(store: Store, key: str, size: int) -> str:
    """Raises `Unavailable` unless all of the copy was read: a failed read is not damage."""
    digest, count = hashlib.sha256(), 0
    with store.open(key) as stream:
        while chunk := stream.read(BLOCK):
            digest.update(chunk)
            count += len(chunk)
    if count != size:
        raise Unavailable(f"The store at {store.url} gave {count:,} of its {size:,} bytes.")
    return digest.hexdigest()


def _replace_copy(storage: Storage, file: CatalogFile, valid: Store, target: Store) -> str | None:
    with local_copy(storage.root, valid, file.key) as path:
        return quarantine.replace_file(target, file.key, path, file.sha256 or "")


def _record_checks(
    storage: Storage, file: CatalogFile, run: int, urls: list[str], findings: list[FixityFinding]
) -> None:
    """A copy is sound only if its manifest is too. The file's own problem comes first."""
    conditions: dict[str, CopyCondition] = dict.fromkeys(urls, CopyCondition.SOUND)
    for finding in reversed(findings):
        is_unread = finding.trouble is FindingKind.UNREACHABLE
        is_known_bad = conditions.get(finding.store or "", CopyCondition.SOUND) != "sound"
        if finding.store and not finding.repaired and not (is_unread and is_known_bad):
            conditions[finding.store] = CopyCondition(finding.trouble)
    with storage.catalog.write() as connection:
        earlier = {check.store: check for check in fixity.bad_copies(connection, file.id)}
        checks = []
        for url, condition in conditions.items():
            check = FixityCheck(file.key, url, condition, dates.now())
            # Known damage stays on record until the copy has been read again.
            is_unread = condition is CopyCondition.UNREACHABLE
            checks.append(earlier.get(url, check) if is_unread else check)
        fixity.save(connection, file.id, run, checks)


def _check_manifests(
    storage: Storage, file: CatalogFile, stores: list[Store], repair_stores: list[Store]
) -> Iterator[FixityFinding]:
    key = file.key + layout.MANIFEST_SUFFIX
    valid: dict[Store, bytes] = {}
    problems: dict[Store, tuple[FindingKind, str]] = {}
    for store in stores:
        try:
            if is_gone(store):
                raise Missing
            if manifest.check(key, data := store.get(key)) == file.manifest:
                valid[store] = data
            else:
                problems[store] = (FindingKind.DAMAGED, "it differs from the catalog's record")
        except Missing:
            problems[store] = (FindingKind.MISSING, "")
        except Damaged:
            problems[store] = (FindingKind.DAMAGED, "it cannot be read")
        except Unavailable as error:
            yield FixityFinding(FindingKind.UNREACHABLE, key, store.url, str(error))
    for store, (kind, detail) in problems.items():
        source = next(iter(valid), None)
        finding = FixityFinding(
            kind, key, store.url, detail, remedy=source.url if source else CATALOG
        )
        if store in repair_stores:
            data = valid[source] if source else _manifest_from_catalog(storage, file)
            finding = finding.with_repair(partial(quarantine.replace_data, store, key, data))
        yield finding


def _manifest_from_catalog(storage: Storage, file: CatalogFile) -> bytes:
    with storage.catalog.read() as connection:
        return manifest.encode(file.manifest, fetches.of_file(connection, file.id))
