"""A body in hand is never dropped for an original that cannot be read."""

import shutil
import threading

import pytest

from archiver.store import FolderStore
from pipelines.spool import originals
from tests.support.cli import run
from tests.support.crawling import crawl, records
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import flip
from tests.support.warcs import Page, import_files, write_warc
from tests.support.web import response

URL, BODY = "http://a.pt/", b"<p>Sempre a mesma coisa."


@pytest.fixture(autouse=True)
def page(web):
    web.page(URL, BODY)


def again(archive, name):
    """Whether a further crawl wrote a revisit, once its capture has been read back."""
    crawl(archive, URL, name=name)
    (capture,) = archive.captures(URL, crawl=name)
    with archive.unrestricted.open(capture) as response:
        assert b"".join(response.body()) == BODY
    return capture.revisit


def first_file(archive):
    assert not again(archive, "first")
    return next(archive.captures(URL)).file


@pytest.mark.parametrize("harm", ["delete", "cut"])
def test_a_lost_original_is_stored_again_and_once(make_archive, store_url, catalog_url, harm):
    archive = make_archive({"store.url": store_url, "catalog.url": catalog_url})
    key, store = first_file(archive), archive.storage.stores.primary
    store.delete(key) if harm == "delete" else store.put(key, store.get(key)[:100])
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


@pytest.mark.slow
def test_so_is_one_in_a_file_that_verify_found_damaged(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    key, store = first_file(archive), archive.storage.stores.primary
    store.put(key, flip(store.get(key), next(archive.captures(URL)).offset + 100))
    assert not verify(archive).is_whole
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


def test_so_is_one_on_an_inherited_disk_that_is_gone(archive, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    import_files(archive, write_warc(disk / "old.warc.gz", [Page(URL, BODY)]), in_place=True)
    assert again(archive, "first")
    shutil.rmtree(disk)
    assert not again(archive, "second")


def test_a_sound_copy_in_a_replica_is_enough(make_archive):
    archive = make_archive({"store.replicas": ["replica"]})
    archive.storage.stores.primary.delete(first_file(archive))
    assert not verify(archive).is_whole
    assert again(archive, "second")


def rot(store, capture, at=-30):
    store.put(capture.file, flip(store.get(capture.file), capture.offset + capture.length + at))


def test_a_rotten_original_is_stored_again_with_no_verify(make_archive, store_url, catalog_url):
    archive = make_archive({"store.url": store_url, "catalog.url": catalog_url})
    first_file(archive)
    rot(archive.storage.stores.primary, next(archive.captures(URL)))
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


def test_so_is_one_in_a_plain_file_which_has_no_gzip_checksum(archive, tmp_path):
    import_files(archive, write_warc(tmp_path / "old.warc", [Page(URL, BODY)], gzip=False))
    rot(archive.storage.stores.primary, next(archive.captures(URL)), -10)
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


@pytest.mark.parametrize("is_rotten", [False, True])
def test_a_refresh_lets_no_304_confirm_a_rotten_original(archive, web, tmp_path, is_rotten):
    tag = {"ETag": '"one"'}
    whole, unchanged = response(BODY, headers=tag), response(status=304)
    web.answer(URL, lambda request: unchanged if "if-none-match" in request.headers else whole)
    old = write_warc(tmp_path / "old.warc", [Page(URL, BODY, headers=tag)], gzip=False)
    import_files(archive, old)
    if is_rotten:
        rot(archive.storage.stores.primary, next(archive.captures(URL)), -10)
    run(archive, "refresh", "--no-index")
    assert [capture.revisit for capture in archive.captures(URL)] == [False, not is_rotten]
    assert archive.get(URL) == BODY


def test_a_crawl_completes_an_imported_revisit_that_lacked_its_original(
    make_archive, catalog_url, tmp_path
):
    archive = make_archive({"catalog.url": catalog_url})
    revisit = Page(URL, timestamp="20210101000000", revisit_of=Page(URL, BODY))
    import_files(archive, write_warc(tmp_path / "old.warc.gz", [revisit]))
    assert next(archive.captures(URL)).is_waiting
    crawl(archive, URL)
    assert archive.get(URL, revisit.timestamp) == BODY
    rebuild_catalog(archive)
    assert archive.get(URL, revisit.timestamp) == BODY


def test_rot_in_one_record_leaves_the_others_of_its_file_in_use(archive, tmp_path):
    pages = [Page(URL, BODY), Page("http://b.pt/", "Outra coisa.")]
    import_files(archive, write_warc(tmp_path / "old.warc.gz", pages))
    rot(archive.storage.stores.primary, next(archive.captures("b.pt")))
    assert again(archive, "first")


def test_a_record_is_read_back_once_and_never_by_its_writer(archive, web, monkeypatch):
    urls = [f"{URL}{number}" for number in range(8)]
    for url in urls:
        web.page(url, BODY)
    opened, real = [], FolderStore.open
    monkeypatch.setattr(FolderStore, "open", lambda *args: opened.append(args) or real(*args))
    crawl(archive, *urls, name="first")
    assert not opened
    crawl(archive, *urls, name="second")
    assert len(opened) == 1
    assert [c.revisit for c in archive.captures(crawl="second") if c.url in urls] == [True] * 8


def test_a_store_that_hangs_holds_up_nothing_and_the_body_is_kept(archive, monkeypatch):
    key, real, released = first_file(archive), FolderStore.open, threading.Event()

    def hanging(store, wanted, *span):
        if wanted == key:
            released.wait()
        return real(store, wanted, *span)

    monkeypatch.setattr(FolderStore, "open", hanging)
    monkeypatch.setattr(originals, "_TIMEOUT", 0.1)
    try:
        assert not again(archive, "second")
    finally:
        released.set()


def test_a_revisit_says_that_its_block_is_truncated_and_its_capture_is_whole(archive):
    first_file(archive)
    assert again(archive, "second")
    (revisit,) = (h for h in records(archive) if h["WARC-Type"] == "revisit")
    assert revisit["WARC-Truncated"] == "length"
    rebuild_catalog(archive)
    assert [capture.truncated for capture in archive.captures(URL)] == [None, None]
