"""What else shows or names erased captures: QA's results, reports, exports, logs, saves."""

import dataclasses
import html
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from archiver.catalog import saves
from archiver.errors import Damaged, Missing, UsageError
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from archiver.store import Store, layout
from archiver.store.replicated import Stores
from archiver.urls import Match, key_ranges, surt_key, typed_url
from pipelines.rewriting.watch_traces import clear_watches

ERASED = "(erased)"
_REPORT_ADDRESS = re.compile(r"<span data-address>([^<]*)</span>")
_URL = re.compile(rb"https?://[^\s\"'<>]*[^\s\"'<>.,:;)]")
#: Folders of the archive that hold only what can be made again, from captures that may be gone.
_CACHES = ("exports",)


def remove(storage: Storage, erasure: Erasure) -> None:
    for store in storage.stores.all:
        _clear_qa(store, erasure)
        _clear_reports(store, erasure)
        for folder in (layout.QA, layout.REPORTS, layout.WATCHES):
            _delete_folder(store, layout.QUARANTINE + folder)
    clear_watches(storage, erasure, is_of_whole_urls=_is_of_whole_urls(erasure))
    for name in _CACHES:
        shutil.rmtree(storage.root / name, ignore_errors=True)
    if _is_of_whole_urls(erasure):
        _clear_console_output(storage.root, erasure)
        _clear_saves(storage, erasure)


def _is_of_whole_urls(erasure: Erasure) -> bool:
    """Otherwise the archive goes on showing the addresses, for their other captures."""
    return bool(erasure.url) and not (erasure.crawl or erasure.since or erasure.until)


def _delete_folder(store: Store, folder: str) -> None:
    for entry in list(store.list(folder)):
        store.delete(entry.key)


def _clear_qa(store: Store, erasure: Erasure) -> None:
    """A screenshot of replay may show any capture of its site, so it goes with the first."""
    if not erasure.url:
        for uid in erasure.crawl_uids:
            _delete_folder(store, f"{layout.QA}{uid}/")
        return
    urls, sites = ErasedUrls([erasure]), key_ranges(erasure.url, Match.HOST)
    for uid in {entry.key.split("/")[1] for entry in store.list(layout.QA)}:
        results = QaResults(Stores(store), uid)
        is_in_crawl = not erasure.crawl_uids or uid in erasure.crawl_uids
        for check in results.sites():
            keys = [surt_key(page.url) for page in check.pages]
            if not any(urls.has_key(key) or key in site for key in keys for site in sites):
                continue
            pages = tuple(
                page
                for key, page in zip(keys, check.pages, strict=True)
                if not (is_in_crawl and urls.covers(key, page.timestamp[:14]))
            )
            if pages:
                results.save(dataclasses.replace(check, pages=pages), screenshot=None)
            else:
                results.remove(check.site)


def _clear_reports(store: Store, erasure: Erasure) -> None:
    """A report on an erased crawl is withdrawn. Any other loses the erased addresses."""
    for key in [entry.key for entry in store.list(layout.REPORTS)]:
        with suppress(Missing, Damaged, ValueError):
            if key.endswith(".json") and erasure.is_whole_crawl:
                if json.loads(store.get(key)).get("crawl") == erasure.crawl:
                    _delete_report(store, key.removesuffix(".json"))
            elif key.endswith(".html") and _is_of_whole_urls(erasure):
                page = store.get(key).decode()
                cleared = _REPORT_ADDRESS.sub(
                    lambda mark: ERASED if _is_erased(html.unescape(mark[1]), erasure) else mark[0],
                    page,
                )
                if cleared != page:
                    store.put(key, cleared.encode())


def _delete_report(store: Store, stem: str) -> None:
    """Its entry goes last, since that is how the next run would find it."""
    keys = [entry.key for entry in store.list(layout.REPORTS) if entry.key.startswith(f"{stem}.")]
    for key in sorted(keys, key=lambda key: key.endswith(".json")):
        store.delete(key)


def _clear_console_output(root: Path, erasure: Erasure) -> None:
    def cleared(found: re.Match[bytes]) -> bytes:
        return (
            ERASED.encode() if _is_erased(found[0].decode(errors="replace"), erasure) else found[0]
        )

    # Only a command that has ended has a status, and no other process writes its output.
    for status in root.glob("console/*/status"):
        with suppress(FileNotFoundError):
            output = status.with_name("output.log")
            if (text := _URL.sub(cleared, old := output.read_bytes())) != old:
                output.write_bytes(text)


def _clear_saves(storage: Storage, erasure: Erasure) -> None:
    with storage.catalog.write() as connection:
        named = (
            save.id
            for save in saves.latest(connection)
            if any(_is_erased(typed_url(url), erasure) for url in (save.url, save.final_url) if url)
        )
        saves.delete(connection, named)


def _is_erased(address: str, erasure: Erasure) -> bool:
    """A host's name stands for its site, of which the home page is only a part."""
    if "://" not in address and erasure.match is Match.EXACT:
        return False
    try:
        key = surt_key(typed_url(address))
    except UsageError:
        return False
    return any(key in keys for keys in erasure.keys)
