"""Checking the store's small files: its format marker, crawls, rules, categories and reports.

They change, so they have no recorded digest. The catalog's copy decides between stores where there
is one. Otherwise the primary does, since replicas can miss a write and it cannot. Audit entries
never change, so for them the majority decides.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial

from archiver.access import rulebook
from archiver.catalog import crawls, erasures, files, rules
from archiver.catalog.files import FileState
from archiver.errors import Damaged, Unavailable
from archiver.storage.storage import Storage
from archiver.store import Store, crawl_records, layout
from pipelines.preservation import quarantine
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.listing import StoreListing

CATALOG = "the catalog"
NOT_GIVEN = "the store lists it but did not give it, so it was not checked"
#: Anything else in their folders was left there by an editor or a file manager.
_SUFFIXES = (".json", ".html")
_DIFFERS_FROM_CATALOG = (
    "it differs from the catalog's copy. If the store is right, run `archiver rebuild`; if the "
    "catalog is, move this file out of the store and repair"
)


def check(
    storage: Storage,
    listing: StoreListing,
    repair_stores: Collection[Store],
    *,
    is_quick: bool = False,
) -> Iterator[FixityFinding]:
    """Compare each file across the stores, and repair the copies in `repair_stores`.

    The audit log has many files, which never change. A quick check compares only their sizes.
    """
    known = _from_catalog(storage) | dict.fromkeys(_needed_markers(storage, listing), b"")
    listed = [key for prefix in layout.METADATA_FOLDERS for key in listing.keys(prefix, _SUFFIXES)]
    keys = {*known, *listed, *listing.keys(suffix=layout.LOST_SUFFIX)}
    if keys:
        known[layout.FORMAT_KEY] = _format_mark(listing)
    # The format marker comes last, so that a store which has it is never without its rules.
    for key in sorted(keys | known.keys(), key=lambda key: (key == layout.FORMAT_KEY, key)):
        if key.startswith(layout.AUDIT):
            sizes = {sizes.get(key) for sizes in listing.sizes.values()}
            if (is_quick and len(sizes) == 1) or (None in sizes and _has_arrived(key, listing)):
                continue
        yield from _check_key(key, known.get(key), storage.stores.primary, listing, repair_stores)


def _has_arrived(key: str, listing: StoreListing) -> bool:
    """Whether it was written while the stores were being listed, and is now in all of them."""
    try:
        return all(store.size(key) for store in listing.sizes)
    except Unavailable:
        return False


def _from_catalog(storage: Storage) -> dict[str, bytes]:
    with storage.catalog.read() as connection:
        every = crawls.every(connection, with_erased=True)
        known = {layout.crawl_key(crawl.uid): crawl_records.encode(crawl) for crawl in every}
        for erasure in erasures.every(connection):
            known[layout.erasure_key(erasure.id)] = erasures.encode(erasure).encode()
        for text in rules.every(connection):
            known[layout.rule_key(rulebook.decode(text).id)] = text.encode()
    return known


def _format_mark(listing: StoreListing) -> bytes:
    """The format only rises, so the highest that any store has or needs is right."""
    highest = layout.format_mark(layout.FORMAT)
    copies = listing.copies(layout.FORMAT_KEY).values()
    is_raised = (
        any(
            is_readable(layout.FORMAT_KEY, c) and _same(layout.FORMAT_KEY, c, highest)
            for c in copies
        )
        or any(listing.keys(layout.ERASURES))
        or any(listing.keys(suffix=layout.REPLACED_SUFFIX))
    )
    return highest if is_raised else layout.format_mark(1)


def _needed_markers(storage: Storage, listing: StoreListing) -> Iterator[str]:
    """A `.lost` marker keeps a lost file out of `rebuild`. A file in no store needs none."""
    with storage.catalog.read() as connection:
        lost = files.find(connection, state=FileState.LOST)
    for file in lost:
        if file.key in listing or file.key + layout.MANIFEST_SUFFIX in listing:
            yield file.key + layout.LOST_SUFFIX


def _check_key(
    key: str,
    known: bytes | None,
    primary: Store,
    listing: StoreListing,
    repair_stores: Collection[Store],
) -> Iterator[FixityFinding]:
    copies = listing.copies(key)
    if unread := [s for s, sizes in listing.sizes.items() if key in sizes and s not in copies]:
        # The copy that was not read may be the right one, so none is judged or replaced.
        yield from (
            FixityFinding(FindingKind.UNREACHABLE, key, store.url, NOT_GIVEN) for store in unread
        )
        return
    readable = {store: data for store, data in copies.items() if is_readable(key, data)}
    agreeing = [store for store, data in readable.items() if known and _same(key, data, known)]
    correct, remedy = known, CATALOG
    if agreeing:
        correct, remedy = readable[agreeing[0]], agreeing[0].url
    elif readable:
        correct = Counter(readable.values()).most_common(1)[0][0]
        if not (known or key.startswith(layout.AUDIT)):
            correct = readable.get(primary, correct)
        remedy = next(store.url for store, data in readable.items() if data == correct)
        if known:
            yield FixityFinding(FindingKind.DAMAGED, key, remedy, _DIFFERS_FROM_CATALOG)
    for store in listing.sizes:
        if store in readable and correct is not None and _same(key, readable[store], correct):
            continue
        kind = FindingKind.DAMAGED if key in listing.sizes[store] else FindingKind.MISSING
        detail = "it is out of date or altered" if store in readable else ""
        finding = FixityFinding(
            kind, key, store.url, detail, remedy=None if correct is None else remedy
        )
        if correct is not None and store in repair_stores:
            finding = finding.with_repair(partial(quarantine.replace_data, store, key, correct))
        yield finding


def is_readable(key: str, data: bytes) -> bool:
    try:
        if key.startswith(layout.CRAWLS):
            return key == layout.crawl_key(crawl_records.decode(key, data).uid)
        if key.startswith(layout.RULES):
            return key == layout.rule_key(rulebook.decode(data).id)
        if key.startswith(layout.ERASURES):
            return key == layout.erasure_key(erasures.decode(data).id)
        if key == layout.FORMAT_KEY:
            return any(_same(key, data, layout.format_mark(n + 1)) for n in range(layout.FORMAT))
        if key.endswith(".json"):
            json.loads(data)
    except (Damaged, ValueError, KeyError, TypeError):
        return False
    return True


def _same(key: str, first: bytes, second: bytes) -> bool:
    return first == second or (key.endswith(".json") and json.loads(first) == json.loads(second))
