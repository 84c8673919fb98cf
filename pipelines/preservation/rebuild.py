"""Making the catalog again from the store alone, or from a replica if the store is gone.

It works on an empty catalog or over an old one, whose frontier and open files it leaves alone.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from archiver.access import rulebook
from archiver.archive import Archive
from archiver.catalog import Catalog, crawls, files, lookup, rules
from archiver.catalog.files import FileState
from archiver.errors import ArchiverError, Damaged, Missing, Unavailable
from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.store import Store, crawl_records, layout, manifest, split_address
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest
from archiver.store.replicated import is_gone
from archiver.warc.scan import ScannedCapture, scan
from pipelines import indexing
from pipelines.executor import tasks as compute
from pipelines.executor.scratch import local_copy
from pipelines.preservation import revisits
from pipelines.preservation.fixity import metadata_files
from pipelines.preservation.fixity.listing import StoreListing
from pipelines.preservation.register import register


@dataclass(slots=True)
class RebuildResult:
    crawls: int = 0
    rules: int = 0
    files: int = 0
    captures: int = 0
    #: The primary store lacks files that a replica has.
    used_replica: bool = False
    #: What could not be brought back whole.
    problems: list[str] = field(default_factory=list)


def rebuild_catalog(
    archive: Archive, progress: Callable[[str, int, int], object] = lambda *_: None
) -> RebuildResult:
    """Safe to stop and run again. The tables and search are the caller's to remake afterwards."""
    survey = StoreListing.of(archive)
    _require_an_archive(archive, survey)
    # Rules come before anything that they hide, so one that cannot be read stops all.
    rule_texts = {key: _rule(survey, key) for key in survey.keys(layout.RULES, ".json")}
    rebuilt = RebuildResult(rules=len(rule_texts))
    rebuilt.used_replica = bool(
        set(survey.keys()) - set(survey.sizes.get(archive.storage.stores.primary, ()))
    )
    catalog = Catalog(archive.settings.catalog.url, archive.root)
    try:
        catalog.migrate()
        with catalog.write() as connection:
            for text in rule_texts.values():
                rules.save(connection, rulebook.decode(text).id, text)
    finally:
        catalog.close()
    reachable = tuple(map(archive.storage.stores.all.index, survey.sizes))
    manifests = _manifests(archive, survey, reachable, rebuilt)
    _enter_crawls(archive, survey, manifests, rebuilt)
    tasks = _announce(archive, survey, manifests, rebuilt)
    size = sum(one.size for one in tasks) // 20
    results = compute.each(archive, partial(_enter_file, reachable=reachable), tasks, size=size)
    for _, (captures, problem) in results:
        rebuilt.files += 1
        rebuilt.captures += captures
        rebuilt.problems += [problem] if problem else []
        progress("Reading files", rebuilt.files, len(tasks))
    revisits.resolve(archive)
    _refound_primary(archive, survey)
    return rebuilt


def _require_an_archive(archive: Archive, survey: StoreListing) -> None:
    if survey.keys():
        return
    if survey.down:
        raise Unavailable(f"{next(iter(survey.down.values()))}\nNothing was changed.")
    # A new archive has an empty store too.
    if not is_gone(archive.storage.stores.primary) and not archive.storage.crawls():
        return
    raise ArchiverError(
        f"There is nothing to rebuild from: the store at {archive.storage.stores.primary.url} is empty or "
        "gone, and no replica holds the archive. Nothing was changed.\n"
        "Check store.url and store.replicas, and that their disks are mounted."
    )


def _readable(survey: StoreListing, key: str) -> bytes | None:
    copies = survey.copies(key)
    # A store that did not give it is asked once more, and then raises with the cause.
    unread = (s.get(key) for s, sizes in survey.sizes.items() if key in sizes and s not in copies)
    return next(
        (d for d in chain(copies.values(), unread) if metadata_files.is_readable(key, d)), None
    )


def _rule(survey: StoreListing, key: str) -> str:
    if data := _readable(survey, key):
        return data.decode()
    raise Damaged(
        f"The access rule {key} cannot be read, and without it the archive could show what it "
        "hides. Nothing was changed.\nMend it with `archiver verify --repair` or by hand, or move "
        "it out of the store and block again."
    )


def _manifests(
    archive: Archive, survey: StoreListing, reachable: tuple[int, ...], rebuilt: RebuildResult
) -> list[Manifest]:
    keys = survey.stored_files()
    size = sum(
        s
        for sizes in survey.sizes.values()
        for k, s in sizes.items()
        if k.endswith(layout.MANIFEST_SUFFIX)
    )
    found = []
    for key, one in compute.each(archive, partial(_manifest, reachable=reachable), keys, size=size):
        if one:
            found.append(one)
        else:
            rebuilt.problems.append(f"{key}: its manifest is damaged in every store.")
    return sorted(found, key=lambda one: (one.sequence, one.file))


def _manifest(archive: Archive, key: str, reachable: tuple[int, ...]) -> Manifest | None:
    data = _manifest_data(archive, key, reachable)
    return manifest.decode(key, data)[0] if data else None


def _manifest_data(archive: Archive, key: str, reachable: tuple[int, ...]) -> bytes | None:
    key += layout.MANIFEST_SUFFIX
    failure = None
    for store in (archive.storage.stores.all[number] for number in reachable):
        try:
            manifest.check(key, data := store.get(key))
            return data
        except (Damaged, Missing):
            continue
        except Unavailable as error:
            # A store whose folder is gone has no copy. Any other may have the only valid one.
            failure = failure if is_gone(store) else error
    if failure:
        raise failure
    return None


def _enter_crawls(
    archive: Archive, survey: StoreListing, manifests: list[Manifest], rebuilt: RebuildResult
) -> None:
    known = {crawl.uid: crawl for crawl in archive.storage.crawls()}
    used, catalogued = {one.crawl for one in manifests}, set(known)
    for key in survey.keys(layout.CRAWLS, ".json"):
        if data := _readable(survey, key):
            crawl = crawl_records.decode(key, data)
            known[crawl.uid] = crawl
    for uid in _false_starts(known, used | catalogued):
        del known[uid]
    for one in manifests:
        if one.crawl not in known:
            known[one.crawl] = _stand_in(one)
            rebuilt.problems.append(
                f"{layout.crawl_key(one.crawl)} is missing or damaged, so its crawl is now named "
                f"{one.crawl}. To correct that: archiver edit-crawl"
            )
    with archive.storage.catalog.write() as connection:
        crawls.replace_all(connection, list(_named_apart(known, used)))
    rebuilt.crawls = len(known)


def _false_starts(known: dict[str, Crawl], real: set[str]) -> list[str]:
    """The crawls that a command recorded in the store just before it was killed."""
    names = {crawl.name for crawl in known.values() if crawl.uid in real}
    return [
        crawl.uid
        for crawl in known.values()
        if crawl.uid not in real
        and crawl.state is CrawlState.RUNNING
        and (crawl.kind is CrawlKind.IMPORT or crawl.name in names)
    ]


def _stand_in(one: Manifest) -> Crawl:
    kind = CrawlKind.IMPORT if one.source else CrawlKind.CRAWL
    started = one.stored or dates.now()
    state = CrawlState.INTERRUPTED
    return Crawl(
        uid=one.crawl, name=one.crawl, series="unknown", kind=kind, state=state, started=started
    )


def _named_apart(known: dict[str, Crawl], used: set[str]) -> Iterator[Crawl]:
    """A crash between the store and the catalog can leave two crawls of one name."""
    names = set()
    for crawl in sorted(known.values(), key=lambda c: (c.uid not in used, c.started, c.uid)):
        yield dataclasses.replace(crawl, name=crawl.uid) if crawl.name in names else crawl
        names.add(crawl.name)


def _announce(
    archive: Archive, survey: StoreListing, manifests: list[Manifest], rebuilt: RebuildResult
) -> list[Manifest]:
    """Enter each file as arriving, so that a rebuild which is cut short shows as such."""
    with archive.storage.catalog.write() as connection:
        states = {file.key: file.state for file in files.find(connection, state=None)}
        for one in manifests:
            if one.file not in states:
                files.record(connection, one, FileState.ARRIVING)
    described = set(survey.stored_files())
    for key, state in states.items():
        if state is FileState.STORED and key not in described:
            rebuilt.problems.append(
                f"{key}: no store has its manifest. The catalog's word is kept."
            )
    for key in survey.bare_files():
        if key not in states:
            advice = "To bring it back, move it out of the store and import it."
            rebuilt.problems.append(f"{key}: it has no manifest, and was left out. {advice}")
    return [m for m in manifests if states.get(m.file) not in (FileState.OPEN, FileState.LOST)]


def _enter_file(
    archive: Archive, one: Manifest, reachable: tuple[int, ...]
) -> tuple[int, str | None]:
    """How many captures it has, and what is wrong with it."""
    found, is_sound = ([], True) if layout.is_original(one.file) else _scan(archive, one, reachable)
    problem = None if is_sound else f"{one.location or one.file}: no copy of it is sound."
    if not (data := _manifest_data(archive, one.file, reachable)):
        raise Unavailable(f"The manifest of {one.file} can no longer be read. Run rebuild again.")
    with archive.storage.catalog.write() as connection:
        served = files.find(connection, key=one.file)
        # What the catalog learnt from a sound file is worth more than a reading of a damaged one.
        if is_sound or not served:
            register(connection, one, found, manifest.decode(one.file, data)[1])
            captures = len(found)
        else:
            captures = len(lookup.of_file(connection, served[0].id, -1, sys.maxsize))
    if served:
        # Visitors are reading its revisits, which should not wait for the end.
        revisits.resolve_file(archive, served[0].id)
    return captures, problem


def _scan(
    archive: Archive, one: Manifest, reachable: tuple[int, ...]
) -> tuple[list[ScannedCapture], bool]:
    """The captures of the first sound copy, or else of the least damaged, and which that is."""
    stores: list[Store] = [archive.storage.stores.all[number] for number in reachable]
    key = one.file
    if one.location:
        url, key = split_address(one.location)
        stores = [archive.storage.store_at(url)]
    best: list[ScannedCapture] = []
    for store in stores:
        with suppress(Missing, Unavailable), local_copy(archive, store, key) as path:
            found = scan(path).found
            if file_sha256(path) == one.sha256:
                return found, True
            best = max(best, found, key=len)
    return best, False


def _refound_primary(archive: Archive, survey: StoreListing) -> None:
    """Give an emptied primary its small files, so that the tables have somewhere to go."""
    primary = archive.storage.stores.primary
    if primary in survey.sizes and layout.FORMAT_KEY not in survey.sizes[primary]:
        primary.create()
        for _ in metadata_files.check(archive, survey, [primary]):
            pass


def drop_indexes(archive: Archive) -> None:
    """Empty the tables and search, so that the next `index` makes them from the stored files."""
    from pipelines.indexing.search.update import clear

    indexing.forget(archive)
    clear(archive)
