"""A body in hand is never dropped for an original that cannot be read."""

import shutil
import threading

import pytest

from archiver.store import FolderStore
from pipelines import fixity
from tests.support.crawling import crawl
from tests.support.records import flip
from tests.support.warcs import Page, import_files, write_warc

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
    key, store = first_file(archive), archive.stores.primary
    store.delete(key) if harm == "delete" else store.put(key, store.get(key)[:100])
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


def test_so_is_one_in_a_file_that_verify_found_damaged(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    key, store = first_file(archive), archive.stores.primary
    store.put(key, flip(store.get(key), next(archive.captures(URL)).offset + 100))
    assert not fixity.verify(archive).is_whole
    assert [again(archive, name) for name in ("second", "third")] == [False, True]


def test_so_is_one_on_an_inherited_disk_that_is_gone(archive, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    import_files(archive, write_warc(disk / "old.warc.gz", [Page(URL, BODY)]), in_place=True)
    assert again(archive, "first")
    shutil.rmtree(disk)
    assert not again(archive, "second")


def test_a_sound_copy_in_a_replica_is_enough(make_archive):
    archive = make_archive({"store.replicas": ["replica"]})
    archive.stores.primary.delete(first_file(archive))
    assert not fixity.verify(archive).is_whole
    assert again(archive, "second")


def test_a_store_that_hangs_is_believed_and_holds_up_nothing(archive, monkeypatch):
    key, size, released = first_file(archive), FolderStore.size, threading.Event()

    def hanging(store, wanted):
        if wanted == key:
            released.wait()
        return size(store, wanted)

    monkeypatch.setattr(FolderStore, "size", hanging)
    try:
        assert again(archive, "second")
    finally:
        released.set()
