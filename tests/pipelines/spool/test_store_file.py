import dataclasses
import hashlib

import pytest

from archiver.catalog import files
from archiver.errors import Damaged, Unavailable
from archiver.model.crawl import Crawl, CrawlKind
from archiver.store import layout
from archiver.store.manifest import Manifest
from pipelines.spool.store_file import give_up, store_file, upload
from tests.support.jobs import rebuild_catalog, verify
from tests.support.records import members, page, save

KEY = "warcs/c/1.warc.gz"
DATA = members([page("http://a.pt/", b"one")])[0]


@pytest.fixture
def spooled(archive, tmp_path):
    """An open file's id, path and manifest."""
    archive.storage.save_crawl(crawl := Crawl.new("c", "domain", CrawlKind.CRAWL))
    with archive.storage.catalog.write() as connection:
        file_id = files.begin(connection, KEY, crawl.uid, "writer")
    sha256 = hashlib.sha256(DATA).hexdigest()
    manifest = Manifest(
        file=KEY, sha256=sha256, size=len(DATA), crawl=crawl.uid, stored="20200101000000"
    )
    return file_id, save(tmp_path / "spooled", DATA), manifest


def state(archive):
    with archive.storage.catalog.read() as connection:
        return [file.state for file in files.find(connection, state=None)]


def test_a_stored_file_can_be_stored_again_but_not_given_up(archive, spooled):
    assert store_file(archive.storage, *spooled)
    assert store_file(archive.storage, *spooled)
    assert not give_up(archive.storage, spooled[0], KEY, before=pytest.fail)

    assert (state(archive), archive.storage.stores.get(KEY)) == (["stored"], DATA)
    assert archive.storage.stores.primary.size(KEY + layout.LOST_SUFFIX) is None


def test_a_file_that_has_changed_in_the_spool_stays_open(archive, spooled):
    save(spooled[1], DATA[:-1], b"!")
    with pytest.raises(Damaged):
        store_file(archive.storage, *spooled)
    assert (state(archive), list(archive.storage.stores.primary.list(layout.WARCS))) == (
        ["open"],
        [],
    )


def test_a_late_upload_of_a_lost_file_is_ignored_by_rebuild_too(archive, spooled):
    assert give_up(archive.storage, spooled[0], KEY)
    upload(archive.storage, *spooled[1:])

    assert not store_file(archive.storage, *spooled)
    assert verify(archive).findings == []
    archive.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()
    assert rebuild_catalog(archive).problems == []
    assert list(archive.captures()) == []


def test_a_file_that_the_catalog_has_forgotten_is_not_taken_for_lost(archive, spooled):
    unknown = dataclasses.replace(spooled[2], file="warcs/c/2.warc.gz")
    with pytest.raises(Unavailable, match="is kept"):
        store_file(archive.storage, 99, spooled[1], unknown)


def test_rebuild_leaves_an_open_file_to_its_writer(archive, spooled):
    upload(archive.storage, *spooled[1:])
    rebuild_catalog(archive)
    assert state(archive) == ["open"]
