"""`verify` asks for a `.lost` marker only where a lost file has reached a store."""

import pytest

from archiver.catalog import files
from archiver.model.crawl import Crawl, CrawlKind
from pipelines.spool.upload import SealedFile, ship
from tests.support.jobs import verify

KEY = "warcs/killed/empty.warc.gz"


@pytest.fixture
def killed(make_archive, tmp_path):
    """An archive whose crawl was killed before its file's first commit, and then resumed."""
    archive = make_archive({"store.replicas": ["replica"]})
    archive.storage.save_crawl(crawl := Crawl.new("killed", "domain", CrawlKind.CRAWL))
    with archive.storage.catalog.write() as connection:
        file_id = files.begin(connection, KEY, crawl.uid, "worker")
    ship(archive.storage, SealedFile(file_id, KEY, crawl.uid, tmp_path / "empty.warc.gz", 0))
    return archive


def test_a_file_that_was_never_stored_needs_no_marker(killed):
    assert verify(killed).findings == []


@pytest.mark.parametrize("key", [KEY, f"{KEY}.manifest.jsonl.gz"])
def test_one_that_reached_any_store_needs_it_in_all(killed, key):
    killed.storage.stores.replicas[0].put(key, b"uploaded by a worker that woke late")
    findings = verify(killed, repair=True).findings
    assert [(f.trouble, f.file, f.repaired) for f in findings] == [
        ("missing", f"{KEY}.lost", True)
    ] * 2
    assert verify(killed).findings == []
