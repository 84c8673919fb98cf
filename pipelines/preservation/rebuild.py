"""Rebuilding the catalog from the store alone, or from a replica if the store is gone.

It works on an empty catalog or over an old one, whose frontier and open files it leaves alone.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from archiver.access import rulebook
from archiver.catalog import Catalog, crawls, erasures, file_pages, files, lookup, rules
from archiver.catalog.files import FileState
from archiver.errors import ArchiverError, Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.model.capture import Selection
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.rules import UNRESTRICTED
from archiver.spill import SpilledDict, SpilledList
from archiver.storage.rewrite_lock import rewrite_lock
from archiver.storage.storage import Storage
from archiver.store import Store, crawl_records, layout, split_address
from archiver.store import manifest as manifest_format
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest
from archiver.store.replicated import is_gone
from archiver.warc.scan import scan
from archiver.warc.scanned import ScannedCapture
from pipelines.executor import Executor
from pipelines.executor.scratch import local_copy
from pipelines.preservation.fixity import metadata_files
from pipelines.preservation.fixity.listing import StoreListing
from pipelines.preservation.register import register
from pipelines.preservation.rewritten import hold_unfinished, read_erasure, restore_replacements
from pipelines.spool import revisits


@dataclass(slots=True)
class RebuildResult:
    """What a rebuild restored to the catalog, and what it could not."""

    crawls: int = 0
    rules: int = 0
    files: int = 0
    captures: int = 0
    #: The primary store lacks files that a replica has.
    used_replica: bool = False
    #: What could not be fully restored.
    problems: list[str] = field(default_factory=list)


def rebuild_catalog(
    executor: Executor, progress: Callable[[str, int, int], object] = lambda *_: None
) -> RebuildResult:
    """Safe to stop and run again. The caller rebuilds the tables and search afterwards."""
    storage = executor.storage
    # `storage.catalog` refuses to open an empty catalog beside a store that is not empty.
    with (
        closing(Catalog(storage.catalog_settings.url, storage.root)) as catalog,
        rewrite_lock(storage.root, catalog, shared=True),
    ):
        return _rebuild(executor, catalog, progress)


def _rebuild(
    executor: Executor, catalog: Catalog, progress: Callable[[str, int, int], object]
) -> RebuildResult:
    storage = executor.storage
    listing = StoreListing.of(storage)
    _require_an_archive(storage, listing)
    # Rules come before anything that they hide, so an unreadable rule stops the rebuild.
    rule_texts = {key: _read_rule(listing, key) for key in listing.keys(layout.RULES, ".json")}
    result = RebuildResult(rules=len(rule_texts))
    in_primary: Collection[str] = listing.sizes.get(storage.stores.primary, ())
    result.used_replica = any(key not in in_primary for key in listing.keys())  # noqa: SIM118
    erased = [read_erasure(listing, key) for key in listing.keys(layout.ERASURES, ".json")]
    catalog.migrate()
    with catalog.write() as connection:
        for text in rule_texts.values():
            rules.save(connection, rulebook.decode(text).id, text)
        for erasure in erased:
            erasures.save(connection, erasure)
    reachable = tuple(map(storage.stores.all.index, listing.sizes))
    manifests = _read_manifests(executor, listing, reachable, result)
    _restore_crawls(storage, listing, manifests, result)
    manifests = restore_replacements(storage, listing, manifests, result.problems)
    tasks = _record_arriving(storage, listing, manifests, result)
    size = sum(manifest.size for manifest in tasks) // 20
    results = executor.each(partial(_register_file, reachable=reachable), tasks, size=size)
    for _, (captures, problem) in results:
        result.files += 1
        result.captures += captures
        result.problems += [problem] if problem else []
        progress("Reading files", result.files, len(tasks))
    revisits.resolve(executor)
    _initialise_primary(storage, listing)
    return result


def _require_an_archive(storage: Storage, listing: StoreListing) -> None:
    if not listing.is_empty:
        return
    if listing.unreachable:
        raise Unavailable(f"{next(iter(listing.unreachable.values()))}\nNothing was changed.")
    # A new archive has an empty store too.
    if not is_gone(storage.stores.primary) and not storage.crawls():
        return
    raise ArchiverError(
        f"There is nothing to rebuild from: the store at {storage.stores.primary.url} is "
        "empty or gone, and no replica holds the archive. Nothing was changed.\n"
        "Check store.url and store.replicas, and that their disks are mounted."
    )


def _first_readable(listing: StoreListing, key: str) -> bytes | None:
    copies = listing.copies(key)
    # A store that failed to return it is asked again, so that it raises with the cause.
    unread = (s.get(key) for s, sizes in listing.sizes.items() if key in sizes and s not in copies)
    return next(
        (d for d in chain(copies.values(), unread) if metadata_files.is_readable(key, d)), None
    )


def _read_rule(listing: StoreListing, key: str) -> str:
    if data := _first_readable(listing, key):
        return data.decode()
    raise Damaged(
        f"The access rule {key} cannot be read, and without it the archive could show what it "
        "hides. Nothing was changed.\nRepair it with `archiver verify --repair` or by hand, or "
        "move it out of the store and block again."
    )


def _read_manifests(
    executor: Executor, listing: StoreListing, reachable: tuple[int, ...], result: RebuildResult
) -> Sequence[Manifest]:
    """In the order in which their files were stored."""
    keys = listing.stored_files()
    size = sum(
        size
        for sizes in listing.sizes.values()
        for key, size in sizes.items()
        if key.endswith(layout.MANIFEST_SUFFIX)
    )
    found = SpilledDict[Manifest]()
    for key, manifest in executor.each(
        partial(_read_manifest, reachable=reachable), keys, size=size
    ):
        if manifest:
            found[f"{manifest.sequence:020}{manifest.file}"] = manifest
        else:
            result.problems.append(f"{key}: its manifest is damaged in every store.")
    return SpilledList(found.values())


def _read_manifest(storage: Storage, key: str, reachable: tuple[int, ...]) -> Manifest | None:
    data = _manifest_data(storage, key, reachable)
    return manifest_format.decode(key, data)[0] if data else None


def _manifest_data(storage: Storage, key: str, reachable: tuple[int, ...]) -> bytes | None:
    key += layout.MANIFEST_SUFFIX
    failure = None
    for store in (storage.stores.all[number] for number in reachable):
        try:
            manifest_format.check(key, data := store.get(key))
            return data
        except (Damaged, Missing):
            continue
        except Unavailable as error:
            # A store whose folder is gone has no copy. Any other may have the only valid one.
            failure = failure if is_gone(store) else error
    if failure:
        raise failure
    return None


def _restore_crawls(
    storage: Storage, listing: StoreListing, manifests: Iterable[Manifest], result: RebuildResult
) -> None:
    with storage.catalog.read() as connection:
        known = {crawl.uid: crawl for crawl in crawls.every(connection, with_erased=True)}
    used, catalogued = {manifest.crawl for manifest in manifests}, set(known)
    for key in listing.keys(layout.CRAWLS, ".json"):
        if data := _first_readable(listing, key):
            crawl = crawl_records.decode(key, data)
            known[crawl.uid] = crawl
    for uid in _abandoned_crawls(known, used | catalogued):
        del known[uid]
    for manifest in manifests:
        if manifest.crawl not in known:
            known[manifest.crawl] = _placeholder_crawl(manifest)
            result.problems.append(
                f"{layout.crawl_key(manifest.crawl)} is missing or damaged, so its crawl is now "
                f"named {manifest.crawl}, and every access rule on a crawl applies to it. To give "
                "it its name again: archiver edit-crawl"
            )
    with storage.catalog.write() as connection:
        crawls.replace_all(connection, list(_with_unique_names(known, used)))
    result.crawls = len(storage.crawls())


def _abandoned_crawls(known: dict[str, Crawl], confirmed: set[str]) -> list[str]:
    """The crawls that a command recorded in the store just before it was killed."""
    names = {crawl.name for crawl in known.values() if crawl.uid in confirmed}
    return [
        crawl.uid
        for crawl in known.values()
        if crawl.uid not in confirmed
        and crawl.state is CrawlState.RUNNING
        and (crawl.kind is CrawlKind.IMPORT or crawl.name in names)
    ]


def _placeholder_crawl(manifest: Manifest) -> Crawl:
    kind = CrawlKind.IMPORT if manifest.source else CrawlKind.CRAWL
    started = manifest.stored or dates.now()
    state = CrawlState.INTERRUPTED
    return Crawl(
        uid=manifest.crawl,
        name=manifest.crawl,
        series="unknown",
        kind=kind,
        state=state,
        started=started,
    )


def _with_unique_names(known: dict[str, Crawl], used: set[str]) -> Iterator[Crawl]:
    """A crash between the store and the catalog can leave two crawls of one name."""
    names = set()
    for crawl in sorted(known.values(), key=lambda c: (c.uid not in used, c.started, c.uid)):
        yield dataclasses.replace(crawl, name=crawl.uid) if crawl.name in names else crawl
        names.add(crawl.name)


def _record_arriving(
    storage: Storage, listing: StoreListing, manifests: Iterable[Manifest], result: RebuildResult
) -> Sequence[Manifest]:
    """Record each file as arriving, so that `verify` can detect an interrupted rebuild."""
    states = SpilledDict((f.key, f.state) for f in file_pages.every(storage.catalog, None))
    with storage.catalog.write() as connection:
        for manifest in manifests:
            if manifest.file not in states:
                files.record(connection, manifest, FileState.ARRIVING)
    unfinished = hold_unfinished(storage, listing, manifests)
    for key, state in states.items():
        if state is FileState.STORED and not listing.is_stored(key):
            result.problems.append(
                f"{key}: no store has its manifest. The catalog's record is kept."
            )
    for key in listing.files_without_manifest():
        if key not in states and key not in unfinished:
            advice = "To restore it, move it out of the store and import it."
            result.problems.append(f"{key}: it has no manifest, and was left out. {advice}")
    left_alone = (FileState.OPEN, FileState.LOST)
    return SpilledList(m for m in manifests if states.get(m.file) not in left_alone)


def _register_file(
    storage: Storage, manifest: Manifest, reachable: tuple[int, ...]
) -> tuple[int, str | None]:
    """Scan and register one file. Returns its number of captures, and any problem."""
    found, is_valid = (
        ([], True) if layout.is_original(manifest.file) else _scan(storage, manifest, reachable)
    )
    problem = None if is_valid else f"{manifest.location or manifest.file}: no copy of it is valid."
    if not (data := _manifest_data(storage, manifest.file, reachable)):
        raise Unavailable(
            f"The manifest of {manifest.file} can no longer be read. Run rebuild again."
        )
    with storage.catalog.write() as connection:
        existing = files.find(connection, key=manifest.file)
        # Rows that came from a valid copy are better than a scan of a damaged one.
        if is_valid or not existing:
            log = manifest_format.decode(manifest.file, data)[1]
            captures = register(connection, manifest, found, log)
        else:
            captures = lookup.count(connection, Selection(file=manifest.file), UNRESTRICTED, None)
    if existing:
        # Visitors are reading its revisits, which must not wait for the rebuild to end.
        revisits.resolve_file(storage, existing[0].id)
    return captures, problem


def _scan(
    storage: Storage, manifest: Manifest, reachable: tuple[int, ...]
) -> tuple[Sequence[ScannedCapture], bool]:
    """The captures of the first valid copy, else of the least damaged, and whether it was valid."""
    stores: list[Store] = [storage.stores.all[number] for number in reachable]
    key = manifest.file
    if manifest.location:
        url, key = split_address(manifest.location)
        stores = [storage.store_at(url)]
    best: Sequence[ScannedCapture] = []
    for store in stores:
        with suppress(Missing, Unavailable), local_copy(storage.root, store, key) as path:
            found = scan(path).found
            if file_sha256(path) == manifest.sha256:
                return found, True
            best = max(best, found, key=len)
    return best, False


def _initialise_primary(storage: Storage, listing: StoreListing) -> None:
    """Restore the metadata files of an emptied primary, so that tables can be written to it."""
    primary = storage.stores.primary
    if primary in listing.sizes and layout.FORMAT_KEY not in listing.sizes[primary]:
        primary.create()
        for _ in metadata_files.check(storage, listing, [primary]):
            pass
