import hashlib
import random
import time

import pytest

from archiver.errors import ArchiverError, Damaged, Missing, Unavailable, UsageError
from archiver.model.crawl_log import FetchOutcome, LogEntry
from archiver.store import FolderStore, StoreEntry, layout, manifest, open_store, s3, split_address
from archiver.store.replicated import Stores
from tests.support.records import flip
from tests.support.tools import free_port


@pytest.fixture
def store(store_url, tmp_path):
    store = open_store(store_url, base=tmp_path)
    store.create()
    return store


def test_what_is_put_can_be_read_whole_and_by_range(store):
    store.put("warcs/a b/é+1", b"0123456789")

    def read(*span):
        with store.open("warcs/a b/é+1", *span) as stream:
            return stream.read()

    assert store.get("warcs/a b/é+1") == b"0123456789"
    assert [read(2, 3), read(7), read(8, 100), read(10, 5), read(3, 0)] == [
        b"234",
        b"789",
        b"89",
        b"",
        b"",
    ]


def test_keys_are_listed_moved_and_deleted(store):
    for key in ("warcs/x/1", "warcs/2", "warcs-not/3"):
        store.put(key, key.encode())
    store.move("warcs/2", "aside/2")
    store.delete("warcs-not/3")
    store.delete("never/there")

    assert list(store.list("warcs/")) == [StoreEntry("warcs/x/1", 9)]
    assert {entry.key for entry in store.list("")} == {"warcs/x/1", "aside/2"}
    assert list(store.list("nothing/")) == []
    assert store.size("warcs/2") is None
    with pytest.raises(Missing):
        store.get("warcs/2")


@pytest.mark.parametrize("size", [1000, 11 << 20])
def test_a_file_is_stored_only_if_it_has_its_digest(store, tmp_path, monkeypatch, size):
    # The least that S3 allows, so that the larger file goes in three parts.
    monkeypatch.setattr(s3, "PART_SIZE", 5 << 20)
    data = random.Random(1).randbytes(size)
    (path := tmp_path / "file").write_bytes(data)

    with pytest.raises(Damaged):
        store.put_file("warcs/file", path, hashlib.sha256(b"other").hexdigest())
    assert list(store.list("")) == []

    store.put_file("warcs/file", path, hashlib.sha256(data).hexdigest())
    assert store.get("warcs/file") == data
    with store.open("warcs/file", size // 2, 700) as stream:
        assert stream.read() == data[size // 2 :][:700]


def test_a_copy_that_outgrows_the_page_cache_is_checked_to_its_last_byte(tmp_path, monkeypatch):
    monkeypatch.setattr("archiver.store.folder._MAX_CACHED_BYTES", 1)
    store, data = FolderStore(tmp_path), bytes(range(251)) * 4000
    (path := tmp_path / "source").write_bytes(data)
    with pytest.raises(Damaged):
        store.put_file("file", path, hashlib.sha256(data[:-1]).hexdigest())
    store.put_file("file", path, hashlib.sha256(data).hexdigest())
    assert store.get("file") == data


def test_a_large_upload_goes_in_parts(seaweedfs, tmp_path):
    store = open_store(seaweedfs.new_url(), base=tmp_path)
    data = bytes(s3.PART_SIZE + 1)
    (path := tmp_path / "file").write_bytes(data)
    store.put_file("file", path, hashlib.sha256(data).hexdigest())

    head = seaweedfs.client.head_object(Bucket=store.bucket, Key=store.prefix + "file")
    assert head["ETag"].endswith('-2"')


def test_a_folder_that_is_not_mounted_is_unavailable_and_not_empty(tmp_path):
    store = FolderStore(tmp_path / "disk")
    with pytest.raises(Unavailable, match="mounted"):
        store.get("format.json")
    with pytest.raises(Unavailable):
        store.put("warcs/a", b"")
    assert not store.root.exists()


def test_a_missing_bucket_is_named(seaweedfs, tmp_path):
    store = open_store(f"s3://no-such-bucket/x?endpoint={seaweedfs.endpoint}", base=tmp_path)
    with pytest.raises(Unavailable, match="there is no bucket no-such-bucket"):
        store.get("format.json")


def test_a_service_that_is_down_is_unavailable(tmp_path):
    store = open_store(f"s3://b/x?endpoint=http://127.0.0.1:{free_port()}", base=tmp_path)
    with pytest.raises(Unavailable, match="that the service is running"):
        store.get("format.json")


@pytest.mark.parametrize("url", ["ftp://host/x", "s3://", "s3://b/x?secret=1"])
def test_an_address_that_is_no_store_is_refused(url, tmp_path):
    with pytest.raises(UsageError, match="is not a store"):
        open_store(url, base=tmp_path)


def test_an_address_splits_into_a_store_and_a_key():
    assert split_address("/old/why?/a.warc") == ("/old/why?", "a.warc")
    assert split_address("s3://b/x/a?.warc?endpoint=http://e") == (
        "s3://b?endpoint=http://e",
        "x/a?.warc",
    )


def test_a_store_in_a_newer_format_is_refused(store):
    store.put(layout.FORMAT_KEY, b'{"format": 3}')
    with pytest.raises(ArchiverError, match="Upgrade archiver"):
        layout.mark(store)
    assert store.get(layout.FORMAT_KEY) == b'{"format": 3}'


def test_a_write_goes_on_without_a_replica_and_a_read_without_the_primary(tmp_path):
    (tmp_path / "down").touch()
    primary, down, up = (FolderStore(tmp_path / name) for name in ("primary", "down", "up"))
    primary.create()
    stores = Stores(primary, [down, up])

    stores.put("rules/1.json", b"{}")
    primary.delete("rules/1.json")

    assert stores.get("rules/1.json") == b"{}"
    assert layout.check_format(up)


def test_a_store_that_was_slow_to_fail_is_asked_last(tmp_path):
    primary, replica = FolderStore(tmp_path / "primary"), FolderStore(tmp_path / "replica")
    stores, asked = Stores(primary, [replica]), []

    def read(store):
        asked.append(store)
        if store is primary:
            time.sleep(0.3)
            raise Unavailable

    stores.first(read)
    stores.first(read)
    assert asked == [primary, replica, replica]


def test_a_manifest_gives_back_its_log_and_shows_any_damage():
    described = manifest.Manifest(file="warcs/a", sha256="0" * 64, size=1, crawl="c", stored="2020")
    log = [LogEntry(url="http://a.pt/é", time=5, outcome=FetchOutcome.REFUSED, reason="robots")]
    key, data = "warcs/a.manifest.jsonl.gz", manifest.encode(described, log)

    found, entries = manifest.decode(key, data)
    assert (found, list(entries)) == (described, log)
    for bad in (flip(data, len(data) - 20), data[:-3], b""):
        with pytest.raises(Damaged):
            manifest.check(key, bad)
